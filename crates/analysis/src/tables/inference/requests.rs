//! Each request, with the parts of its latency.

use super::serving::{Request, Serving};
use super::{MODEL, NO_REQUESTS, PERCENTILES, at_percentile};
use crate::table::send;
use crate::tables::RANK;
use crate::{Column, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "inference-requests",
    about: "Each request to a server, by model and latency, slowest first",
    columns: &COLUMNS,
    settings: &[ONLY_PERCENTILES],
    needs_arguments: true,
    when_empty: NO_REQUESTS,
    rows: |query, options, sink| {
        let mut requests = Serving::of_query(query)?.requests;
        requests.sort_by(|a, b| (&a.model, a.duration).cmp(&(&b.model, b.duration)));
        let rows = requests.chunk_by(|a, b| a.model == b.model).flat_map(|of_model| {
            let count = of_model.len();
            let marks = PERCENTILES.map(|percentile| at_percentile(percentile, count));
            let kept = (0..count).rev().filter(move |at| !options.is_on(ONLY_PERCENTILES) || marks.contains(at));
            kept.map(move |at| cells(&of_model[at], 100.0 * (at + 1) as f64 / count as f64))
        });
        send(rows, sink)
    },
};

const ONLY_PERCENTILES: Setting = Setting::new(
    "percentiles",
    Takes::Flag,
    "Only the requests whose latencies are the percentiles of `inference-models`",
);

const COLUMNS: [Column; 17] = [
    RANK,
    MODEL,
    Column::new("request", Unit::Number, "Its position among the rank's requests, from 0"),
    Column::new("percentile", Unit::Real, "The percentage of the model's requests that are it or come after it here"),
    Column::detail("start_us", Unit::Time, "Its start, after the start of the run"),
    Column::new("duration_us", Unit::Time, "Its latency. The next eight add up to it"),
    Column::new("preprocessing_us", Unit::Time, "Time before the device's runtime is first called"),
    Column::new("batching_us", Unit::Time, "From being queued until its first batch begins to join its inputs"),
    Column::new("runtime_us", Unit::Time, "From the call of a TPU's runtime to its launch; on a GPU, time in launches"),
    Column::new("to_device_us", Unit::Time, "Time in copies to the device"),
    Column::new("device_us", Unit::Time, "Time in which the device computes for it; without a device, the model's ops"),
    Column::new("from_device_us", Unit::Time, "Time in copies from the device"),
    Column::new("postprocessing_us", Unit::Time, "Time after the device is done"),
    Column::new("idle_us", Unit::Time, "The rest, such as the wait for a device that is busy with others"),
    Column::detail("batches", Unit::Count, "The batches that it is part of"),
    Column::detail("batch_numbers", Unit::Text, "Their numbers in `inference-batches`, with spaces between"),
    Column::detail("size", Unit::Count, "The examples that it queued for a batch"),
];

fn cells(request: &Request, percentile: f64) -> [Value<'_>; COLUMNS.len()] {
    let [preprocessing, batching, runtime, to_device, device, from_device, postprocessing, idle] =
        request.phases.map(|time| Value::Time(time.into()));
    let batches: Vec<_> = request.batches.iter().map(usize::to_string).collect();
    [
        Value::Integer(request.rank.into()),
        Value::text(request.model.as_deref()),
        Value::Integer(request.number as i128),
        Value::Real(percentile),
        Value::Time(request.start),
        Value::Time(request.duration.into()),
        preprocessing,
        batching,
        runtime,
        to_device,
        device,
        from_device,
        postprocessing,
        idle,
        Value::Integer(batches.len() as i128),
        Value::text((!batches.is_empty()).then(|| batches.join(" "))),
        Value::integer(request.size),
    ]
}
