//! The first screen: what ran, how long a step takes, where that time goes, and the top of each table.

use indexmap::IndexSet;
use steplens_model::{Framework, Ps, WidePs};

use crate::activity::Activity;
use crate::query::View;
use crate::tables::{devices, hlo_ops, kernels, ops, steps};
use crate::{Breakdown, Error, Messages, Place, Query, Table, Value};

/// The summary of a run.
#[derive(Debug)]
pub struct Report {
    /// The run's name.
    pub run: String,
    /// The software that it is of.
    pub framework: Option<Framework>,
    /// The selected ranks.
    pub ranks: Vec<u32>,
    /// The number of ranks in the job.
    pub world_size: Option<u32>,
    /// The number of devices with work.
    pub devices: usize,
    /// Their distinct products, or families where the product is not recorded.
    pub device_models: Vec<String>,
    /// When it began, since 1970.
    pub start: Option<WidePs>,
    /// First start to last end.
    pub duration: WidePs,
    /// Events as stored.
    pub records: u64,
    /// Absent without steps.
    pub steps: Option<StepTimes>,
    /// Absent if no op ran anywhere.
    pub wall_time: Option<WallTime>,
    /// The tops of `devices`, `kernels`, `hlo-ops` and `ops`, in that order.
    pub sections: Vec<Section>,
    /// Warnings and notes.
    pub messages: Messages,
}

/// The durations of the selected steps of all ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct StepTimes {
    /// Of the rank that has most.
    pub count: usize,
    /// Whether any was guessed rather than marked.
    pub inferred: bool,
    pub median: WidePs,
    pub mean: WidePs,
    /// By nearest rank, so it is the duration of an actual step.
    pub p95: WidePs,
    pub min: WidePs,
    pub max: WidePs,
}

/// Where the wall time goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WallTime {
    /// Where it was measured.
    pub place: Place,
    /// Whether it covers the steps, rather than the span of each device's work or of the host's trace.
    pub is_of_steps: bool,
    /// The mean over devices, or over hosts.
    pub breakdown: Breakdown,
}

/// The first rows of a table.
#[derive(Debug)]
pub struct Section {
    /// The table.
    pub table: &'static Table,
    /// Its first rows.
    pub rows: Vec<Vec<Value<'static>>>,
    /// How many it has in all.
    pub total_rows: usize,
}

struct RankTimes {
    steps: Vec<(Ps, bool)>,
    wall_times: Vec<WallTime>,
}

impl Report {
    /// The rows of each table that fit on a first screen.
    pub const USUAL_TOP: usize = 8;

    /// The report on `query`, with `top` rows of each table.
    pub fn new(query: &Query<'_>, top: usize) -> Result<Self, Error> {
        let summaries = query.summarize(|view| {
            let of_time = || {
                let activities = Activity::of_rank(view);
                rayon::join(|| rank_times(view, &activities), || devices::rows(view, &activities))
            };
            let of_names =
                || rayon::join(|| ops::summarize(view, false), || (kernels::summarize(view), hlo_ops::summarize(view)));
            rayon::join(of_time, of_names)
        })?;
        #[allow(clippy::type_complexity)]
        let ((times, devices), (ops, (kernels, hlo_ops))): ((Vec<_>, Vec<_>), (Vec<_>, (Vec<_>, Vec<_>))) =
            summaries.into_iter().unzip();
        let devices: Vec<devices::Row> = devices.into_iter().flatten().collect();
        let models = devices.iter().map(|row| row.device.model.as_deref().unwrap_or(row.device.kind.name()).to_owned());

        let (steps, wall_time) = (step_times(&times), wall_time(&times));
        let mut messages = Messages::of(query);
        let framework = query.files().find_map(|file| file.info.framework);
        if framework.is_some() && query.files().all(|file| file.info.ranks.iter().all(|rank| rank.steps == 0)) {
            messages.notes.push(steps::NO_STEPS.to_owned());
        }
        Ok(Self {
            run: query.run.name.clone(),
            framework,
            ranks: query.run.ranks().into_iter().filter(|&rank| query.has_rank(rank)).collect(),
            world_size: query.files().find_map(|file| file.info.world_size),
            devices: devices.len(),
            device_models: models.collect::<IndexSet<_>>().into_iter().collect(),
            start: query.run.start_since_epoch(),
            duration: query.duration(),
            records: query.files().map(|file| file.info.records).sum(),
            steps,
            wall_time,
            sections: vec![
                section(&devices::TABLE, devices.iter().map(devices::Row::cells), top),
                section(&kernels::TABLE, kernels::merge(kernels).iter().map(kernels::Row::cells), top),
                section(&hlo_ops::TABLE, hlo_ops::merge(hlo_ops).iter().map(hlo_ops::Row::cells), top),
                section(&ops::TABLE, ops::merge(ops).iter().map(ops::Row::cells), top),
            ],
            messages,
        })
    }
}

fn section<'a, const N: usize>(
    table: &'static Table,
    rows: impl ExactSizeIterator<Item = [Value<'a>; N]>,
    top: usize,
) -> Section {
    Section {
        table,
        total_rows: rows.len(),
        rows: rows.take(top).map(|row| row.map(Value::into_owned).to_vec()).collect(),
    }
}

fn rank_times(view: &View<'_>, activities: &[Activity]) -> RankTimes {
    let step_time = view.step_time();
    let is_of_steps = step_time.hull().is_some();
    let wall_time = |activity: &Activity| {
        let place = activity.place();
        let time = match place {
            _ if is_of_steps => step_time.clone(),
            Place::Device => view.selected(activity.extent()?),
            Place::Host => view.selected(view.trace.extent?),
        };
        let breakdown = activity.breakdown(time.intervals().iter().copied());
        (breakdown.wall > 0).then_some(WallTime { place, is_of_steps, breakdown })
    };
    RankTimes {
        steps: view.steps().map(|(_, step)| (step.window.duration(), step.inferred)).collect(),
        wall_times: Activity::principal(activities).into_iter().filter_map(wall_time).collect(),
    }
}

fn step_times(ranks: &[RankTimes]) -> Option<StepTimes> {
    let steps = || ranks.iter().flat_map(|rank| &rank.steps);
    let mut durations: Vec<WidePs> = steps().map(|&(duration, _)| duration.into()).collect();
    durations.sort_unstable();
    let (&min, &max, len) = (durations.first()?, durations.last()?, durations.len());
    Some(StepTimes {
        count: ranks.iter().map(|rank| rank.steps.len()).max()?,
        inferred: steps().any(|&(_, inferred)| inferred),
        median: (durations[(len - 1) / 2] + durations[len / 2]) / 2,
        mean: durations.iter().sum::<WidePs>() / len as WidePs,
        p95: durations[(len * 95).div_ceil(100) - 1],
        min,
        max,
    })
}

/// Only like is averaged with like: devices rather than hosts, and steps rather than spans, where there are any.
fn wall_time(ranks: &[RankTimes]) -> Option<WallTime> {
    let all = || ranks.iter().flat_map(|rank| &rank.wall_times);
    let basis = |time: &WallTime| (time.place == Place::Device, time.is_of_steps);
    let best = all().max_by_key(|time| basis(time))?;
    let alike: Vec<_> = all().filter(|time| basis(time) == basis(best)).map(|time| time.breakdown).collect();
    Some(WallTime { breakdown: Breakdown::mean(&alike)?, ..*best })
}
