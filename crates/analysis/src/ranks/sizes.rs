//! What a rank's file says of each call beyond its times: the size of the message, and the line that asked for it.

use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Datum, HloOp, Program, SpanRef, Trace};

use super::issuers::{Dispatches, Issuers};
use super::{Operation, Summary};
use crate::calls::{Calls, Sites};
use crate::cost::torch::Inputs;
use crate::relay::{Word, optional_word};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Message {
    input: Option<u64>,
    output: Option<u64>,
    /// The size of its group.
    pub members: Option<u64>,
}

impl Message {
    /// The whole array that is gathered, scattered or reduced.
    pub fn bytes(self, operation: Operation, members: Option<u64>) -> Option<u64> {
        match operation {
            Operation::AllGather | Operation::Gather => self.output.or_else(|| self.input?.checked_mul(members?)),
            Operation::Barrier => None,
            _ => self.input.filter(|&bytes| bytes > 0).or(self.output),
        }
        .filter(|&bytes| bytes > 0)
    }

    fn or(self, other: Self) -> Self {
        let (input, output) = (self.input.or(other.input), self.output.or(other.output));
        Self { input, output, members: self.members.or(other.members) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub message: Message,
    pub source: Option<String>,
    #[serde(deserialize_with = "optional_word")]
    pub algorithm: Option<Word>,
    #[serde(deserialize_with = "optional_word")]
    pub protocol: Option<Word>,
}

const WANTED: [Attribute; 6] = [
    Attribute::MessageInput,
    Attribute::MessageOutput,
    Attribute::MessageType,
    Attribute::GroupSize,
    Attribute::InputDims,
    Attribute::InputTypes,
];

/// The facts of each selected call.
pub fn facts(trace: &Trace, summary: &Summary) -> io::Result<HashMap<SpanRef, Facts>> {
    let selected = summary.queues.iter().flat_map(|queue| &queue.calls).filter(|call| call.is_selected);
    let spans: Vec<SpanRef> = selected.map(|call| call.span).collect();
    if spans.is_empty() {
        return Ok(HashMap::default());
    }
    let (issuers, dispatches) = (Issuers::new(trace, spans.iter().copied()), Dispatches::new(trace));
    let witnesses =
        |span: SpanRef| [Some(span), issuers.parameters(span), issuers.annotation(span)].into_iter().flatten();
    let all: Vec<SpanRef> = spans.iter().copied().flat_map(witnesses).collect();
    let messages = trace.map_attributes(&all, &WANTED, |witness, values| (witness, recorded(values)))?;
    let messages: HashMap<SpanRef, Message> = messages.into_iter().collect();
    let (calls, programs) = (Calls::new(trace)?, trace.programs_by_id());
    let (sites, mut of_instructions, mut methods) = (Sites::new(&calls), HashMap::default(), HashMap::default());
    let facts = |&span: &SpanRef| {
        let hlo = trace.label(span).hlo.map(|hlo| trace.catalog[hlo]);
        let compiled =
            hlo.and_then(|op| *of_instructions.entry(op).or_insert_with(|| of_instruction(trace, &programs, op)));
        let caller = match trace.track_of(span).device {
            Some(_) => calls.launch_of(span),
            None if sites.of(&calls, span).is_some() => Some(span),
            None => dispatches.before(trace.interval(span).start),
        };
        let source = hlo.and_then(|op| trace.catalog.optional(op.source)).map(str::to_owned);
        let (algorithm, protocol) = *methods.entry(trace.label(span).name).or_insert_with(|| method(trace.name(span)));
        let facts = Facts {
            message: witnesses(span)
                .map(|witness| messages[&witness])
                .chain(compiled)
                .fold(Message::default(), Message::or),
            source: source.or_else(|| sites.source(sites.of(&calls, caller?))),
            algorithm,
            protocol,
        };
        (span, facts)
    };
    Ok(spans.iter().map(facts).collect())
}

fn recorded(values: &[Datum<'_>]) -> Message {
    let element = values[2].text().and_then(|name| element_bytes(&name));
    let bytes = |elements: &Datum<'_>| elements.unsigned()?.checked_mul(element?);
    let by_shape = || Inputs::new(&values[4].text()?, &values[5].text()?, "").tensor(0)?.bytes();
    Message { input: bytes(&values[0]).or_else(by_shape), output: bytes(&values[1]), members: values[3].unsigned() }
}

/// Of one of PyTorch's scalar types.
fn element_bytes(name: &str) -> Option<u64> {
    Some(match name {
        "ComplexDouble" => 16,
        "Double" | "Long" | "UInt64" | "ComplexFloat" => 8,
        "Float" | "Int" | "UInt32" | "ComplexHalf" => 4,
        "Half" | "BFloat16" | "Short" | "UInt16" => 2,
        "Byte" | "Char" | "Bool" => 1,
        _ if name.starts_with("Float8") || name.starts_with("Float4") => 1,
        _ => return None,
    })
}

fn of_instruction(trace: &Trace, programs: &HashMap<u64, &Program>, op: HloOp) -> Option<Message> {
    let module = programs.get(&op.program_id?)?.module().ok()?;
    let node = &module[module.find(&trace.catalog[op.name])?];
    // A done's operand is the state of the transfer, not the message.
    if node.opcode.ends_with("-done") {
        return None;
    }
    let arrays = node.operands.iter().flat_map(|&operand| module[operand].shape.arrays());
    let input = arrays.fold(0, |sum: u64, array| sum.saturating_add(array.bytes()));
    let members = node.attributes.split_once("replica_groups=").and_then(|(_, groups)| group_size(groups));
    Some(Message { input: Some(input), output: None, members })
}

/// `{{0,1},{2,3}}`, or `[groups,size]<=[...]`.
fn group_size(groups: &str) -> Option<u64> {
    match groups.strip_prefix("{{") {
        Some(listed) => Some(listed.split_once('}')?.0.split(',').count() as u64),
        None => groups.strip_prefix('[')?.split_once(']')?.0.split_once(',')?.1.parse().ok(),
    }
}

/// The algorithm and the protocol in the name of one of NCCL's kernels.
fn method(kernel: &str) -> (Option<&'static str>, Option<&'static str>) {
    let has = |word: &&str| kernel.contains("ccl") && kernel.contains(&format!("_{word}"));
    let algorithms = ["RING", "TREE", "COLLNET_DIRECT", "COLLNET_CHAIN", "COLLNET", "NVLS_TREE", "NVLS", "PAT"];
    let algorithm = algorithms.into_iter().filter(has).max_by_key(|word| word.len());
    (algorithm, ["LL128", "LL", "SIMPLE"].into_iter().find(has))
}
