//! One rank, as far as it is selected.

use std::io;
use std::sync::OnceLock;

use rayon::prelude::*;
use steplens_model::{
    FileInfo, Interval, Label, LabelId, Mark, Ps, SpanRef, Step, StepIndex, TIME_LIMIT, Trace, Track, WidePs,
};

use crate::intervals::IntervalSet;
use crate::messages::Remarks;
use crate::rules::Class;
use crate::{Query, Rules, Selection};

/// One rank under a selection. A choice of steps keeps or drops spans whole; a time range clips them.
pub(crate) struct View<'a> {
    pub trace: &'a Trace,
    pub rank: u32,
    pub is_chosen_by_rank: bool,
    pub file: &'a FileInfo,
    /// Within a pass, that file's position in the run.
    pub file_position: usize,
    pub rules: &'a Rules,
    pub remarks: &'a Remarks,
    pub step_index: StepIndex,
    offset: WidePs,
    range: Option<Interval>,
    chosen_steps: Option<Vec<bool>>,
    /// For each label, once it is asked about. Several analyses ask, and each answer demangles and matches a name.
    classes: Vec<OnceLock<Option<Class>>>,
}

impl<'a> View<'a> {
    pub fn new(query: &'a Query<'_>, file: &'a FileInfo, trace: &'a Trace, rank: u32) -> Self {
        let (offset, Selection { ranks, steps, from, to }) = (query.since_start(trace.origin), query.selection);
        let local = |time: WidePs| (time - offset).clamp((-TIME_LIMIT).into(), (2 * TIME_LIMIT).into()) as Ps;
        let range = Interval { start: from.map_or(-TIME_LIMIT, local), end: to.map_or(2 * TIME_LIMIT, local) };
        Self {
            trace,
            rank,
            is_chosen_by_rank: ranks.is_some(),
            file,
            file_position: 0,
            rules: query.rules,
            remarks: &query.remarks,
            offset,
            range: (from.is_some() || to.is_some()).then_some(range),
            chosen_steps: steps
                .as_ref()
                .map(|steps| (0..trace.steps.len()).map(|step| steps.contains(step as u32)).collect()),
            step_index: StepIndex::new(&trace.steps),
            classes: vec![OnceLock::new(); trace.catalog.labels().len()],
        }
    }

    /// What the rules make of a label; none if it is no work.
    pub fn class(&self, label: LabelId) -> Option<Class> {
        let catalog = &*self.trace.catalog;
        *self.classes[label as usize].get_or_init(|| self.rules.classify(&catalog[label], catalog))
    }

    /// What `of` makes of each label, in the order of their handles.
    pub fn per_label<T: Send>(&self, of: impl Fn(LabelId) -> T + Sync) -> Vec<T> {
        (0..self.classes.len() as LabelId).into_par_iter().map(&of).collect()
    }

    /// Tells that the rank's file could not be read again, for an analysis that goes on without it.
    pub fn warn_of(&self, error: io::Error) {
        self.remarks.warn(format!("{}: {error}", self.file.path.display()));
    }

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
        self.find_by_id(is_wanted, |label| is_chosen(&self.trace.catalog[label]))
    }

    /// The same, by the handles on their labels.
    pub fn find_by_id(
        &self,
        is_wanted: impl Fn(&Track) -> bool + Sync,
        is_chosen: impl Fn(LabelId) -> bool + Sync,
    ) -> Vec<SpanRef> {
        let chosen = self.per_label(is_chosen);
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
