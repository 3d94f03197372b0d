//! The memory that programs need, as their compiler planned it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rayon::prelude::*;
use steplens_model::Program;
use steplens_model::hlo::{Assignment, Module, Purpose};

use super::choice::{Chosen, PROGRAM, module_of, programs, with_chosen};
use super::usage::{Level, Tenancy, Usage};
use super::{NO_PROGRAM, OP, PROGRAM_ID, SHAPE, SOURCE};
use crate::table::send;
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static PROGRAMS: Table = Table {
    name: "programs",
    about: "Each XLA program, by the memory that it needs on one device",
    columns: &PROGRAM_COLUMNS,
    settings: &[SPACE],
    needs_arguments: false,
    when_empty: NO_PROGRAM,
    rows: program_rows,
};

pub static OVER_TIME: Table = Table {
    name: "program-memory",
    about: "The memory in use as one XLA program takes and frees each buffer, in program order",
    columns: &[
        Column::new("position", Unit::Number, "Counts the takings and freeings from 0; it is no time"),
        Column::new("name", Unit::Text, "The instruction at which it happens; null if there are no temporaries"),
        Column::new("used_bytes", Unit::Bytes, "In use after it"),
        Column::new("unpadded_bytes", Unit::Bytes, "The same without padding"),
        PROGRAM_ID,
    ],
    settings: &[PROGRAM, SPACE, POINTS],
    needs_arguments: false,
    when_empty: NO_PLAN,
    rows: |query, options, sink| with_usage(query, options, |chosen, usage| level_rows(chosen, usage, options, sink)),
};

pub static AT_PEAK: Table = Table {
    name: "program-buffers",
    about: "Each buffer that is live when one XLA program uses the most memory, largest first",
    columns: &BUFFER_COLUMNS,
    settings: &[PROGRAM, SPACE],
    needs_arguments: false,
    when_empty: NO_PLAN,
    rows: |query, options, sink| {
        with_usage(query, options, |chosen, usage| send(usage.at_peak.iter().map(|it| buffer_row(chosen, it)), sink))
    },
};

const NO_PLAN: &str = "the trace embeds no XLA program with buffers in this memory space; the `.xplane.pb` files of \
    JAX, PyTorch/XLA and TensorFlow with `jit_compile` embed programs, and `programs` lists their spaces";

const SPACE: Setting = Setting::new("space", Takes::Number, "The memory space; by default 0, the device's main memory");
const POINTS: Setting = Setting::new("points", Takes::Number, "The most rows, each the highest of a run of positions");

const PROGRAM_COLUMNS: [Column; 13] = [
    Column::new("module", Unit::Text, "`name(program id)`"),
    Column::new("peak_bytes", Unit::Bytes, "The most in use at once: the sum of the next four. Null if not recorded"),
    Column::new("parameter_bytes", Unit::Bytes, "Its arguments, and the results that reuse their memory"),
    Column::detail("constant_bytes", Unit::Bytes, "Its constants"),
    Column::new("output_bytes", Unit::Bytes, "Its other results"),
    Column::new("temporary_bytes", Unit::Bytes, "The temporaries that are live at the peak"),
    Column::detail("allocated_bytes", Unit::Bytes, "All its blocks of memory, but for thread-local ones"),
    Column::new("padding_bytes", Unit::Bytes, "The part of the peak that layouts add to the arrays' own sizes"),
    Column::detail("fragmentation_bytes", Unit::Bytes, "What is set aside for temporaries beyond `temporary_bytes`"),
    Column::detail("peak_position", Unit::Number, "The position of the peak in `program-memory`"),
    Column::detail("memory_spaces", Unit::Text, "The spaces that it uses, with commas between"),
    Column::new("instructions", Unit::Count, "Its instructions, fused ones included"),
    PROGRAM_ID,
];

const BUFFER_COLUMNS: [Column; 11] = [
    Column::new("name", Unit::Text, "The instruction that makes it"),
    Column::new("kind", Unit::Text, "`parameter`, `constant`, `output` or `temporary`"),
    SHAPE,
    Column::new("size_bytes", Unit::Bytes, "What it takes. These add up to the peak"),
    Column::detail("unpadded_bytes", Unit::Bytes, "What its elements take"),
    Column::new("padding_bytes", Unit::Bytes, "The difference"),
    Column::detail("first_position", Unit::Number, "The position in `program-memory` at which its memory is taken"),
    Column::detail("last_position", Unit::Number, "The position at which that is freed, or the last"),
    OP,
    SOURCE,
    PROGRAM_ID,
];

/// None if the program's buffers are not recorded, or are malformed, of which it warns.
fn plan<'a>(
    program: &Program,
    module: &'a Module,
    query: &Query<'_>,
    options: &Options,
) -> Option<(&'a Assignment, Usage<'a>)> {
    let replay = |assignment| Ok((assignment, Usage::new(module, assignment, options.number(SPACE).unwrap_or(0))?));
    let warn = |fault| query.remarks.warn(format!("the buffers of module {} are malformed: {fault}", program.title()));
    module.assignment.as_ref()?.as_ref().map_err(String::as_str).and_then(replay).map_err(warn).ok()
}

fn with_usage(
    query: &Query<'_>,
    options: &Options,
    rows: impl FnOnce(&Chosen<'_>, &Usage<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    with_chosen(query, options, |chosen| {
        let usage = plan(chosen.program, chosen.module, query, options).filter(|(_, usage)| !usage.at_peak.is_empty());
        usage.map_or(Ok(()), |(_, usage)| rows(chosen, &usage))
    })
}

fn program_rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let row = |program: &Program| {
        let module = module_of(program, query)?;
        let plan = plan(program, module, query, options);
        let mut row = vec![Value::text(Some(program.title()))];
        row.extend(plan.iter().flat_map(|(assignment, usage)| figures(assignment, usage, options)));
        row.resize(PROGRAM_COLUMNS.len() - 2, Value::Null);
        row.extend([Value::Integer(module.nodes().len() as i128), Value::id(Some(program.id))]);
        Some((plan.map(|(_, usage)| usage.levels[usage.peak].used), row))
    };
    let mut rows: Vec<_> = programs(query)?.par_iter().filter_map(row).collect();
    rows.sort_by_key(|&(peak, _)| Reverse(peak));
    send(rows.into_iter().map(|(_, row)| row), sink)
}

/// The columns from `peak_bytes` to `memory_spaces`.
fn figures(assignment: &Assignment, usage: &Usage<'_>, options: &Options) -> impl Iterator<Item = Value<'static>> {
    let space = options.number(SPACE).unwrap_or(0);
    let allocated = |is_counted: fn(Purpose) -> bool| -> i128 {
        let blocks = assignment.allocations.iter().filter(|block| block.space == space && is_counted(block.purpose));
        blocks.map(|block| i128::from(block.size)).sum()
    };
    let (peak, temporaries) = (usage.levels[usage.peak], usage.bytes_for(Purpose::Temporary));
    let numbers = [
        peak.used,
        usage.bytes_for(Purpose::Parameter),
        usage.bytes_for(Purpose::Constant),
        usage.bytes_for(Purpose::Output),
        temporaries,
        allocated(|purpose| purpose != Purpose::ThreadLocal),
        peak.used - peak.unpadded,
        (allocated(|purpose| purpose == Purpose::Temporary) - temporaries).max(0),
        usage.peak as i128,
    ];
    let spaces: BTreeSet<_> = assignment.allocations.iter().map(|block| block.space).collect();
    let spaces: Vec<_> = spaces.iter().map(u64::to_string).collect();
    numbers.map(Value::Integer).into_iter().chain([Value::text(Some(spaces.join(",")))])
}

fn level_rows(chosen: &Chosen<'_>, usage: &Usage<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let points = options.number(POINTS).and_then(|points| usize::try_from(points).ok()).unwrap_or(usize::MAX);
    let width = usage.levels.len().div_ceil(points.max(1));
    let rows = usage.levels.chunks(width).zip((0..).step_by(width)).filter_map(|(run, first): (_, i128)| {
        let (&Level { node, used, unpadded }, position) =
            run.iter().zip(first..).min_by_key(|(it, _)| Reverse(it.used))?;
        Some([
            Value::Integer(position),
            Value::text(node.map(|node| &chosen.module[node].name)),
            Value::Integer(used),
            Value::Integer(unpadded),
            Value::id(Some(chosen.program.id)),
        ])
    });
    send(rows, sink)
}

fn buffer_row<'a>(chosen: &Chosen<'a>, tenancy: &Tenancy<'_>) -> [Value<'a>; BUFFER_COLUMNS.len()] {
    let &Tenancy { buffer, purpose, size, unpadded, first, last } = tenancy;
    let node = buffer.map(|buffer| &chosen.module[buffer.node]);
    let kind = match purpose {
        Purpose::Parameter => "parameter",
        Purpose::Constant => "constant",
        Purpose::Output => "output",
        Purpose::Temporary | Purpose::ThreadLocal => "temporary",
    };
    [
        Value::text(node.map(|node| &node.name)),
        Value::text(Some(kind)),
        Value::text(node.zip(buffer).and_then(|(node, buffer)| node.shape.at(&buffer.path)).map(ToString::to_string)),
        Value::Integer(size),
        Value::Integer(unpadded),
        Value::Integer(size - unpadded),
        Value::Integer(first as i128),
        Value::Integer(last as i128),
        Value::text(node.and_then(|node| node.info.op.as_ref())),
        Value::text(node.and_then(|node| node.info.source.as_ref())),
        Value::id(Some(chosen.program.id)),
    ]
}
