//! The monitoring metrics that TensorFlow and XLA write into the plane `/host:tfstreamz`.

use std::io;

use foldhash::HashMap;
use serde_json::Value as Json;
use steplens_model::Ps;

use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "metrics",
    about: "Each of TensorFlow's monitoring metrics (`tfstreamz`), each time that they were collected",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "the capture has no plane `/host:tfstreamz`",
    rows: |query, _, sink| send(query.try_summarize(of_rank)?.into_iter().flatten(), sink),
};

const COLUMNS: [Column; 7] = [
    RANK,
    Column::new("name", Unit::Text, "The metric"),
    Column::new("labels", Unit::Text, "Its labels, as `key=value` with commas between"),
    Column::new("time_us", Unit::Time, "When it was collected, after the start of the run"),
    Column::new("value", Unit::Real, "Its value, if that is a number or a flag; of a distribution, the mean"),
    Column::new("text", Unit::Text, "Its value, if that is text"),
    Column::new("count", Unit::Count, "The size of a distribution"),
];

fn of_rank(view: &View<'_>) -> io::Result<Vec<[Value<'static>; COLUMNS.len()]>> {
    let trace = view.trace;
    let is_of_metrics = |process: usize| trace.processes[process].name.contains("tfstreamz");
    let (spans, Some(arguments)) = (view.find(|track| is_of_metrics(track.process), |_| true), &trace.arguments) else {
        return Ok(Vec::new());
    };
    // The reader makes two series of each distribution.
    let figures: HashMap<(&str, Ps), f64> = (trace.counters.iter().filter(|counter| is_of_metrics(counter.process)))
        .flat_map(|counter| counter.samples.iter().map(|&(time, value)| ((counter.name.as_str(), time), value)))
        .collect();
    let mut points = Vec::new();
    for span in spans {
        let metrics = arguments.arguments(trace.source(span))?;
        points.extend(metrics.into_iter().map(|(key, value)| (key, trace.interval(span).start, value)));
    }
    points.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    let cells = |(key, time, value): (String, Ps, Json)| {
        let (name, labels) = match key.strip_suffix('}').and_then(|rest| rest.split_once('{')) {
            Some((name, labels)) => (name, Some(labels.to_owned())),
            None => (key.as_str(), None),
        };
        let [count, mean] = ["count", "mean"].map(|what| figures.get(&(&format!("{key} {what}"), time)).copied());
        [
            Value::Integer(view.rank.into()),
            Value::Text(name.to_owned().into()),
            Value::text(labels),
            Value::Time(view.since_start(time)),
            Value::real(mean.or(value.as_f64())),
            Value::text(value.as_str().filter(|_| count.is_none()).map(str::to_owned)),
            Value::integer(count.map(|count| count as i128)),
        ]
    };
    Ok(points.into_iter().map(cells).collect())
}
