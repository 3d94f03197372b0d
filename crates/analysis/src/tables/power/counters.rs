//! Every series of values, and every total of a hardware counter.

use std::io;

use steplens_model::{Attribute, Counter, Interval, Kind, Mark, SpanRef};

use super::SAMPLE;
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "counters",
    about: "Each series of values, and each hardware counter of each reading",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no counter was recorded; on a TPU, set `tpu_perf_counters` in the profiler's advanced configuration",
    rows: |query, _, sink| {
        let of_rank = |view: &View<'_>| Ok(Vec::from_iter(selected(view)?.into_iter().map(|one| cells(view, one))));
        send(query.try_summarize(of_rank)?.into_iter().flatten(), sink)
    },
};

const COLUMNS: [Column; 13] = [
    RANK,
    Column::new("process", Unit::Text, "Its process or plane"),
    Column::new("name", Unit::Text, "Its name"),
    Column::new("samples", Unit::Count, "How many values it has"),
    Column::new("min", Unit::Real, "The least"),
    Column::new("mean", Unit::Real, "Their mean, each counted once"),
    Column::new("max", Unit::Real, "The greatest"),
    Column::detail("last", Unit::Real, "The last"),
    Column::new("total", Unit::Real, "Their sum"),
    SAMPLE,
    Column::detail("counter_id", Unit::Id, "The id of a hardware counter"),
    Column::detail("description", Unit::Text, "What the producer says it counts"),
    Column::detail("sets", Unit::Text, "The producer's sets of counters that it is in"),
];

/// The selected values of one counter; at least one.
pub struct Values<'a> {
    pub process: usize,
    /// For a total, the track of its reading.
    pub reading: Option<usize>,
    pub name: &'a str,
    pub values: Vec<f64>,
    /// Its id, description and sets.
    facts: [Option<String>; 3],
}

const OF_TOTAL: [Attribute; 4] = [
    Attribute::Named("counter_value"),
    Attribute::Named("performance_counter_id"),
    Attribute::Named("performance_counter_description"),
    Attribute::Named("performance_counter_sets"),
];

pub fn selected<'a>(view: &View<'a>) -> io::Result<Vec<Values<'a>>> {
    let (trace, times) = (view.trace, view.selected(Interval::ALWAYS));
    let series = |counter: &'a Counter| {
        let samples = counter.samples.iter().filter(|&&(time, _)| times.contains(time));
        let values = samples.map(|&(_, value)| value).collect();
        Values { process: counter.process, reading: None, name: &counter.name, values, facts: Default::default() }
    };
    let tracks = trace.tracks.iter().zip(0..).filter(|(track, _)| track.kinds.contains(Kind::Other));
    let totals = tracks.flat_map(|(track, position)| {
        let is_total = move |&span: &usize| track.spans.mark[span] == Mark::Aggregate && view.has_span(track, span);
        (0..track.spans.len()).filter(is_total).map(move |span| SpanRef { track: position, span: span as u32 })
    });
    let totals = trace.map_attributes(&totals.collect::<Vec<_>>(), &OF_TOTAL, |span, values| Values {
        process: trace.track_of(span).process,
        reading: Some(span.track as usize),
        name: trace.name(span),
        values: values[0].real().into_iter().collect(),
        facts: [1, 2, 3].map(|slot| values[slot].text().map(String::from)),
    })?;
    Ok(trace.counters.iter().map(series).chain(totals).filter(|counter| !counter.values.is_empty()).collect())
}

fn cells(view: &View<'_>, counter: Values<'_>) -> [Value<'static>; COLUMNS.len()] {
    let Values { process, reading, name, values, facts } = counter;
    let (total, [id, description, sets]) = (values.iter().sum::<f64>(), facts.map(Value::text));
    [
        Value::Integer(view.rank.into()),
        Value::Text(view.trace.processes[process].name.clone().into()),
        Value::Text(name.to_owned().into()),
        Value::Integer(values.len() as i128),
        Value::real(values.iter().copied().reduce(f64::min)),
        Value::real(Some(total / values.len() as f64)),
        Value::real(values.iter().copied().reduce(f64::max)),
        Value::real(values.last().copied()),
        Value::real(Some(total)),
        Value::text(reading.map(|track| view.trace.tracks[track].name.clone())),
        id,
        description,
        sets,
    ]
}
