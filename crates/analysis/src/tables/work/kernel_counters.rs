//! The hardware counters that CUPTI's range profiler read for each kernel.

use std::collections::BTreeMap;
use std::io;

use steplens_model::{Kind, Label};

use crate::table::send;
use crate::view::View;
use crate::{Column, Table, Unit, Value, demangle};

pub static TABLE: Table = Table {
    name: "kernel-counters",
    about: "Each hardware counter that CUPTI read for each kernel",
    columns: &[
        Column::new("name", Unit::Symbol, "The kernel, or the range that was measured"),
        Column::new("counter", Unit::Text, "CUPTI's name for the counter"),
        Column::new("count", Unit::Count, "How often it was read"),
        Column::new("total", Unit::Real, "The sum of the readings"),
        Column::new("mean", Unit::Real, "Their mean"),
    ],
    settings: &[],
    needs_arguments: true,
    when_empty: "no counters were recorded; in PyTorch, name them in `profiler_metrics` of the experimental config",
    rows: |query, _, sink| {
        let mut sums: BTreeMap<(String, String), (u64, f64)> = BTreeMap::new();
        for (key, value) in query.try_summarize(readings)?.into_iter().flatten() {
            let (count, total) = sums.entry(key).or_default();
            (*count, *total) = (*count + 1, *total + value);
        }
        let cells = sums.into_iter().map(|((name, counter), (count, total))| {
            let [total, mean] = [total, total / count as f64].map(|value| Value::real(Some(value)));
            [Value::Text(name.into()), Value::Text(counter.into()), Value::Integer(count.into()), total, mean]
        });
        send(cells, sink)
    },
};

fn readings(view: &View<'_>) -> io::Result<Vec<((String, String), f64)>> {
    let trace = view.trace;
    let is_range = |label: &Label| {
        label.kind == Kind::Derived && trace.catalog.optional(label.category).is_some_and(|it| it.contains("profiler"))
    };
    let mut readings = Vec::new();
    for (span, source) in view.find(|_| true, is_range).into_iter().zip(trace.arguments.iter().cycle()) {
        let (name, arguments) = (demangle(trace.name(span)), source.arguments(trace.source(span))?);
        let counters = arguments.into_iter().filter(|(counter, _)| counter != "External id");
        readings.extend(counters.filter_map(|(counter, value)| Some(((name.to_string(), counter), value.as_f64()?))));
    }
    Ok(readings)
}
