//! The bytes of main memory that an instruction must read and write, each once.

use foldhash::{HashMap, HashSet};
use steplens_model::hlo::{Array, ComputationId, Detail, Node, NodeId, Shape};

use super::{Model, is_wrapper, library};

/// What a fused computation touches outside itself. Sums of sizes can outgrow 64 bits.
#[derive(Clone, Default)]
pub struct Footprint {
    /// By the number of the parameter.
    read: HashMap<usize, u128>,
    written: u128,
}

/// Whether an opcode only names memory, orders others, or waits for what its start began.
#[rustfmt::skip]
pub fn is_free(opcode: &str) -> bool {
    opcode.ends_with("-done") || matches!(opcode,
        "add-dependency" | "after-all" | "async-update" | "bitcast" | "constant" | "domain" | "get-dimension-size"
        | "get-tuple-element" | "opt-barrier" | "parameter" | "tuple")
}

fn main_bytes(array: &Array) -> u128 {
    if array.is_in_main_memory { array.bytes().into() } else { 0 }
}

fn size(shape: &Shape) -> u128 {
    shape.arrays().map(main_bytes).sum()
}

/// Wherever it lies.
fn extent(shape: &Shape) -> u128 {
    shape.arrays().map(|array| u128::from(array.bytes())).sum()
}

impl Model<'_> {
    pub(super) fn bytes(&self, node: &Node) -> Option<u64> {
        if is_free(&node.opcode) || library::is_marker(&node.target) {
            return Some(0);
        }
        let mut read: HashMap<NodeId, u128> = HashMap::default();
        for (position, &operand) in node.operands.iter().enumerate() {
            *read.entry(operand).or_default() += self.read(node, position).unwrap_or(u64::MAX.into());
        }
        let read: u128 = read.iter().map(|(&operand, &bytes)| bytes.min(size(&self.module[operand].shape))).sum();
        library::declared_bytes(node).or((read + self.written(node)).try_into().ok())
    }

    /// How much of an operand is read, if not all of it.
    fn read(&self, node: &Node, position: usize) -> Option<u128> {
        match (node.opcode.as_str(), position) {
            ("slice" | "dynamic-slice" | "gather", 0) => Some(extent(&node.shape)),
            ("dynamic-update-slice", 0) => Some(0),
            ("scatter", _) if position < node.operands.len() / 2 => {
                Some(extent(&self.module[*node.operands.get(node.operands.len() / 2 + 1 + position)?].shape))
            }
            _ if is_wrapper(node) => self.footprints[node.called.first()?.0].read.get(&position).copied(),
            _ => None,
        }
    }

    fn written(&self, node: &Node) -> u128 {
        let in_place = |updates: Option<&[NodeId]>| {
            let updates = updates.into_iter().flatten().map(|&update| extent(&self.module[update].shape));
            updates.sum::<u128>().min(size(&node.shape))
        };
        // These repeat their operand beside their result, and a few words of state.
        let part = |position| node.shape.at(&[position]).map_or(0, size);
        match (node.opcode.as_str(), node.called.first()) {
            ("dynamic-update-slice", _) => in_place(node.operands.get(1..2)),
            ("scatter", _) => in_place(node.operands.get(node.operands.len() / 2 + 1..)),
            ("copy-start", _) => part(0),
            ("all-gather-start" | "collective-permute-start", _) => part(1),
            ("send", _) => 0,
            ("async-start", Some(inside)) => self.footprints[inside.0].written.min(part(1)),
            ("fusion", Some(inside)) => self.footprints[inside.0].written.min(size(&node.shape)),
            _ => size(&node.shape) - library::scratch(node).map_or(0, main_bytes),
        }
    }

    pub(super) fn footprint(&self, id: ComputationId) -> Footprint {
        let module = self.module;
        let (mut written, mut results, mut pending) = (0, HashSet::default(), vec![module[id].root]);
        while let Some(at) = pending.pop() {
            match module[at].opcode.as_str() {
                _ if !results.insert(at) => {}
                "tuple" | "bitcast" => pending.extend(&module[at].operands),
                _ => written += self.written(&module[at]),
            }
        }

        // Going from users to operands, how much of each value is needed.
        let mut needed: HashMap<NodeId, u128> = HashMap::from_iter([(module[id].root, u64::MAX.into())]);
        let mut read = HashMap::default();
        for &at in module[id].nodes.iter().rev() {
            let node = &module[at];
            let need = needed.get(&at).map_or(0, |&need| need.min(extent(&node.shape)));
            if let Detail::Parameter(number) = node.detail {
                read.insert(number, need);
            }
            for (position, &operand) in node.operands.iter().enumerate() {
                let whole = extent(&module[operand].shape);
                let part = match node.opcode.as_str() {
                    // Only an update that is a result is done in place.
                    "dynamic-update-slice" if !results.contains(&at) => None,
                    "get-tuple-element" => Some(need),
                    opcode if is_one_to_one(opcode) => {
                        whole.checked_mul(need).and_then(|all| all.checked_div(extent(&node.shape)))
                    }
                    _ => self.read(node, position),
                };
                *needed.entry(operand).or_default() += part.unwrap_or(whole);
            }
        }
        Footprint { read, written }
    }
}

/// Whether a share of the result needs only the same share of each operand.
fn is_one_to_one(opcode: &str) -> bool {
    matches!(opcode, "bitcast" | "reshape" | "transpose" | "copy") || steplens_model::hlo::is_elementwise(opcode)
}
