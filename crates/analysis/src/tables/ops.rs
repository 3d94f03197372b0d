//! Time per name on the host's threads.

use std::cmp::Reverse;

use rayon::prelude::*;
use steplens_model::{Kind, Label, WidePs};

use crate::merge::{ByKey, merge_by_key};
use crate::table::send;
use crate::totals::{Totals, by_label};
use crate::view::View;
use crate::{Column, Setting, Table, Takes, Unit, Value, demangle};

pub static TABLE: Table = Table {
    name: "ops",
    about: "Each op, runtime call and annotation on the host, over all threads and ranks, by self time",
    columns: &COLUMNS,
    settings: &[PYTHON],
    needs_arguments: false,
    when_empty: "nothing was recorded on the host; in PyTorch, add `ProfilerActivity.CPU` to the activities",
    rows: |query, options, sink| {
        let ops = query.reduce(|view| Ok(summarize(view, options.is_on(PYTHON))))?;
        send(rows(ops).iter().map(Row::cells), sink)
    },
};

const PYTHON: Setting =
    Setting::new("python", Takes::Flag, "Also list Python frames, and take their time out of the ops around them");

const COLUMNS: [Column; 9] = [
    Column::new("name", Unit::Symbol, "Its name"),
    Column::detail("kind", Unit::Text, "What it is, as in `events`"),
    Column::new("count", Unit::Count, "How often it ran"),
    Column::new("self_us", Unit::Time, "The time in it and in no other row's span inside it; null for async spans"),
    Column::new("self_fraction", Unit::Fraction, "Its share of all self time"),
    Column::new("total_us", Unit::Time, "The sum of its durations. A call within a call of the same name counts again"),
    Column::detail("mean_us", Unit::Time, "Its mean duration"),
    Column::detail("min_us", Unit::Time, "Its shortest duration"),
    Column::detail("max_us", Unit::Time, "Its longest duration"),
];

type Key = (String, Kind);

pub type Ops = ByKey<Key, Totals>;

pub struct Row {
    key: Key,
    totals: Totals,
    all_ops: WidePs,
}

pub fn summarize(view: &View<'_>, with_python: bool) -> Ops {
    let catalog = &*view.trace.catalog;
    let is_op = |label: &Label| match label.kind {
        Kind::Step | Kind::Memory | Kind::Derived | Kind::Profiler | Kind::Instant | Kind::Sample => false,
        Kind::Frame => with_python,
        _ => true,
    };
    let totals = by_label(view, |track| track.device.is_none(), is_op);
    let named = |(label, totals)| ((demangle(catalog.name(label)).into_owned(), catalog[label].kind), totals);
    merge_by_key(totals.into_par_iter().map(named).collect::<Vec<_>>())
}

pub fn rows(ops: Ops) -> Vec<Row> {
    let all_ops = ops.values().filter_map(Totals::own).sum();
    let mut rows: Vec<_> = ops.into_iter().map(|(key, totals)| Row { key, totals, all_ops }).collect();
    rows.par_sort_by(|a, b| a.order().cmp(&b.order()));
    rows
}

impl Row {
    fn order(&self) -> impl Ord {
        (Reverse((self.totals.own(), self.totals.total())), &self.key)
    }

    pub fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let ((name, kind), totals) = (&self.key, &self.totals);
        [
            Value::Text(name.as_str().into()),
            Value::Text(kind.name().into()),
            Value::Integer(totals.count.into()),
            Value::time(totals.own()),
            Value::fraction(totals.own(), self.all_ops),
            Value::time(totals.total()),
            Value::time(totals.mean()),
            Value::time(totals.min()),
            Value::time(totals.max()),
        ]
    }
}
