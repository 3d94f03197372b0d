//! A run as one question sees it, rank by rank.

use std::io;
use std::ops::ControlFlow;

use rayon::prelude::*;
use steplens_model::words::readable_time;
use steplens_model::{
    FileInfo, Interval, Label, LabelId, Mark, Ps, Run, RunFile, SpanRef, Step, StepIndex, TIME_LIMIT, Trace, Track,
    WidePs,
};
use thiserror::Error;

use crate::intervals::IntervalSet;
use crate::messages::Remarks;
use crate::{NumberSet, Rules, Selection};

/// Why a question has no answer.
#[derive(Debug, Error)]
pub enum Error {
    /// It asks for something that is not there.
    #[error("{0}")]
    Request(String),
    /// An input could not be read again.
    #[error("{0}")]
    Input(io::Error),
    /// The rows could not be taken.
    #[error("{0}")]
    Output(io::Error),
}

/// A run, the part of it that is asked about, and the rules to judge it by.
#[derive(Debug)]
pub struct Query<'a> {
    /// The whole run.
    pub run: &'a Run,
    /// The part that is asked about.
    pub selection: &'a Selection,
    pub(crate) rules: &'a Rules,
    pub(crate) remarks: Remarks,
    start: WidePs,
}

impl<'a> Query<'a> {
    /// Fails if `selection` names only ranks, steps or times that the run does not have.
    pub fn new(run: &'a Run, selection: &'a Selection, rules: &'a Rules) -> Result<Self, Error> {
        let query = Self { run, selection, rules, remarks: Remarks::default(), start: run.start().unwrap_or(0) };
        let refuse = |message: String| Err(Error::Request(format!("{}: {message}", run.name)));
        if let Some(ranks) = selection.ranks.as_ref().filter(|_| !run.ranks().iter().any(|&it| query.has_rank(it))) {
            return refuse(format!("no rank {ranks}; there are {}", NumberSet::of(&run.ranks())));
        }
        let most_steps =
            query.files().flat_map(|file| &file.info.ranks).map(|rank| rank.steps as u32).max().unwrap_or(0);
        if let Some(steps) = selection.steps.as_ref().filter(|steps| !(0..most_steps).any(|step| steps.contains(step)))
        {
            return refuse(match most_steps {
                0 => {
                    "no steps to choose from, since the trace has no step markers and nothing in it repeats".to_owned()
                }
                _ => format!("no step {steps}; they go by position, from 0 to {}", most_steps - 1),
            });
        }
        match (selection.from, selection.to) {
            (Some(from), Some(to)) if from >= to => refuse("the time range ends before it begins".to_owned()),
            (Some(from), _) if from > query.duration() => {
                refuse(format!("the run lasts only {}", readable_time(query.duration())))
            }
            _ => Ok(query),
        }
    }

    /// The same question, with none of what analyses have had to say of it so far.
    pub fn afresh(&self) -> Self {
        Self { remarks: Remarks::default(), ..*self }
    }

    /// First start to last end over all ranks.
    pub fn duration(&self) -> WidePs {
        self.run.files.iter().filter_map(|file| file.info.time()).map(|time| time.end - self.start).max().unwrap_or(0)
    }

    /// A time on the files' clock as tables give it.
    pub(crate) fn since_start(&self, time: WidePs) -> WidePs {
        time - self.start
    }

    pub(crate) fn has_rank(&self, rank: u32) -> bool {
        self.selection.ranks.as_ref().is_none_or(|ranks| ranks.contains(rank))
    }

    /// The files with a selected rank, and the recordings whose ranks have moved into those.
    pub(crate) fn files(&self) -> impl Iterator<Item = &'a RunFile> {
        let has_moved = |file: &RunFile| file.ranks.len() < file.info.ranks.len();
        self.run.files.iter().filter(move |file| has_moved(file) || file.ranks.iter().any(|&rank| self.has_rank(rank)))
    }

    /// Reduces each selected rank to a summary, in parallel. The summaries are in rank order.
    pub(crate) fn summarize<T: Send>(&self, summarize: impl Fn(&View<'_>) -> T + Sync) -> Result<Vec<T>, Error> {
        let of_file = |file: &&RunFile| {
            let traces = file.contents.traces().map_err(Error::Input)?;
            Ok(self.views(file, &traces).map(|view| (view.rank, summarize(&view))).collect::<Vec<_>>())
        };
        let mut summaries = Vec::new();
        // In batches, or a thread that waits within one file would load the next, and all would be in memory at once.
        for batch in self.files().collect::<Vec<_>>().chunks(2 * rayon::current_num_threads()) {
            summaries.extend(batch.par_iter().map(of_file).collect::<Result<Vec<_>, Error>>()?.into_iter().flatten());
        }
        summaries.sort_by_key(|&(rank, _)| rank);
        Ok(summaries.into_iter().map(|(_, summary)| summary).collect())
    }

    /// The same for a summary that reads the rank's file again.
    pub(crate) fn try_summarize<T: Send>(
        &self,
        summarize: impl Fn(&View<'_>) -> io::Result<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        let named = |view: &View<'_>| {
            summarize(view).map_err(|error| io::Error::other(format!("{}: {error}", view.file.path.display())))
        };
        self.summarize(named)?.into_iter().collect::<io::Result<_>>().map_err(Error::Input)
    }

    /// Visits the selected ranks one at a time, until `visit` has had enough.
    pub(crate) fn visit(
        &self,
        mut visit: impl FnMut(&View<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        for file in self.files() {
            let traces = file.contents.traces().map_err(Error::Input)?;
            for view in self.views(file, &traces) {
                if visit(&view)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    pub(crate) fn views<'t>(&'t self, file: &'t RunFile, traces: &'t [Trace]) -> impl Iterator<Item = View<'t>> {
        let selected = traces.iter().zip(&file.ranks).filter(|&(_, &rank)| self.has_rank(rank));
        selected.map(|(trace, &rank)| {
            let (offset, Selection { steps, from, to, .. }) = (self.since_start(trace.origin), self.selection);
            let local = |time: WidePs| (time - offset).clamp((-TIME_LIMIT).into(), (2 * TIME_LIMIT).into()) as Ps;
            let range = Interval { start: from.map_or(-TIME_LIMIT, local), end: to.map_or(2 * TIME_LIMIT, local) };
            View {
                trace,
                rank,
                is_chosen_by_rank: self.selection.ranks.is_some(),
                file: &file.info,
                rules: self.rules,
                remarks: &self.remarks,
                offset,
                range: (from.is_some() || to.is_some()).then_some(range),
                chosen_steps: steps
                    .as_ref()
                    .map(|steps| (0..trace.steps.len()).map(|step| steps.contains(step as u32)).collect()),
                step_index: StepIndex::new(&trace.steps),
            }
        })
    }
}

/// One rank under a selection. A choice of steps keeps or drops spans whole; a time range clips them.
pub(crate) struct View<'a> {
    pub trace: &'a Trace,
    pub rank: u32,
    pub is_chosen_by_rank: bool,
    pub file: &'a FileInfo,
    pub rules: &'a Rules,
    pub remarks: &'a Remarks,
    pub step_index: StepIndex,
    offset: WidePs,
    range: Option<Interval>,
    chosen_steps: Option<Vec<bool>>,
}

impl View<'_> {
    /// A time of the trace as tables give it.
    pub fn since_start(&self, time: Ps) -> WidePs {
        self.offset + WidePs::from(time)
    }

    #[inline]
    fn clip(&self, interval: Interval) -> Option<Interval> {
        self.range.map_or(Some(interval), |range| interval.clip(range))
    }

    #[inline]
    fn is_in_chosen_step(&self, track: &Track, index: usize) -> bool {
        let Some(chosen) = &self.chosen_steps else { return true };
        self.step_index.step_of(track, index).is_some_and(|step| chosen[step.position()])
    }

    /// The selected sound spans of a track, clipped.
    #[inline]
    pub fn spans<'t>(&'t self, track: &'t Track) -> impl Iterator<Item = (usize, LabelId, Interval)> {
        self.spans_where(track, |_| true)
    }

    /// The same, of those whose label `is_chosen`.
    #[inline]
    pub fn spans_where<'t>(
        &'t self,
        track: &'t Track,
        is_chosen: impl Fn(LabelId) -> bool,
    ) -> impl Iterator<Item = (usize, LabelId, Interval)> {
        let chosen = track.spans.sound_where(is_chosen).filter(|&(index, ..)| self.is_in_chosen_step(track, index));
        chosen.filter_map(|(index, label, interval)| Some((index, label, self.clip(interval)?)))
    }

    /// The selected sound spans whose label `is_chosen`, on the tracks that `is_wanted`, track by track.
    pub fn find(
        &self,
        is_wanted: impl Fn(&Track) -> bool + Sync,
        is_chosen: impl Fn(&Label) -> bool + Sync,
    ) -> Vec<SpanRef> {
        let chosen: Vec<bool> = self.trace.catalog.labels().iter().map(is_chosen).collect();
        if !chosen.contains(&true) {
            return Vec::new();
        }
        let of_track = |(position, track)| {
            let (mut found, spans) = (Vec::new(), self.spans_where(track, |label| chosen[label as usize]));
            spans.for_each(|(span, ..)| found.push(SpanRef { track: position as u32, span: span as u32 }));
            found
        };
        let tracks = self.trace.tracks.par_iter().enumerate().filter(|(_, track)| is_wanted(track));
        tracks.map(of_track).collect::<Vec<_>>().concat()
    }

    /// Whether a time range is chosen, which cuts spans.
    pub fn has_range(&self) -> bool {
        self.range.is_some()
    }

    /// The selected part of a span.
    pub fn interval(&self, span: SpanRef) -> Interval {
        self.clipped(self.trace.interval(span))
    }

    /// The part of `whole` within the time range.
    #[inline]
    pub fn clipped(&self, whole: Interval) -> Interval {
        self.clip(whole).unwrap_or(Interval { end: whole.start, ..whole })
    }

    /// Whether a span, sound or not, is selected.
    #[inline]
    pub fn has_span(&self, track: &Track, index: usize) -> bool {
        let is_in_range = |range: Interval| match track.spans.mark[index] {
            Mark::Sound => track.spans.interval(index).clip(range).is_some(),
            mark => mark.has_start() && range.contains(track.spans.start[index]),
        };
        self.range.is_none_or(is_in_range) && self.is_in_chosen_step(track, index)
    }

    /// The selected steps, with their positions. A step is selected whole if any of it is in the time range.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        let is_chosen = |position: usize| self.chosen_steps.as_ref().is_none_or(|chosen| chosen[position]);
        self.trace
            .steps
            .iter()
            .enumerate()
            .filter(move |(position, step)| is_chosen(*position) && self.clip(step.window).is_some())
    }

    /// The time of the selected steps whose work was recorded.
    pub fn step_time(&self) -> IntervalSet {
        let mut windows: Vec<_> =
            self.steps().filter_map(|(_, step)| self.clip(step.window).filter(|_| step.is_whole)).collect();
        windows.sort_unstable();
        windows.into_iter().collect()
    }

    /// The selected part of `interval`.
    pub fn selected(&self, interval: Interval) -> IntervalSet {
        match self.chosen_steps {
            Some(_) => self.step_time().within(interval).collect(),
            None => self.clip(interval).into_iter().collect(),
        }
    }
}
