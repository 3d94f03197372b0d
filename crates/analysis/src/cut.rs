//! The selected part of a run as a run of its own, to be written out.

use std::cmp::Reverse;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::{
    Contents, Counter, Interval, Kind, KindSet, Layout, Link, Mark, Run, RunFile, Span, Spans, Step, StepId, Trace,
    Track, WidePs,
};

use crate::intervals::IntervalSet;
use crate::view::View;
use crate::{Error, Query, Rules, Selection};

/// What tells where in the program a step is, though it began before the step.
const CONTEXT: KindSet = KindSet::of(&[Kind::Frame, Kind::Sample, Kind::Annotation]);

impl Query<'_> {
    /// The selected ranks, with the spans, steps, flows and counters that are selected of them. Each file is cut when
    /// its traces are asked for. Those that are cut lack what a file of events cannot hold, such as programs.
    pub fn cut(&self) -> Result<Run, Error> {
        // Cutting judges nothing, so any rules will do.
        let rules = Rules::new("").map_err(|error| Error::Request(error.to_string()))?;
        let whole = Arc::new(Whole { run: self.run.clone(), selection: self.selection.clone(), rules });
        let of_file = |(position, file): (usize, &RunFile)| {
            let ranks: Vec<u32> = file.ranks.iter().copied().filter(|&rank| self.has_rank(rank)).collect();
            let contents = match ranks == file.ranks && !self.selection.narrows_time() {
                true => Arc::clone(&file.contents),
                false => Arc::new(Part { whole: Arc::clone(&whole), position }),
            };
            (!ranks.is_empty()).then(|| RunFile { info: file.info.clone(), ranks, contents })
        };
        let files = self.run.files.iter().enumerate().filter_map(of_file).collect();
        Ok(Run { name: self.run.name.clone(), files, unreadable: self.run.unreadable.clone() })
    }

    /// First start to last end of the selected steps and time, after the start of the run. None if all time is selected.
    pub fn selected_time(&self) -> Result<Option<Range<WidePs>>, Error> {
        let Selection { steps, from, to, .. } = self.selection;
        if steps.is_none() {
            let end = to.map_or(self.duration(), |to| to.min(self.duration()));
            return Ok(self.selection.narrows_time().then_some(from.unwrap_or(0)..end));
        }
        let of_rank = |view: &View<'_>| {
            let hull = step_times(view, |step| step.host.map_or(step.window, |host| host.hull(step.window))).hull()?;
            Some(view.since_start(hull.start)..view.since_start(hull.end))
        };
        let times = self.gather(of_rank)?.into_iter().flatten();
        Ok(Some(times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)))
    }
}

#[derive(Debug)]
struct Whole {
    run: Run,
    selection: Selection,
    rules: Rules,
}

/// What is selected of the file at `position`.
#[derive(Debug)]
struct Part {
    whole: Arc<Whole>,
    position: usize,
}

impl Contents for Part {
    fn traces(&self) -> io::Result<Arc<Vec<Trace>>> {
        let Whole { run, selection, rules } = &*self.whole;
        let (query, file) = (Query::new(run, selection, rules).map_err(io::Error::other)?, &run.files[self.position]);
        let traces = file.contents.traces()?;
        Ok(Arc::new(query.views(file, &traces).map(|view| Cutter::new(&view, selection).trace()).collect()))
    }
}

fn step_times(view: &View<'_>, time_of: fn(&Step) -> Interval) -> IntervalSet {
    IntervalSet::of(view.steps().map(|(_, step)| view.clipped(time_of(step))).filter(|time| time.duration() > 0))
}

struct Cutter<'a> {
    view: &'a View<'a>,
    /// When the host was in a chosen step; empty if no steps are chosen.
    on_host: IntervalSet,
    /// What is kept of counters and flows.
    time: IntervalSet,
    /// The new handle on each step.
    steps: Vec<Option<StepId>>,
}

impl<'a> Cutter<'a> {
    fn new(view: &'a View<'a>, selection: &Selection) -> Self {
        let (on_host, time) = match selection.steps {
            Some(_) => {
                let on_host = step_times(view, |step| step.host.unwrap_or(step.window));
                (on_host.clone(), on_host.union(step_times(view, |step| step.window)))
            }
            None => (IntervalSet::default(), view.selected(Interval::ALWAYS)),
        };
        let mut steps = vec![None; view.trace.steps.len()];
        view.steps().enumerate().for_each(|(new, (old, _))| steps[old] = Some(StepId::new(new)));
        Self { view, on_host, time, steps }
    }

    fn trace(&self) -> Trace {
        let whole = self.view.trace;
        let tracks: Vec<Track> = whole.tracks.par_iter().map(|track| self.track(track)).collect();
        let recorded = tracks.iter().filter(|track| track.kinds != KindSet::of(&[Kind::Profiler]));
        Trace {
            rank: whole.rank,
            origin: whole.origin,
            extent: recorded.filter_map(|track| track.extent).reduce(Interval::hull),
            catalog: Arc::clone(&whole.catalog),
            processes: whole.processes.clone(),
            devices: whole.devices.clone(),
            tracks,
            counters: whole.counters.iter().map(|counter| self.counter(counter)).collect(),
            flows: whole.flows.iter().filter(|point| self.time.contains(point.time)).copied().collect(),
            steps: self.view.steps().map(|(_, step)| self.step(step)).collect(),
            arguments: whole.arguments.clone(),
            allocators: whole.allocators.clone(),
            ..Trace::default()
        }
    }

    /// A step that has lost a part is no longer whole.
    fn step(&self, step: &Step) -> Step {
        let window = self.view.clipped(step.window);
        let host = step.host.map(|host| self.view.clipped(host)).filter(|host| host.duration() > 0);
        let is_intact = window == step.window;
        let device_duration = step.device_duration.filter(|_| is_intact);
        Step { window, host, device_duration, is_whole: step.is_whole && is_intact, ..step.clone() }
    }

    /// What is kept of a span.
    #[inline]
    fn part(&self, track: &Track, index: usize) -> Option<Interval> {
        let (whole, mark) = (track.spans.interval(index), track.spans.mark[index]);
        let kind = self.view.trace.catalog[track.spans.label[index]].kind;
        let own = self.view.has_span(track, index).then(|| self.view.clipped(whole));
        let is_context = CONTEXT.contains(kind) && track.device.is_none() && track.layout == Layout::Nested;
        if !is_context || mark != Mark::Sound || (kind == Kind::Annotation && own.is_some()) {
            return own;
        }
        self.on_host.hull_within(whole).filter(|part| part.duration() > 0).or(own)
    }

    fn track(&self, track: &Track) -> Track {
        let all = &track.spans;
        let mut kept: Vec<_> = (0..all.len()).filter_map(|index| Some((index, self.part(track, index)?))).collect();
        // Spans that now begin together stay with their callers first.
        kept.sort_by_key(|(_, part)| (part.start, Reverse(part.end)));
        let (mut spans, mut steps, mut extent) = (Spans::default(), Vec::new(), None);
        for (index, part) in kept {
            let (label, source, mark) = (all.label[index], all.source.get(index), all.mark[index]);
            let span = spans.push(Span { start: part.start, duration: part.duration(), label, source, mark });
            spans.links.extend(all.links_of(index).iter().map(|link| Link { span, ..*link }));
            steps.extend(track.steps.get(index).map(|step| step.and_then(|step| self.steps[step.position()])));
            if mark == Mark::Sound {
                part.add_to(&mut extent);
            }
        }
        Track { name: track.name.clone(), spans, steps, extent, ..*track }
    }

    /// Each stretch of time begins with the value that held then.
    fn counter(&self, counter: &Counter) -> Counter {
        let (all, mut samples) = (&counter.samples, Vec::new());
        for window in self.time.intervals() {
            let [first, end] = [window.start, window.end].map(|edge| all.partition_point(|&(time, _)| time < edge));
            let before = all[..first].last().filter(|_| all.get(first).is_some_and(|&(time, _)| time > window.start));
            samples.extend(before.map(|&(_, value)| (window.start, value)));
            samples.extend_from_slice(&all[first..end]);
        }
        Counter { name: counter.name.clone(), process: counter.process, samples }
    }
}
