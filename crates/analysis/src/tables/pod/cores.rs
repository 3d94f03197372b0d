//! Where the time of each step goes on each core.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{DeviceKind, Interval, Ps, WidePs};

use super::topology::Location;
use crate::input::stalls::{Core, Spent, Stalls};
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "cores",
    about: "Each step on each GPU, TPU core, or host without either; without steps, each one's whole span",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no work of a device and no op of a host was recorded",
    rows: |query, _, sink| {
        let ranks = query.summarize(Rank::of)?;
        let first = ranks.iter().map(|rank| &rank.steps[..]).find(|steps| !steps.is_empty()).unwrap_or_default();
        send(ranks.iter().flat_map(|rank| rank.rows.iter().map(move |row| rank.cells(row, first))), sink)
    },
};

const COLUMNS: [Column; 20] = [
    RANK,
    Column::detail("host", Unit::Text, "The machine"),
    Column::new("device", Unit::Text, "The core's name within the rank, or `host`"),
    Column::detail("chip", Unit::Number, "A TPU chip's number in its slice"),
    Column::detail("coordinates", Unit::Text, "The chip's number on its host and the core's on its chip, as `1,0`"),
    Column::new("step", Unit::Number, "Its position among the rank's steps, from 0"),
    Column::detail("start_us", Unit::Time, "Its start, after the start of the run"),
    Column::new("duration_us", Unit::Time, "The rank's step, as in `steps`. The next seven add up to it"),
    Column::new("compute_us", Unit::Time, "Time with any computation running"),
    Column::new("comm_us", Unit::Time, "Time with communication and no computation"),
    Column::new("infeed_us", Unit::Time, "Time in infeed ops, which wait for data from the host"),
    Column::new("outfeed_us", Unit::Time, "Time in outfeed ops"),
    Column::new("copy_us", Unit::Time, "Time with another copy or a fill and nothing else"),
    Column::new("input_us", Unit::Time, "Time with nothing to do while a training thread waits for input"),
    Column::new("idle_us", Unit::Time, "The rest"),
    Column::detail(
        "sparse_core_us",
        Unit::Time,
        "The mean busy time of a TensorCore's SparseCores, which have rows too",
    ),
    Column::new("bottleneck", Unit::Text, "The largest of the seven"),
    Column::detail("core", Unit::Number, "A TPU core's number in its slice"),
    Column::detail("active_us", Unit::Time, "From this core's first work in the step to its last"),
    Column::detail(
        "aligned_step",
        Unit::Number,
        "The step of the first rank that is under way in the middle of this one. Hosts may begin at different steps",
    ),
];

const PARTS: [&str; 7] = ["compute", "communication", "infeed", "outfeed", "copy", "input", "idle"];

#[derive(Serialize, Deserialize)]
struct Rank {
    number: u32,
    host: Option<String>,
    cores: Vec<(String, Option<Location>)>,
    /// The position, start and end of each selected step.
    steps: Vec<(usize, WidePs, WidePs)>,
    rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    core: usize,
    step: Option<usize>,
    start: WidePs,
    duration: Ps,
    spent: Option<Spent>,
    sparse_cores: Option<WidePs>,
    active: Option<Ps>,
}

impl Rank {
    fn of(view: &View<'_>) -> Self {
        let (trace, stalls) = (view.trace, Stalls::of(view));
        let place = |core: &Core| match core.activity.device {
            Some(device) => (trace.devices[device].name.clone(), Location::of(trace, device)),
            None => ("host".to_owned(), None),
        };
        let cores: Vec<_> = stalls.cores.iter().map(place).collect();
        let sparse_cores_of = |(name, _): &(String, _)| {
            let belongs = |other: &str| other.strip_prefix(name).is_some_and(|rest| rest.starts_with(' '));
            let sparse = stalls.cores.iter().zip(&cores).filter(|(core, _)| core.kind == Some(DeviceKind::SparseCore));
            sparse.filter(|(_, (other, _))| belongs(other)).map(|(core, _)| core).collect::<Vec<_>>()
        };
        let sparse_cores: Vec<_> = cores.iter().map(sparse_cores_of).collect();

        let mut wanted: Vec<(usize, Option<usize>, Interval)> = Vec::new();
        for (position, step) in view.steps() {
            wanted.extend((0..cores.len()).map(|core| (core, Some(position), step.window)));
        }
        for (position, core) in stalls.cores.iter().enumerate().filter(|_| trace.steps.is_empty()) {
            let span = core.activity.extent().and_then(|extent| view.selected(extent).hull());
            wanted.extend(span.map(|span| (position, None, span)));
        }
        let row = |(position, step, window): (usize, Option<usize>, Interval)| {
            let (core, sparse) = (&stalls.cores[position], &sparse_cores[position]);
            let is_known = step.is_none_or(|step| trace.steps[step].is_whole && core.activity.is_known(window));
            let busy: WidePs = sparse.iter().map(|core| core.activity.breakdown([window]).busy()).sum();
            Row {
                core: position,
                step,
                start: view.since_start(window.start),
                duration: window.duration(),
                spent: is_known.then(|| stalls.spent(core, window)),
                sparse_cores: busy.checked_div(sparse.len() as WidePs).filter(|_| is_known),
                active: core.activity.extent_within(&[window].into_iter().collect()).map(Interval::duration),
            }
        };
        let times = |window: Interval| (view.since_start(window.start), view.since_start(window.end));
        let steps = view.steps().map(|(position, step)| (position, times(step.window)));
        Self {
            number: view.rank,
            host: view.file.host.clone(),
            steps: steps.map(|(position, (start, end))| (position, start, end)).collect(),
            rows: wanted.into_par_iter().map(row).collect(),
            cores,
        }
    }

    fn cells(&self, row: &Row, first_steps: &[(usize, WidePs, WidePs)]) -> [Value<'_>; COLUMNS.len()] {
        let (name, location) = &self.cores[row.core];
        let location = location.as_ref();
        let parts = row.spent.map(|s| [s.compute, s.comm, s.infeed, s.outfeed, s.copy, s.input, s.idle]);
        let largest = parts.and_then(|parts| (0..PARTS.len()).min_by_key(|&part| Reverse(parts[part])));
        let [compute, comm, infeed, outfeed, copy, input, idle] =
            std::array::from_fn(|part| Value::time(parts.map(|parts| parts[part])));
        let middle = row.start + WidePs::from(row.duration / 2);
        let begun = &first_steps[..first_steps.partition_point(|&(_, start, _)| start <= middle)];
        let aligned = begun.last().filter(|&&(.., end)| row.step.is_some() && middle <= end);
        [
            Value::Integer(self.number.into()),
            Value::text(location.and_then(|at| at.host.as_deref()).or(self.host.as_deref())),
            Value::Text(name.into()),
            Value::integer(location.map(|at| at.chip)),
            Value::text(location.map(|at| format!("{},{}", at.chip_on_host, at.core_on_chip))),
            Value::integer(row.step.map(|step| step as u64)),
            Value::Time(row.start),
            Value::Time(row.duration.into()),
            compute,
            comm,
            infeed,
            outfeed,
            copy,
            input,
            idle,
            Value::time(row.sparse_cores),
            Value::text(largest.map(|part| PARTS[part])),
            Value::integer(location.map(|at| at.core)),
            Value::time(row.active),
            Value::integer(aligned.map(|&(step, ..)| step as u64)),
        ]
    }
}
