//! Decodes a whole module, and turns the ids by which its parts refer to each other into positions.

use foldhash::HashMap;
use prost::Message;
use prost::bytes::Bytes;
use steplens_model::hlo::{
    Computation, ComputationId, Convolution, Detail, Dot, Module, Node, NodeId, Shape, Stacks, WindowAxis,
};

use super::{assignment, attributes, literal, proto, shape};

/// This runs under the lock of a lazy value, so it starts no parallel work: a thread that waited for that could be
/// handed a task that wants the same module.
pub fn decode(bytes: Bytes, stacks: &Stacks) -> Result<Module, String> {
    let embedded = proto::Embedded::decode(bytes).map_err(|_| "it cannot be decoded")?;
    let encoded = embedded.module.unwrap_or_default();
    let by_id = encoded.computations.iter().map(|computation| computation.id).zip((0..).map(ComputationId)).collect();
    let schedule = encoded.schedule.iter().flat_map(|schedule| &schedule.entries);
    let sequences: HashMap<_, _> =
        schedule.filter_map(|entry| Some((entry.computation_id, &entry.sequence.as_ref()?.values[..]))).collect();

    let count = encoded.computations.iter().map(|computation| computation.instructions.len()).sum();
    let mut builder = Builder { encoded: &encoded, stacks, by_id, nodes: Vec::with_capacity(count), ids: Vec::new() };
    let mut computations = Vec::new();
    for (position, computation) in encoded.computations.iter().enumerate() {
        let sequence = sequences.get(&computation.id).copied().unwrap_or_default();
        computations.push(builder.computation(computation, ComputationId(position), sequence)?);
    }
    let by_name = || computations.iter().position(|computation| computation.name == encoded.entry_name);
    let entry = builder.by_id.get(&encoded.entry_id).copied().or_else(|| by_name().map(ComputationId));

    let mut module = Module::new(builder.nodes, computations, entry.ok_or("it has no entry computation")?)?;
    module.attributes = module_attributes(&encoded);
    module.assignment = embedded.assignment.map(|bytes| assignment::decode(&bytes, &module, &builder.ids));
    Ok(module)
}

fn module_attributes(module: &proto::Module) -> String {
    let layout = module.signature.as_ref().and_then(|signature| {
        let parameters = Shape::Tuple(signature.parameters.iter().map(shape::decode).collect::<Option<_>>()?);
        Some(format!(", entry_computation_layout={{{parameters}->{}}}", shape::decode(signature.result.as_ref()?)?))
    });
    format!("{}{}", if module.schedule.is_some() { ", is_scheduled=true" } else { "" }, layout.unwrap_or_default())
}

struct Builder<'a> {
    encoded: &'a proto::Module,
    stacks: &'a Stacks,
    by_id: HashMap<u64, ComputationId>,
    nodes: Vec<Node>,
    /// The recorded id of each of `nodes`.
    ids: Vec<u64>,
}

impl Builder<'_> {
    fn computation(
        &mut self,
        encoded: &proto::Computation,
        id: ComputationId,
        sequence: &[i64],
    ) -> Result<Computation, String> {
        let (first, name) = (self.nodes.len(), encoded.name.clone());
        let mut links = Vec::with_capacity(encoded.instructions.len());
        for bytes in &encoded.instructions {
            let mut instruction = proto::Instruction::decode(bytes.clone())
                .map_err(|_| format!("an instruction of {name} cannot be decoded"))?;
            links.push([&mut instruction.operand_ids, &mut instruction.after_ids].map(std::mem::take));
            self.ids.push(instruction.id);
            self.nodes.push(self.node(instruction, id)?);
        }

        // Newer ids have their computation in the upper half, which references within it may leave out.
        let local: HashMap<u32, NodeId> = (first..self.ids.len()).map(|at| (self.ids[at] as u32, NodeId(at))).collect();
        let find = |id: u64| local.get(&(id as u32)).copied();
        for (node, [operands, after]) in self.nodes[first..].iter_mut().zip(links) {
            let resolve = |ids: Vec<u64>| ids.into_iter().map(find).collect::<Option<Vec<_>>>();
            (node.operands, node.after) = resolve(operands)
                .zip(resolve(after))
                .ok_or_else(|| format!("{} refers to an instruction that is not there", node.name))?;
        }
        let root = find(encoded.root_id).ok_or_else(|| format!("{name} has no root"))?;
        let places: HashMap<_, _> = sequence.iter().filter_map(|&id| find(id as u64)).zip(0_usize..).collect();
        let mut nodes: Vec<_> = (first..self.nodes.len()).map(NodeId).collect();
        nodes.sort_by_cached_key(|node| places.get(node));
        Ok(Computation { name, nodes, root })
    }

    fn node(&self, it: proto::Instruction, computation: ComputationId) -> Result<Node, String> {
        let shape = it.shape.as_ref().map_or(Some(Shape::Tuple(Vec::new())), shape::decode);
        let shape = shape.ok_or_else(|| format!("{} has an impossible shape", it.name))?;
        let called: Option<Vec<_>> = it.called_ids.iter().map(|id| self.by_id.get(id).copied()).collect();
        let called = called.ok_or_else(|| format!("{} calls a computation that is not there", it.name))?;
        let names: Vec<_> = called.iter().map(|id| self.encoded.computations[id.0].name.as_str()).collect();
        let config = match &it.payload {
            Some(proto::Payload { position: Some(position), .. }) => self.encoded.payloads.get(*position as usize),
            Some(payload) if !payload.bytes.is_empty() => Some(&payload.bytes),
            _ => Some(&it.config),
        };
        let config = config.ok_or_else(|| format!("{} refers to settings that are not there", it.name))?;
        Ok(Node {
            detail: detail(&it, &shape),
            accuracy: attributes::accuracy(&it),
            attributes: attributes::text(&it, &names),
            config: String::from_utf8_lossy(config).into_owned(),
            info: it.origin.unwrap_or_default().describe(&it.opcode, &it.fusion_kind, self.stacks),
            name: it.name,
            opcode: it.opcode,
            target: it.target,
            shape,
            computation,
            operands: Vec::new(),
            after: Vec::new(),
            called,
        })
    }
}

fn detail(it: &proto::Instruction, shape: &Shape) -> Detail {
    let positions = |axes: &[i64]| axes.iter().map(|&axis| axis as usize).collect();
    let window = || {
        let axis = |&proto::WindowAxis { size, stride, low, dilation, input_dilation, .. }| {
            let [stride, dilation, input_dilation] = [stride, dilation, input_dilation].map(|step| step.max(1));
            WindowAxis { size, stride, padding: low, dilation, input_dilation }
        };
        it.window.iter().flat_map(|window| &window.axes).map(axis).collect()
    };
    let ragged = it.ragged.as_ref();
    let dot = ragged.and_then(|ragged| ragged.dot.as_ref()).or(it.dot.as_ref());
    match (it.opcode.as_str(), dot, &it.convolution) {
        ("parameter", ..) => Detail::Parameter(it.parameter as usize),
        ("constant", ..) => Detail::Literal(literal::text(&it.literal, shape)),
        ("reduce-window" | "select-and-scatter", ..) => Detail::Window(window()),
        ("sort", ..) => it.dimensions.first().map_or(Detail::None, |&axis| Detail::Sort(axis as usize)),
        ("fft", ..) => Detail::Fft(it.fft_length.iter().map(|&length| length as u64).collect()),
        (_, Some(axes), _) => {
            let groups = ragged.map_or(&[][..], |ragged| &ragged.rhs_group);
            Detail::Dot(Box::new(Dot { shared: positions(&[&axes.rhs_contracting, &axes.rhs_batch, groups].concat()) }))
        }
        (_, _, Some(axes)) => Detail::Convolution(Box::new(Convolution {
            window: window(),
            input_spatial: positions(&axes.input_spatial),
            output_spatial: positions(&axes.output_spatial),
            output_batch: axes.output_batch as usize,
        })),
        _ => Detail::None,
    }
}
