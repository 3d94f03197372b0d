//! The energy of each op.

use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Datum, KindSet, LabelId, PS_PER_S, Track, WidePs};

use crate::merge::{Merge, merge_by_key};
use crate::table::send;
use crate::view::View;
use crate::{Column, Table, Unit, Value, demangle};

pub static TABLE: Table = Table {
    name: "op-energy",
    about: "Each op whose energy was recorded, over all ranks, by energy",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no op has its energy (`vdd_energy_j`); on a TPU, capture with `tpu_power_trace_level`",
    rows: |query, _, sink| {
        let mut rows = Vec::from_iter(merge_by_key(query.try_summarize(of_rank)?.into_iter().flatten()));
        rows.sort_by(|a, b| b.1.joules.total_cmp(&a.1.joules).then_with(|| a.0.cmp(&b.0)));
        send(rows.into_iter().map(cells), sink)
    },
};

const COLUMNS: [Column; 7] = [
    Column::new("name", Unit::Symbol, "The XLA instruction, else the kernel"),
    Column::detail("program_id", Unit::Id, "The instruction's program"),
    Column::new("category", Unit::Text, "XLA's category"),
    Column::new("count", Unit::Count, "Its events that have an energy"),
    Column::new("total_us", Unit::Time, "The sum of their durations"),
    Column::new(
        "energy_joules",
        Unit::Joules,
        "Their energy on the core's rail. An event that is clipped counts in part",
    ),
    Column::new("mean_watts", Unit::Watts, "That energy over that time"),
];

/// The name, the program and the category.
type Key = (String, Option<u64>, Option<String>);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spent {
    count: u64,
    time: WidePs,
    joules: f64,
}

impl Merge for Spent {
    fn merge(&mut self, other: Self) {
        *self =
            Self { count: self.count + other.count, time: self.time + other.time, joules: self.joules + other.joules };
    }
}

fn of_rank(view: &View<'_>) -> io::Result<Vec<(Key, Spent)>> {
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    let spans = view.find(Track::is_device_work, |label| KindSet::DEVICE_WORK.contains(label.kind));
    let add = |by_label: &mut HashMap<LabelId, Spent>, position: usize, values: &[Datum<'_>]| {
        let (span, Some(joules)) = (spans[position], values[0].real()) else { return };
        let (time, whole) = (view.interval(span).duration(), trace.interval(span).duration());
        let joules = if time == whole { joules } else { joules * time as f64 / whole as f64 };
        let label = trace.label_id(span);
        by_label.entry(label).or_default().merge(Spent { count: 1, time: time.into(), joules });
    };
    let parts = trace.fold_attributes(&spans, &[Attribute::Named("vdd_energy_j")], add)?;
    let key = |label: LabelId| match catalog[label].hlo.map(|hlo| catalog[hlo]) {
        Some(op) => (catalog[op.name].to_owned(), op.program_id, catalog.optional(op.category).map(str::to_owned)),
        None => (demangle(catalog.name(label)).into_owned(), None, None),
    };
    let mut spent: Vec<_> =
        merge_by_key(parts.into_iter().flatten()).into_iter().map(|(id, all)| (key(id), all)).collect();
    // A sum of floats depends on its order.
    spent.sort_by(|a, b| a.1.joules.total_cmp(&b.1.joules));
    Ok(spent)
}

fn cells(((name, program_id, category), spent): (Key, Spent)) -> [Value<'static>; COLUMNS.len()] {
    [
        Value::Text(name.into()),
        Value::id(program_id),
        Value::text(category),
        Value::Integer(spent.count.into()),
        Value::Time(spent.time),
        Value::real(Some(spent.joules)),
        Value::real(Some(spent.joules * PS_PER_S as f64 / spent.time as f64)),
    ]
}
