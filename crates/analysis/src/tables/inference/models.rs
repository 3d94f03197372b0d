//! The throughput and the latencies of each model.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use steplens_model::WidePs;

use super::serving::{Batch, Request, Serving};
use super::{MODEL, NO_REQUESTS, PERCENTILES, at_percentile};
use crate::table::send;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "inference-models",
    about: "Each model of a server, over all ranks, by its number of requests",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: NO_REQUESTS,
    rows: |query, _, sink| {
        let Serving { requests, batches } = Serving::of_query(query)?;
        let mut models: BTreeMap<Option<&str>, (Vec<&Request>, Vec<&Batch>)> = BTreeMap::new();
        requests.iter().for_each(|request| models.entry(request.model.as_deref()).or_default().0.push(request));
        batches.iter().for_each(|batch| models.entry(batch.model.as_deref()).or_default().1.push(batch));
        let mut models = Vec::from_iter(models);
        models.sort_by_key(|(_, (requests, _))| Reverse(requests.len()));
        send(models.iter().map(|(model, (requests, batches))| cells(*model, requests, batches)), sink)
    },
};

const COLUMNS: [Column; 14] = [
    MODEL,
    Column::new("requests", Unit::Count, "Its requests"),
    Column::new("batches", Unit::Count, "Its batches"),
    Column::new("requests_per_s", Unit::Real, "Its requests over the time from the first one's start to the last end"),
    Column::new("mean_us", Unit::Time, "The mean latency of a request"),
    Column::new("p50_us", Unit::Time, "The least latency that half of its requests do not exceed"),
    Column::detail("p75_us", Unit::Time, "The same for 75%"),
    Column::new("p90_us", Unit::Time, "The same for 90%"),
    Column::new("p99_us", Unit::Time, "The same for 99%"),
    Column::detail("p999_us", Unit::Time, "The same for 99.9%"),
    Column::detail("p9999_us", Unit::Time, "The same for 99.99%"),
    Column::new("mean_batch_size", Unit::Real, "The mean examples of a batch, padding included"),
    Column::new("padding_fraction", Unit::Fraction, "The share of padding in the examples of all its batches"),
    Column::detail("mean_batch_us", Unit::Time, "The mean duration of a batch"),
];

fn cells<'a>(model: Option<&'a str>, requests: &[&Request], batches: &[&Batch]) -> [Value<'a>; COLUMNS.len()] {
    let mut latencies: Vec<WidePs> = requests.iter().map(|request| request.duration.into()).collect();
    latencies.sort_unstable();
    let [p50, p75, p90, p99, p999, p9999] =
        PERCENTILES.map(|percentile| Value::time(latencies.get(at_percentile(percentile, latencies.len())).copied()));
    let first_start = requests.iter().map(|request| request.start).min();
    let last_end = requests.iter().map(|request| request.start + WidePs::from(request.duration)).max();
    let sizes: Vec<f64> = batches.iter().filter_map(|batch| Some(batch.size? as f64)).collect();
    let padded = batches.iter().filter_map(|batch| batch.padding.zip(batch.size));
    let (padding, size) = padded
        .fold((0, 0), |sums, (padding, size)| (sums.0 + i128::from(padding.min(size)), sums.1 + i128::from(size)));
    let batch_time: WidePs = batches.iter().map(|batch| WidePs::from(batch.duration)).sum();
    [
        Value::text(model),
        Value::Integer(requests.len() as i128),
        Value::Integer(batches.len() as i128),
        Value::rate(Some(requests.len() as u64), last_end.zip(first_start).map(|(end, start)| end - start)),
        Value::time(latencies.iter().sum::<WidePs>().checked_div(requests.len() as WidePs)),
        p50,
        p75,
        p90,
        p99,
        p999,
        p9999,
        Value::real(Some(sizes.iter().sum::<f64>() / sizes.len() as f64)),
        Value::fraction(Some(padding), size),
        Value::time(batch_time.checked_div(batches.len() as WidePs)),
    ]
}
