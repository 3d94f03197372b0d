//! Time per XLA instruction, on a TPU, a GPU or a CPU.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Kind, KindSet, LabelId, Layout, StrId, Track, WidePs};

use crate::query::View;
use crate::table::send;
use crate::totals::{Merge, Totals, by_label, merge_by_key};
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "hlo-ops",
    about: "Each instruction of each XLA program, over all devices and ranks, by self time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no XLA instruction ran in the trace; JAX, PyTorch/XLA and TensorFlow with `jit_compile` record them",
    rows: |query, _, sink| send(merge(query.summarize(summarize)?).iter().map(Row::cells), sink),
};

const COLUMNS: [Column; 13] = [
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
    Column::detail("flops", Unit::Flops, "Floating-point operations over all executions, where recorded, as on a TPU"),
    Column::detail("bytes", Unit::Bytes, "Bytes read and written over all executions, where recorded"),
    Column::detail("kernels", Unit::Count, "On a GPU, the kernels and copies that it launched"),
    Column::detail("op", Unit::Text, "The framework op that it came from"),
    Column::detail("program_id", Unit::Id, "Its program. Names are unique only within one"),
];

/// The instruction's name and program, and its module if the program is not known.
type Key = (String, Option<u64>, Option<String>);

pub struct Instruction {
    totals: Totals,
    executions: u64,
    kernels: Option<u64>,
    flops: Option<WidePs>,
    bytes: Option<WidePs>,
    /// Its module, category, source and op.
    texts: [Option<String>; 4],
}

impl Merge for Instruction {
    fn merge(&mut self, other: Self) {
        fn sum<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
            a.into_iter().chain(b).reduce(|a, b| a + b)
        }
        self.totals.merge(other.totals);
        self.executions += other.executions;
        (self.kernels, self.flops, self.bytes) =
            (sum(self.kernels, other.kernels), sum(self.flops, other.flops), sum(self.bytes, other.bytes));
        // The greater, so that the result does not depend on the order of merging.
        self.texts.iter_mut().zip(other.texts).for_each(|(mine, theirs)| *mine = mine.take().max(theirs));
    }
}

pub struct Row {
    key: Key,
    instruction: Instruction,
    all_instructions: WidePs,
}

pub fn summarize(view: &View<'_>) -> Vec<(Key, Instruction)> {
    let catalog = &*view.trace.catalog;
    if catalog.labels().iter().all(|label| label.hlo.is_none()) {
        return Vec::new();
    }
    let has_work = |track: &Track| track.layout != Layout::Async && track.kinds.intersects(KindSet::DEVICE_WORK);
    let streams = view.trace.tracks.par_iter().filter(|track| track.layout == Layout::Stream);
    let continuations = merge_by_key(streams.flat_map_iter(|track| continuations(view, track)).collect::<Vec<_>>());
    let instruction = |(id, totals): (LabelId, Totals)| {
        let label = catalog[id];
        let hlo = catalog[label.hlo?];
        let text = |text: Option<StrId>| catalog.optional(text).map(str::to_owned);
        let executions = totals.count - continuations.get(&id).map_or(0, |&Continued(count)| count);
        let over_all = |each: Option<u64>| each.map(|each| WidePs::from(each) * WidePs::from(executions));
        let instruction = Instruction {
            totals,
            executions,
            kernels: (label.kind != Kind::HloOp).then_some(totals.count),
            flops: over_all(hlo.flops),
            bytes: over_all(hlo.bytes),
            texts: [hlo.module, hlo.category, hlo.source, label.op].map(text),
        };
        Some((
            (catalog[hlo.name].to_owned(), hlo.program_id, text(hlo.module.filter(|_| hlo.program_id.is_none()))),
            instruction,
        ))
    };
    by_label(view, has_work, |label| label.hlo.is_some()).into_iter().filter_map(instruction).collect()
}

/// How many kernels of a label carried on an execution that another had begun.
struct Continued(u64);

impl Merge for Continued {
    fn merge(&mut self, other: Self) {
        self.0 += other.0;
    }
}

fn continuations(view: &View<'_>, track: &Track) -> HashMap<LabelId, Continued> {
    let catalog = &*view.trace.catalog;
    let (mut counts, mut first): (HashMap<_, Continued>, Option<LabelId>) = (HashMap::default(), None);
    for (_, label, _) in view.spans(track) {
        match first {
            Some(first)
                if first != label && catalog[label].hlo.is_some() && catalog[first].hlo == catalog[label].hlo =>
            {
                counts.entry(label).or_insert(Continued(0)).0 += 1;
            }
            _ => first = Some(label),
        }
    }
    counts
}

pub fn merge(summaries: Vec<Vec<(Key, Instruction)>>) -> Vec<Row> {
    let instructions = merge_by_key(summaries.into_iter().flatten());
    let all_instructions = instructions.values().filter_map(|instruction| instruction.totals.own()).sum();
    let mut rows: Vec<_> =
        instructions.into_iter().map(|(key, instruction)| Row { key, instruction, all_instructions }).collect();
    rows.par_sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    rows
}

impl Row {
    fn order(&self) -> impl Ord {
        (Reverse(self.instruction.totals.own()), &self.key)
    }

    pub fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let Instruction { totals, executions, kernels, flops, bytes, texts } = &self.instruction;
        let [module, category, source, op] = texts.each_ref().map(|text| Value::text(text.as_deref()));
        [
            Value::Text(self.key.0.as_str().into()),
            category,
            Value::Integer((*executions).into()),
            Value::time(totals.own()),
            Value::fraction(totals.own(), self.all_instructions),
            module,
            Value::time(totals.total()),
            source,
            Value::integer(*flops),
            Value::integer(*bytes),
            Value::integer(*kernels),
            op,
            Value::id(self.key.1),
        ]
    }
}
