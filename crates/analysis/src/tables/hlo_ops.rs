//! Time per XLA instruction, on a TPU, a GPU or a CPU.

use steplens_model::WidePs;

use super::{BYTE_RATE, ESTIMATED, FLOP_RATE};
use crate::table::send;
use crate::work::{Detail, Item, Key, RunWork, Work, is_remat};
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "hlo-ops",
    about: "Each instruction of each XLA program, over all devices and ranks, by self time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no XLA instruction ran in the trace; JAX, PyTorch/XLA and TensorFlow with `jit_compile` record them",
    rows: |query, _, sink| {
        let work = query.reduce(|view| Ok(Work::of_instructions(view, Detail::default())?.summary(view)))?;
        send(rows(work).iter().map(Row::cells), sink)
    },
};

const COLUMNS: [Column; 17] = [
    Column::new("name", Unit::Text, "The instruction"),
    Column::new("category", Unit::Text, "XLA's category; null if the file does not embed the program"),
    Column::new(
        "count",
        Unit::Count,
        "Executions. On a GPU, one ends when another instruction runs or its first kernel comes again",
    ),
    Column::new("self_us", Unit::Time, "The time in it and in no instruction inside it, as in the body of a `while`"),
    Column::new("self_fraction", Unit::Fraction, "Its share of all self time"),
    Column::new("module", Unit::Text, "The name of its program"),
    Column::detail("total_us", Unit::Time, "The sum of its durations; on a GPU, of its kernels' and copies'"),
    Column::detail("source", Unit::Text, "`file:line` of the code that it came from"),
    Column::detail("flops", Unit::Flops, "Floating-point operations over all executions"),
    Column::detail("bytes", Unit::Bytes, "Bytes read and written over all executions"),
    Column::detail("kernels", Unit::Count, "On a GPU, the kernels and copies that it launched"),
    Column::detail("op", Unit::Text, "The framework op that it came from"),
    Column::detail("program_id", Unit::Id, "Its program. Names are unique only within one"),
    FLOP_RATE,
    BYTE_RATE,
    Column::detail("remat", Unit::Flag, "Whether it computes again what was dropped to save memory"),
    ESTIMATED,
];

pub struct Row {
    key: Key,
    item: Item,
    all_instructions: WidePs,
}

pub fn rows(work: RunWork) -> Vec<Row> {
    let (items, _) = work.finish();
    let all_instructions = items.iter().filter_map(|(_, item)| item.own).sum();
    items.into_iter().map(|(key, item)| Row { key, item, all_instructions }).collect()
}

impl Row {
    pub fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let Self { key, item, all_instructions } = self;
        [
            Value::Text(key.name.as_str().into()),
            Value::text(item.category.as_deref()),
            Value::Integer(item.count.into()),
            Value::time(item.own),
            Value::fraction(item.own, *all_instructions),
            Value::text(item.module.as_deref()),
            Value::time(item.total),
            Value::text(item.source.text()),
            Value::integer(item.load.flops),
            Value::integer(item.load.bytes),
            Value::integer(item.kernels),
            Value::text(item.op.as_deref()),
            Value::id(key.program_id),
            item.load.flop_rate(),
            item.load.byte_rate(),
            Value::Flag(is_remat(&key.name, item.op.as_deref())),
            item.load.estimated(),
        ]
    }
}
