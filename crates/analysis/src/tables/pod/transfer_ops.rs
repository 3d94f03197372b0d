//! What the sends and receives of a TPU program say of the collective that they are part of.

use std::io;

use foldhash::HashMap;
use steplens_model::{Attribute, DeviceKind, Kind, Label, LabelId, Layout, SpanRef, Trace, Track};

use super::wire;
use crate::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Send,
    SendDone,
    Recv,
    RecvDone,
}

const OPCODES: [(&str, Part); 4] =
    [("send", Part::Send), ("send-done", Part::SendDone), ("recv", Part::Recv), ("recv-done", Part::RecvDone)];

/// By their number in `dcn_collective_info`, from 1.
const TYPES: [&str; 6] =
    ["ALL_TO_ALL", "ONE_TO_ONE", "REDUCE_SCATTER", "ALL_GATHER", "ALL_REDUCE", "RAGGED_ALL_TO_ALL"];

#[derive(Clone, Debug)]
pub struct TransferOp {
    pub part: Part,
    pub program: Option<u64>,
    channel: Option<u64>,
    /// What the four parts of one collective have in common.
    pub rendezvous: Option<String>,
    pub kind: Option<String>,
    /// The size of its result.
    pub bytes: Option<u64>,
    /// The devices in one group of the collective.
    pub group: Option<u64>,
}

pub fn is_op_line(trace: &Trace, track: &Track) -> bool {
    let is_tensor_core = track.device.is_some_and(|device| trace.devices[device].kind == DeviceKind::Tpu);
    is_tensor_core && track.layout == Layout::Nested && track.kinds.contains(Kind::HloOp)
}

/// The ops that exchange data with the host, which is the way to other slices.
pub fn read(view: &View<'_>) -> io::Result<HashMap<LabelId, TransferOp>> {
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    let is_transfer = |label: &Label| {
        let category = label.hlo.and_then(|op| catalog.optional(catalog[op].category));
        category.is_some_and(|category| category.contains("host send") || category.contains("host recv"))
    };
    let mut unseen: Vec<bool> = catalog.labels().iter().map(is_transfer).collect();
    if !unseen.contains(&true) {
        return Ok(HashMap::default());
    }
    let mut examples = Vec::new();
    for (track, position) in trace.tracks.iter().zip(0..).filter(|(track, _)| is_op_line(trace, track)) {
        let firsts = track.spans.sound().filter(|&(_, label, _)| std::mem::take(&mut unseen[label as usize]));
        examples.extend(firsts.map(|(span, ..)| SpanRef { track: position, span: span as u32 }));
    }
    let infos = trace.map_attributes(&examples, &[Attribute::Named("dcn_collective_info")], |_, info| {
        info[0].bytes().map(type_and_group).unwrap_or_default()
    })?;

    let programs = trace.programs_by_id();
    let mut ops = Vec::new();
    for (span, (kind, group)) in examples.into_iter().zip(infos) {
        let program = trace.label(span).hlo.and_then(|op| catalog[op].program_id);
        let module = program.and_then(|id| programs.get(&id)?.module().map_err(|fault| view.remarks.warn(fault)).ok());
        let op = match module.and_then(|module| Some(&module[module.find(trace.name(span))?])) {
            Some(node) => {
                let bytes = node.shape.arrays().fold(0, |sum: u64, array| sum.saturating_add(array.bytes()));
                TransferOp::new(&node.opcode, &node.attributes, Some(bytes))
            }
            None => hlo_text(trace, span)?.and_then(|text| TransferOp::of_text(&text)),
        };
        let label = trace.label_id(span);
        match op {
            Some(op) => ops.push((label, TransferOp { program, group, kind: op.kind.or(kind.map(Into::into)), ..op })),
            None => view.remarks.note("sends and receives whose HLO was not recorded are left out"),
        }
    }

    // The ends of a transfer may name only its channel.
    let named = ops.iter().filter_map(|(_, op)| Some(((op.program, op.channel?), op.rendezvous.clone()?)));
    let by_channel: HashMap<_, _> = named.collect();
    for (_, op) in ops.iter_mut().filter(|(_, op)| op.rendezvous.is_none()) {
        op.rendezvous = op.channel.and_then(|channel| by_channel.get(&(op.program, channel))).cloned();
    }
    Ok(ops.into_iter().collect())
}

fn type_and_group(info: &[u8]) -> (Option<&'static str>, Option<u64>) {
    let kind = TYPES.get((wire::number(info, 1) as usize).wrapping_sub(1)).copied();
    (kind, wire::payloads(info, 2).next().map(|group| wire::payloads(group, 1).count() as u64))
}

/// A TPU's op is named by its line of HLO.
fn hlo_text(trace: &Trace, span: SpanRef) -> io::Result<Option<String>> {
    let Some(source) = &trace.arguments else { return Ok(None) };
    let arguments = source.arguments(trace.source(span))?;
    Ok(arguments.get("long_name").and_then(|name| name.as_str()).map(str::to_owned))
}

impl TransferOp {
    fn new(opcode: &str, attributes: &str, bytes: Option<u64>) -> Option<Self> {
        let value = |key: &str| {
            let (_, rest) = attributes.split_once(key)?;
            rest.strip_prefix('"').map_or(rest.split([',', '}']).next(), |quoted| quoted.split('"').next())
        };
        Some(Self {
            part: OPCODES.iter().find(|(name, _)| *name == opcode)?.1,
            program: None,
            channel: value("channel_id=").and_then(|id| id.parse().ok()),
            rendezvous: value("_xla_host_transfer_rendezvous=").map(str::to_owned),
            kind: value("_xla_megascale_transfer_type=").map(str::to_owned),
            bytes,
            group: None,
        })
    }

    /// `%name = (f32[8,128]{1,0}, token[]) recv-done(...), attributes`
    fn of_text(text: &str) -> Option<Self> {
        let (_, text) = text.split_once(" = ")?;
        let opcode = OPCODES.iter().map(|(name, _)| *name).find(|name| text.contains(&format!(" {name}(")))?;
        let first_array_bytes = || {
            let (element, rest) = text.trim_start_matches('(').split_once('[')?;
            let digits = element.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
            let bits: u64 = if element == "pred" { 8 } else { digits?.parse().ok()? };
            let mut dimensions = rest.split_once(']')?.0.split_terminator(',');
            dimensions.try_fold(bits.div_ceil(8), |bytes, size| bytes.checked_mul(size.parse().ok()?))
        };
        Self::new(opcode, text, first_array_bytes())
    }
}
