//! How long the steps of a run take, and where its wall time goes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use steplens_model::{Step, WidePs};

use crate::activity::Activity;
use crate::view::View;
use crate::{Breakdown, Place};

/// The durations of the selected steps of one kind, over all ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct StepTimes {
    /// Absent if all steps are alike.
    pub kind: Option<String>,
    /// Of the rank that has most.
    pub count: usize,
    /// Whether any was guessed rather than marked.
    pub inferred: bool,
    pub median: WidePs,
    pub mean: WidePs,
    /// By nearest rank, so it is the duration of an actual step.
    pub p95: WidePs,
    /// The standard deviation over all of them.
    pub deviation: WidePs,
    pub min: WidePs,
    pub max: WidePs,
}

/// Where the wall time goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WallTime {
    /// Where it was measured.
    pub place: Place,
    /// Whether it covers the steps, rather than the span of each device's work or of the host's trace.
    pub is_of_steps: bool,
    /// The mean over devices, or over hosts.
    pub breakdown: Breakdown,
}

#[derive(Serialize, Deserialize)]
pub struct RankTimes {
    steps: Vec<Step>,
    wall_times: Vec<WallTime>,
}

pub fn rank_times(view: &View<'_>, activities: &[Activity]) -> RankTimes {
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
        steps: view.steps().map(|(_, step)| step.clone()).collect(),
        wall_times: Activity::principal(activities).into_iter().filter_map(wall_time).collect(),
    }
}

/// One for each kind of step, first the one that takes most time.
pub fn step_times(ranks: &[RankTimes]) -> Vec<StepTimes> {
    let mut totals: BTreeMap<Option<&str>, WidePs> = BTreeMap::new();
    for step in ranks.iter().flat_map(|rank| &rank.steps) {
        *totals.entry(step.kind.as_deref()).or_default() += WidePs::from(step.window.duration());
    }
    let mut kinds = Vec::from_iter(totals);
    kinds.sort_by_key(|&(_, total)| Reverse(total));
    kinds.into_iter().filter_map(|(kind, _)| of_kind(ranks, kind)).collect()
}

fn of_kind(ranks: &[RankTimes], kind: Option<&str>) -> Option<StepTimes> {
    let is_of_kind = |step: &&Step| step.kind.as_deref() == kind;
    let steps = || ranks.iter().flat_map(|rank| &rank.steps).filter(is_of_kind);
    let mut durations: Vec<WidePs> = steps().map(|step| step.window.duration().into()).collect();
    durations.sort_unstable();
    let (&min, &max, len) = (durations.first()?, durations.last()?, durations.len());
    let mean = durations.iter().sum::<WidePs>() / len as WidePs;
    let squares: f64 = durations.iter().map(|&duration| ((duration - mean) as f64).powi(2)).sum();
    Some(StepTimes {
        deviation: (squares / (len - 1).max(1) as f64).sqrt() as WidePs,
        kind: kind.map(str::to_owned),
        count: ranks.iter().map(|rank| rank.steps.iter().filter(is_of_kind).count()).max()?,
        inferred: steps().any(|step| step.inferred),
        median: (durations[(len - 1) / 2] + durations[len / 2]) / 2,
        mean,
        p95: durations[(len * 95).div_ceil(100) - 1],
        min,
        max,
    })
}

/// Only like is averaged with like: devices rather than hosts, and steps rather than spans, where there are any.
pub fn wall_time(ranks: &[RankTimes]) -> Option<WallTime> {
    let all = || ranks.iter().flat_map(|rank| &rank.wall_times);
    let basis = |time: &WallTime| (time.place == Place::Device, time.is_of_steps);
    let best = all().max_by_key(|time| basis(time))?;
    let alike: Vec<_> = all().filter(|time| basis(time) == basis(best)).map(|time| time.breakdown).collect();
    Some(WallTime { breakdown: Breakdown::mean(&alike)?, ..*best })
}
