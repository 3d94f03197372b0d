//! The cost of XLA's instructions, from their shapes.

mod arithmetic;
mod library;
mod products;
mod traffic;
mod work;

use steplens_model::Program;
use steplens_model::hlo::{Array, Module, Node, NodeId};

use self::traffic::Footprint;
use self::work::Work;
use super::Cost;

/// The cost of one execution of each of the instructions `names`. That of a `while`, a `call` or a `conditional` is
/// unknown, since the instructions inside it are timed and costed themselves. So is every cost in a malformed module,
/// of which [`Program::module`] tells. A fused instruction has the bytes that it would move if it ran alone.
pub fn costs(program: &Program, names: &[&str]) -> Vec<Cost> {
    let Ok(module) = program.module() else { return vec![Cost::default(); names.len()] };
    let model = Model::new(module);
    names.iter().map(|name| module.find(name).map(|id| model.cost(id)).unwrap_or_default()).collect()
}

/// Costs the instructions of one module.
pub struct Model<'a> {
    module: &'a Module,
    /// For each computation that an instruction applies or fuses, the work of running it once.
    works: Vec<Option<Work>>,
    /// For each fused computation, what it reads and writes.
    footprints: Vec<Footprint>,
}

impl<'a> Model<'a> {
    pub fn new(module: &'a Module) -> Self {
        let count = module.computations().len();
        let mut model = Self { module, works: vec![None; count], footprints: vec![Footprint::default(); count] };
        for &id in module.callees_first().iter().filter(|&&id| !module.callers(id).is_empty()) {
            let mut nodes = module[id].nodes.iter().map(|&node| &module[node]);
            model.works[id.0] = nodes.try_fold(Work::NONE, |sum, node| sum.plus(model.work_inside(node)?));
            if module.callers(id).iter().any(|&caller| is_wrapper(&module[caller])) {
                model.footprints[id.0] = model.footprint(id);
            }
        }
        model
    }

    pub fn cost(&self, id: NodeId) -> Cost {
        let node = &self.module[id];
        let runs_others = |node: &Node| matches!(node.opcode.as_str(), "while" | "call" | "conditional");
        let wrapped = node.called.first().filter(|_| node.opcode == "async-start");
        if runs_others(wrapped.map_or(node, |&inside| &self.module[self.module[inside].root])) {
            return Cost::default();
        }
        let work = self.work(node);
        Cost {
            flops: work.map(|work| work.flops),
            bytes: self.bytes(node),
            precision: work.and_then(|work| work.precision),
            is_matrix: work.is_some_and(Work::is_matrix),
        }
    }

    /// Within a fusion or an operator, nothing else accounts for what a `call` runs.
    fn work_inside(&self, node: &Node) -> Option<Work> {
        if node.opcode == "call" { self.called_work(node, 0) } else { self.work(node) }
    }

    fn called_work(&self, node: &Node, position: usize) -> Option<Work> {
        self.works[node.called.get(position)?.0]
    }

    /// The first array of an operand.
    fn operand(&self, node: &Node, position: usize) -> Option<&'a Array> {
        self.module[*node.operands.get(position)?].shape.arrays().next()
    }
}

/// Whether the instruction stands for those of the computation that it calls.
fn is_wrapper(node: &Node) -> bool {
    matches!(node.opcode.as_str(), "fusion" | "async-start")
}

/// The first array of an instruction's result.
fn result(node: &Node) -> Option<&Array> {
    node.shape.arrays().next()
}

/// None if it overflows.
fn product(factors: impl IntoIterator<Item = u64>) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}
