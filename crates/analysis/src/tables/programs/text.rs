//! A program as HLO text.

use std::fmt::{self, Display};

use steplens_model::hlo::{ComputationId, Detail, Module, Node, NodeId, Shape, write_list};

use super::choice::{Chosen, PROGRAM, with_chosen};
use super::{NO_PROGRAM, PROGRAM_ID};
use crate::table::send;
use crate::{Column, Error, Options, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "hlo-text",
    about: "Each line of the HLO text of one XLA program",
    columns: &COLUMNS,
    settings: &[PROGRAM, COMPUTATION, METADATA],
    needs_arguments: false,
    when_empty: NO_PROGRAM,
    rows: |query, options, sink| with_chosen(query, options, |chosen| rows(chosen, options, sink)),
};

const COMPUTATION: Setting = Setting::new("computation", Takes::Text, "Only this computation");
const METADATA: Setting =
    Setting::new("metadata", Takes::Flag, "Adds each instruction's framework op, source line and backend settings");

const COLUMNS: [Column; 6] = [
    Column::new("line", Unit::Number, "Counts from 1"),
    Column::new("text", Unit::Text, "The line"),
    Column::detail("name", Unit::Text, "The instruction on it"),
    Column::detail("computation", Unit::Text, "The computation that it is part of"),
    Column::new("self_us", Unit::Time, "The instruction's self time over all executions, devices and ranks"),
    PROGRAM_ID,
];

fn rows(chosen: &Chosen<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let &Chosen { program, module, ref measured } = chosen;
    let has_metadata = options.is_on(METADATA);
    let wanted = options.text(COMPUTATION).map(|name| name.trim_start_matches('%'));
    let computations = (0..module.computations().len()).map(ComputationId);
    let computations: Vec<_> = computations.filter(|&id| wanted.is_none_or(|name| module[id].name == name)).collect();
    if let (Some(name), []) = (wanted, &computations[..]) {
        return Err(Error::Request(format!("{} has no computation `{name}`", program.title())));
    }

    let of_computation = |inside: ComputationId| {
        let line = move |text: String, id| (text, Some(inside), id);
        let gap = wanted.is_none().then_some((String::new(), None, None));
        let body = module[inside].nodes.iter();
        let body = body.map(move |&id| line(format!("  {}", Line { module, id, has_metadata }), Some(id)));
        gap.into_iter().chain([line(heading(module, inside), None)]).chain(body).chain([line("}".to_owned(), None)])
    };
    let title = wanted.is_none().then(|| (format!("HloModule {}{}", program.name, module.attributes), None, None));
    let lines = title.into_iter().chain(computations.into_iter().flat_map(of_computation));
    let rows = lines.zip(1..).map(|((text, computation, id), number)| {
        [
            Value::Integer(number),
            Value::Text(text.into()),
            Value::text(id.map(|id| &module[id].name)),
            Value::text(computation.map(|id| &module[id].name)),
            Value::time(id.and_then(|id| measured.get(&id)).map(|measured| measured.own)),
            Value::id(Some(program.id)),
        ]
    });
    send(rows, sink)
}

fn heading(module: &Module, id: ComputationId) -> String {
    let computation = &module[id];
    let numbered = |&id: &NodeId| match &module[id] {
        Node { detail: Detail::Parameter(number), name, shape, .. } => Some((*number, format!("{name}: {shape:#}"))),
        _ => None,
    };
    let mut parameters: Vec<_> = computation.nodes.iter().filter_map(numbered).collect();
    parameters.sort();
    let parameters: Vec<_> = parameters.into_iter().map(|(_, text)| text).collect();
    let (entry, result): (_, &Shape) =
        (if id == module.entry { "ENTRY " } else { "" }, &module[computation.root].shape);
    format!("{entry}%{} ({}) -> {result:#} {{", computation.name, parameters.join(", "))
}

/// The text of one instruction.
pub struct Line<'a> {
    pub module: &'a Module,
    pub id: NodeId,
    pub has_metadata: bool,
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (module, node) = (self.module, &self.module[self.id]);
        let root = if module[node.computation].root == self.id { "ROOT " } else { "" };
        write!(f, "{root}%{} = {} {}", node.name, node.shape, node.opcode)?;
        match &node.detail {
            Detail::Parameter(number) => write!(f, "({number})")?,
            Detail::Literal(value) => write!(f, "({value})")?,
            _ => write_list(f, &node.operands, |f, &operand| write!(f, "%{}", module[operand].name))?,
        }
        f.write_str(&node.attributes)?;
        if !node.after.is_empty() {
            let names: Vec<_> = node.after.iter().map(|&other| format!("%{}", module[other].name)).collect();
            write!(f, ", control-predecessors={{{}}}", names.join(", "))?;
        }
        if self.has_metadata { write_metadata(f, node) } else { Ok(()) }
    }
}

fn write_metadata(f: &mut fmt::Formatter<'_>, Node { info, config, .. }: &Node) -> fmt::Result {
    let quoted = |name: &str, text: &Option<String>| text.as_ref().map(|text| format!("{name}={text:?}"));
    let place = info.source.as_ref().and_then(|source| source.rsplit_once(':'));
    let parts = [
        quoted("op_type", &info.op_type),
        quoted("op_name", &info.op),
        place.map(|(file, line)| format!("source_file={file:?} source_line={line}")),
        quoted("deduplicated_name", &info.deduplicated_name),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if !parts.is_empty() {
        write!(f, ", metadata={{{}}}", parts.join(" "))?;
    }
    match config.as_str() {
        "" => Ok(()),
        json if json.starts_with('{') && !json.contains('\n') => write!(f, ", backend_config={json}"),
        other => write!(f, ", backend_config={other:?}"),
    }
}
