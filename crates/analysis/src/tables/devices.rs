//! How busy each device was, and with what.

use serde::{Deserialize, Serialize};
use steplens_model::{Device, WidePs};

use super::{COMM, COMM_EXPOSED, COMM_OVERLAPPED, COMPUTE, COPY, COPY_EXPOSED, IDLE, RANK, time_spent};
use crate::activity::Activity;
use crate::table::send;
use crate::view::View;
use crate::{Breakdown, Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "devices",
    about: "Each device with work on it: how busy it was, and with what",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no work on a GPU or a TPU was recorded; in PyTorch, add `ProfilerActivity.CUDA` to the activities",
    rows: |query, _, sink| {
        let rows = query.summarize(|view| rows(view, &Activity::of_rank(view)))?;
        send(rows.iter().flatten().map(Row::cells), sink)
    },
};

const COLUMNS: [Column; 14] = [
    RANK,
    Column::new("device", Unit::Text, "Its name within the rank"),
    Column::detail("model", Unit::Text, "The product"),
    Column::detail("start_us", Unit::Time, "Its first work, after the start of the run"),
    Column::new("span_us", Unit::Time, "First start to last end of its work"),
    Column::detail("busy_us", Unit::Time, "The union of its kernels, copies and fills; on a TPU, of its `XLA Ops`"),
    Column::new("busy_fraction", Unit::Fraction, "`busy_us` over `span_us`"),
    COMPUTE,
    COMM_EXPOSED,
    COPY_EXPOSED,
    IDLE,
    COMM,
    COMM_OVERLAPPED,
    COPY,
];

#[derive(Serialize, Deserialize)]
pub struct Row {
    rank: u32,
    pub device: Device,
    start: WidePs,
    breakdown: Breakdown,
}

pub fn rows(view: &View<'_>, activities: &[Activity]) -> Vec<Row> {
    let row = |activity: &Activity| {
        let device = view.trace.devices[activity.device?].clone();
        let whole = activity.extent()?;
        let span = if whole.duration() == 0 {
            view.selected(whole).hull()?
        } else {
            activity.extent_within(&view.selected(whole))?
        };
        let breakdown = activity.breakdown(view.selected(span).intervals().iter().copied());
        Some(Row { rank: view.rank, device, start: view.since_start(span.start), breakdown })
    };
    let mut rows: Vec<_> = activities.iter().filter_map(row).collect();
    if view.trace.graph.is_some() && view.trace.steps.len() > 1 && !rows.is_empty() {
        view.remarks
            .note("a device's idle time includes that between the steps, which a profile context does not record");
    }
    // Shorter names first, so that `GPU 10` follows `GPU 9`.
    rows.sort_by_cached_key(|row| (row.device.kind, row.device.name.len(), row.device.name.clone()));
    rows
}

impl Row {
    pub fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let [compute, comm_exposed, copy_exposed, idle, comm, comm_overlapped, copy] = time_spent(Some(self.breakdown));
        [
            Value::Integer(self.rank.into()),
            Value::Text(self.device.name.as_str().into()),
            Value::text(self.device.model.as_deref()),
            Value::Time(self.start),
            Value::Time(self.breakdown.wall),
            Value::Time(self.breakdown.busy()),
            Value::fraction(Some(self.breakdown.busy()), self.breakdown.wall),
            compute,
            comm_exposed,
            copy_exposed,
            idle,
            comm,
            comm_overlapped,
            copy,
        ]
    }
}
