//! What input costs each step.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{DeviceKind, Interval, Ps, Step, WidePs};

use crate::input::stalls::{Core, Spent, Stalls};
use crate::intervals::covered;
use crate::merge::{Merge, sum};
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "input-steps",
    about: "The time that each step of each rank loses to input",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "it takes step markers, and a wait for tf.data, Grain, a `DataLoader` or infeed, or a copy to a GPU",
    rows: |query, _, sink| send(query.summarize(rows)?.iter().flatten().map(Row::cells), sink),
};

pub const WAIT: Column = Column::new(
    "wait_us",
    Unit::Time,
    "Time in which the device does nothing while a training thread waits for input, or is in an infeed op",
);
pub const TO_DEVICE: Column =
    Column::new("to_device_us", Unit::Time, "Time in which a GPU does nothing but receive copies from the host");
pub const HOST_WAIT: Column =
    Column::new("host_wait_us", Unit::Time, "Time in which a training thread waits for input, busy device or not");

const COLUMNS: [Column; 8] = [
    RANK,
    Column::new("step", Unit::Number, "Its position among the rank's steps, from 0"),
    Column::detail("start_us", Unit::Time, "Its start, or that of a wait for input between it and the step before"),
    Column::new("duration_us", Unit::Time, "From then to its end"),
    WAIT,
    TO_DEVICE,
    Column::new("input_fraction", Unit::Fraction, "The share of those two in its duration"),
    HOST_WAIT,
];

/// What some steps lose. A time is none where the trace cannot show it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Share {
    pub steps: u64,
    pub wall: WidePs,
    pub wait: Option<WidePs>,
    pub to_device: Option<WidePs>,
    pub host_wait: Option<WidePs>,
}

impl Share {
    /// The part of the wall time that is lost.
    pub fn fraction(&self) -> Option<f64> {
        let lost = self.wait? + self.to_device.unwrap_or(0);
        (self.wall > 0).then(|| lost as f64 / self.wall as f64)
    }
}

impl Merge for Share {
    fn merge(&mut self, other: Self) {
        *self = Self {
            steps: self.steps + other.steps,
            wall: self.wall + other.wall,
            wait: sum(self.wait, other.wait),
            to_device: sum(self.to_device, other.to_device),
            host_wait: sum(self.host_wait, other.host_wait),
        };
    }
}

#[derive(Serialize, Deserialize)]
struct Row {
    rank: u32,
    position: usize,
    start: WidePs,
    duration: Ps,
    share: Share,
}

/// The sum over a rank's selected steps.
pub fn share(view: &View<'_>) -> Share {
    let mut all = Share::default();
    rows(view).into_iter().for_each(|row| all.merge(row.share));
    all
}

fn rows(view: &View<'_>) -> Vec<Row> {
    if view.trace.steps.is_empty() {
        return Vec::new();
    }
    let stalls = Stalls::of(view);
    let mut cores: Vec<&Core> = stalls.cores.iter().filter(|core| core.kind != Some(DeviceKind::SparseCore)).collect();
    let works = |core: &&Core| {
        let all = core.activity.breakdown(core.activity.extent());
        all.compute + all.comm > 0
    };
    // A device that only receives a few copies is no part of the step.
    if cores.len() > 1 && cores.iter().any(works) {
        cores.retain(works);
    }
    let host_waits = stalls.waits.hull().is_some();
    let shows_waits = host_waits || cores.iter().any(|core| core.infeed.hull().is_some());
    if !shows_waits {
        if cores.iter().all(|core| core.to_device.hull().is_none()) {
            return Vec::new();
        }
        view.remarks.note("no wait for a known loader was recorded, so the share of input is unknown");
    }

    let row = |(position, step): (usize, &Step)| {
        let before = position.checked_sub(1).map(|before| view.trace.steps[before].window.end);
        let window = Interval { start: fetch_start(&stalls, before, step.window.start), ..step.window };
        let known = cores.iter().filter(|core| step.is_whole && core.activity.is_known(window));
        let spent: Vec<_> = known.map(|core| stalls.spent(core, window)).collect();
        let mean =
            |part: fn(&Spent) -> WidePs| spent.iter().map(part).sum::<WidePs>().checked_div(spent.len() as WidePs);
        let share = Share {
            steps: 1,
            wall: window.duration().into(),
            wait: mean(|spent| spent.input + spent.infeed).filter(|_| shows_waits),
            to_device: mean(|spent| spent.to_device).filter(|_| cores[0].kind == Some(DeviceKind::Gpu)),
            host_wait: host_waits.then(|| covered(stalls.waits.within(window)).into()),
        };
        let share = if spent.is_empty() { Share::default() } else { share };
        Row { rank: view.rank, position, start: view.since_start(window.start), duration: window.duration(), share }
    };
    view.steps().collect::<Vec<_>>().into_par_iter().map(row).collect()
}

/// A loop often takes its batch before it opens the step's marker. Before the first step, only the last wait is that.
fn fetch_start(stalls: &Stalls, end_of_last_step: Option<Ps>, start: Ps) -> Ps {
    let gap = Interval { start: end_of_last_step.unwrap_or(Ps::MIN).min(start), end: start };
    let mut waits = stalls.waits.within(gap);
    if end_of_last_step.is_some() { waits.next() } else { waits.next_back() }.map_or(start, |wait| wait.start)
}

impl Row {
    fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        [
            Value::Integer(self.rank.into()),
            Value::Integer(self.position as i128),
            Value::Time(self.start),
            Value::Time(self.duration.into()),
            Value::time(self.share.wait),
            Value::time(self.share.to_device),
            Value::real(self.share.fraction()),
            Value::time(self.share.host_wait),
        ]
    }
}
