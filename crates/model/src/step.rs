//! Steps, and finding the one that a span belongs to.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::{Interval, Ps, Track, partition_near};

/// A step's position in [`Trace::steps`](crate::Trace::steps).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepId(NonZeroU32);

impl StepId {
    /// The step at `position`, from 0.
    pub fn new(position: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(position as u32))
    }

    /// Its position, from 0.
    #[inline]
    pub fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// One iteration of the job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The producer's name for it, such as `ProfilerStep#12` or `train 3`.
    pub name: String,
    /// What sets it apart from other steps, such as `decode` or `eval`. Only steps of one kind are compared.
    pub kind: Option<String>,
    /// The wall time that it accounts for: until its marker and the work that it launched have both ended, from
    /// its start or, if the device was still busy with the step before, from the end of that.
    pub window: Interval,
    /// Its marker on the host, or the time that the host is thought to have spent on it.
    pub host: Option<Interval>,
    /// First start to last end of the work that it launched, on the device where that is longest.
    pub device_duration: Option<Ps>,
    /// Whether its work was recorded. If not, `window` is just its marker, and what ran then says nothing of it.
    pub is_whole: bool,
    /// Whether it was guessed rather than marked.
    pub inferred: bool,
}

/// Finds the step of a span: the one that caused it if links tell, else the one under way when it began.
#[derive(Clone, Debug)]
pub struct StepIndex {
    /// The host can run steps ahead of the device, so each has its own timetable.
    host: Vec<(Interval, StepId)>,
    device: Vec<(Interval, StepId)>,
}

impl StepIndex {
    /// An index over `steps`.
    pub fn new(steps: &[Step]) -> Self {
        let timetable = |interval: fn(&Step) -> Interval| {
            let mut entries: Vec<_> = steps.iter().enumerate().map(|(i, s)| (interval(s), StepId::new(i))).collect();
            entries.sort_unstable();
            entries
        };
        Self { host: timetable(|step| step.host.unwrap_or(step.window)), device: timetable(|step| step.window) }
    }

    /// The step of the span at `index` on `track`.
    pub fn step_of(&self, track: &Track, index: usize) -> Option<StepId> {
        self.find(track, index, |timetable, start| timetable.partition_point(|(step, _)| step.start <= start))
    }

    /// The same for one of many spans in order. `near` is where the last search ended.
    #[inline]
    pub fn step_near(&self, track: &Track, index: usize, near: &mut usize) -> Option<StepId> {
        self.find(track, index, |timetable, start| {
            *near = partition_near(timetable, *near, |(step, _)| step.start <= start);
            *near
        })
    }

    /// `begun` counts the steps of a timetable that have begun at a time.
    #[inline]
    fn find(
        &self,
        track: &Track,
        index: usize,
        begun: impl FnOnce(&[(Interval, StepId)], Ps) -> usize,
    ) -> Option<StepId> {
        track.linked_step(index).or_else(|| {
            let start = track.spans.mark[index].has_start().then(|| track.spans.start[index])?;
            let timetable = if track.device.is_some() { &self.device } else { &self.host };
            let last = timetable[..begun(timetable, start)].last();
            last.filter(|(interval, _)| interval.contains(start)).map(|&(_, step)| step)
        })
    }
}
