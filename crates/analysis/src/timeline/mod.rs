//! The timeline: every rank's tracks on one time axis, indexed so that a view costs its pixels, not its events.

mod clock;
mod counter;
pub(crate) mod derived;
mod event;
mod links;
mod memory;
mod paint;
mod path;
mod row;
mod search;
mod slice;

use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::{Counter, Kind, KindSet, Layout, Mark, Ps, Span, Spans, TIME_LIMIT, Trace, Track, WidePs};

pub use self::clock::CommonClock;
use self::counter::Extremes;
use self::derived::Line;
pub use self::event::{Details, Event, EventId};
pub use self::links::Relation;
pub use self::memory::counters as allocator_counters;
pub use self::path::PathSegment;
use self::row::Row;
pub use self::search::{Direction, Found, SearchFrom};
pub use self::slice::{Budget, Drawn, Slice, Viewport};
use crate::{Error, Query, hue};

/// A process, a device or a rank's steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Its name.
    pub name: String,
    /// Its rank.
    pub rank: u32,
    /// What has been taken off its recorded times to put them on the first rank's clock.
    pub clock_offset: WidePs,
    /// Its tracks, in display order.
    pub tracks: Vec<TrackInfo>,
}

/// What a display needs to lay out a track.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackInfo {
    /// Unique within the run.
    pub id: usize,
    /// Its name.
    pub name: String,
    /// `steps`, `spans`, `derived` or `counter`.
    pub kind: &'static str,
    /// Its height in rows.
    pub rows: usize,
    /// Its spans or samples.
    pub events: usize,
    /// A counter's least and greatest value.
    pub bounds: Option<(f64, f64)>,
    /// Whether it is a picture of samples.
    pub is_sampled: bool,
}

/// The index of one run.
#[derive(Debug)]
pub struct Timeline {
    ranks: Vec<Rank>,
    /// By track id.
    lanes: Vec<Lane>,
    /// In display order.
    pub groups: Vec<Group>,
    /// The first time of any rank: 0, unless clocks were aligned.
    pub start: WidePs,
    /// The last time of any rank.
    pub end: WidePs,
}

#[derive(Debug)]
struct Rank {
    number: u32,
    file: Arc<Vec<Trace>>,
    position: usize,
    /// The trace's time 0, after the start of the run, on the common clock.
    offset: WidePs,
    clock_offset: WidePs,
    /// By label.
    hues: Vec<u8>,
    /// The steps as spans, whose labels are their positions.
    steps: Spans,
    /// By position in the trace.
    tracks: Vec<Indexed>,
    /// The use of its allocators. They are numbered after the trace's own counters.
    memory: Vec<Counter>,
}

#[derive(Debug, Default)]
struct Indexed {
    id: usize,
    rows: Vec<Row>,
    lines: Vec<(Line, usize)>,
    /// What the derived lines are drawn from, if that is not the first row.
    innermost: Option<Row>,
}

/// Something with a track id.
#[derive(Debug)]
struct Lane {
    rank: usize,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Steps(Vec<Row>),
    Track(usize),
    /// Of a track, with its number of rows.
    Derived(usize, Line, usize),
    Counter(usize, Extremes),
}

impl Timeline {
    /// Indexes the selected ranks of `query`, and keeps their traces in memory. A selection of steps or time only moves
    /// [`Self::start`] and [`Self::end`].
    pub fn new(query: &Query<'_>) -> Result<Self, Error> {
        Self::on_clock(query, &CommonClock::of(query)?)
    }

    /// The same on a clock that may be of more ranks, whose time it then spans.
    pub fn on_clock(query: &Query<'_>, clock: &CommonClock) -> Result<Self, Error> {
        let mut members = Vec::new();
        for file in query.files() {
            let traces = query.traces(file)?;
            members.extend(
                file.ranks.iter().enumerate().map(|(position, &number)| (number, Arc::clone(&traces), position)),
            );
        }
        members.retain(|&(number, ..)| query.has_rank(number));
        members.sort_by_key(|&(number, ..)| number);
        let has_memory = memory::is_quick(members.iter().map(|(_, file, position)| &file[*position]));
        let index = |(number, file, position): (u32, Arc<Vec<Trace>>, usize)| {
            let (rank, memory) = rayon::join(
                || Rank::new(query, number, Arc::clone(&file), position),
                || if has_memory { memory::counters(&file[position]) } else { Vec::new() },
            );
            let clock_offset = clock.offset(number);
            Rank { memory, clock_offset, offset: rank.offset - clock_offset, ..rank }
        };
        let ranks = members.into_par_iter().map(index).collect();
        let mut timeline = Self { ranks, lanes: Vec::new(), groups: Vec::new(), start: clock.start, end: clock.end };
        if let Some(time) = query.selected_time()? {
            let offsets = || timeline.ranks.iter().map(|rank| rank.clock_offset);
            let (least, most) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
            (timeline.start, timeline.end) = (time.start - most, time.end - least);
        }
        (0..timeline.ranks.len()).for_each(|rank| timeline.lay_out(rank));
        Ok(timeline)
    }

    /// The number of track ids.
    pub fn track_count(&self) -> usize {
        self.lanes.len()
    }

    /// Roughly the memory of the index, without the traces.
    pub fn heap_bytes(&self) -> usize {
        let tracks = self.ranks.iter().flat_map(|rank| &rank.tracks);
        tracks.flat_map(|track| track.rows.iter().chain(&track.innermost)).map(Row::heap_bytes).sum()
    }

    /// Roughly the memory of the traces that it keeps.
    pub fn trace_bytes(&self) -> usize {
        self.ranks.iter().map(|rank| rank.trace().heap_bytes()).sum()
    }

    /// Steps come first, then devices, since the question is mostly about those, then the host.
    fn lay_out(&mut self, position: usize) {
        let rank = &mut self.ranks[position];
        let (trace, clock_offset) = (&rank.file[rank.position], rank.clock_offset);
        let counters: Vec<&Counter> = trace.counters.iter().chain(&rank.memory).collect();
        let mut add = |name: &str, rows, events, source: Source| {
            let (kind, bounds) = match &source {
                Source::Steps(_) => ("steps", None),
                Source::Track(_) => ("spans", None),
                Source::Derived(..) => ("derived", None),
                Source::Counter(counter, extremes) => ("counter", Some(extremes.within(counters[*counter], 0..events))),
            };
            let is_sampled = matches!(source, Source::Track(track) if trace.tracks[track].kinds.contains(Kind::Sample));
            self.lanes.push(Lane { rank: position, source });
            TrackInfo { id: self.lanes.len() - 1, name: name.to_owned(), kind, rows, events, bounds, is_sampled }
        };
        if !trace.steps.is_empty() {
            let rows = row::rows(&rank.steps, Layout::Async);
            let steps = add("steps", rows.len(), trace.steps.len(), Source::Steps(rows));
            self.groups.push(Group { name: "Steps".to_owned(), rank: rank.number, clock_offset, tracks: vec![steps] });
        }

        let mut by_process = vec![(Vec::new(), Vec::new()); trace.processes.len()];
        (0..trace.tracks.len())
            .filter(|&track| !rank.tracks[track].rows.is_empty())
            .for_each(|track| by_process[trace.tracks[track].process].0.push(track));
        (0..trace.counters.len()).for_each(|counter| by_process[trace.counters[counter].process].1.push(counter));
        let named = trace.processes.iter().map(|process| (process.name.as_str(), process.sort_index));
        let mut processes: Vec<_> = named.zip(by_process).collect();
        // The profiler files its few marks under a process each, which would take more room than they are worth.
        let is_profilers_own = |track: &mut usize| trace.tracks[*track].kinds == KindSet::of(&[Kind::Profiler]);
        let own = processes.iter_mut().flat_map(|(_, (tracks, _))| tracks.extract_if(.., is_profilers_own)).collect();
        processes.sort_by_key(|((_, sort_index), (tracks, _))| {
            (tracks.iter().all(|&track| trace.tracks[track].device.is_none()), *sort_index)
        });
        processes.push((("Memory", 0), (Vec::new(), (trace.counters.len()..counters.len()).collect())));
        processes.push((("Profiler", 0), (own, Vec::new())));
        processes.retain(|(_, (tracks, counters))| !tracks.is_empty() || !counters.is_empty());
        for ((name, _), (mut tracks, own_counters)) in processes {
            // The thread that marks the steps is the program's own, wherever the producer put it.
            tracks.sort_by_key(|&track| {
                (!trace.tracks[track].kinds.contains(Kind::Step), trace.tracks[track].sort_index)
            });
            let mut infos = Vec::new();
            for index in tracks {
                let (track, indexed) = (&trace.tracks[index], &mut rank.tracks[index]);
                infos.push(add(&track.name, indexed.rows.len(), track.spans.len(), Source::Track(index)));
                indexed.id = infos[infos.len() - 1].id;
                infos.extend(
                    indexed
                        .lines
                        .iter()
                        .map(|&(line, rows)| add(line.name(), rows, 0, Source::Derived(index, line, rows))),
                );
            }
            for (index, counter) in own_counters.into_iter().map(|index| (index, counters[index])) {
                infos.push(add(
                    &counter.name,
                    1,
                    counter.samples.len(),
                    Source::Counter(index, Extremes::new(counter)),
                ));
            }
            self.groups.push(Group { name: name.to_owned(), rank: rank.number, clock_offset, tracks: infos });
        }
    }

    fn lane(&self, id: usize) -> Result<(&Rank, &Source), Error> {
        let lane = self.lanes.get(id).ok_or_else(|| Error::Request(format!("there is no track {id}")))?;
        Ok((&self.ranks[lane.rank], &lane.source))
    }
}

impl Rank {
    fn new(query: &Query<'_>, number: u32, file: Arc<Vec<Trace>>, position: usize) -> Self {
        let trace = &file[position];
        let catalog = &*trace.catalog;
        let device_has = |device: Option<usize>, kind| {
            device.is_some() && trace.tracks.iter().any(|track| track.device == device && track.kinds.contains(kind))
        };
        let index = |track: &Track| {
            let rows = row::rows(&track.spans, track.layout);
            // Old files store these lines themselves.
            let lines = if device_has(track.device, Kind::Derived) {
                Vec::new()
            } else {
                derived::lines(track, catalog, device_has(track.device, Kind::Module))
            };
            let is_nested =
                !lines.is_empty() && track.layout == Layout::Nested && (rows.len() > 1 || track.device.is_none());
            Indexed { id: 0, rows, lines, innermost: is_nested.then(|| derived::innermost(track, catalog)) }
        };
        let mut steps = Spans::default();
        for (step, label) in trace.steps.iter().zip(0..) {
            steps.push(Span {
                start: step.window.start,
                duration: step.window.duration(),
                label,
                source: 0,
                mark: Mark::Sound,
            });
        }
        steps.sort();
        Self {
            number,
            position,
            offset: query.since_start(trace.origin),
            clock_offset: 0,
            hues: catalog.labels().par_iter().map(|label| hue::of_label(label, catalog, query.rules)).collect(),
            steps,
            tracks: trace.tracks.par_iter().with_max_len(1).map(index).collect(),
            memory: Vec::new(),
            file,
        }
    }

    fn trace(&self) -> &Trace {
        &self.file[self.position]
    }

    fn counter(&self, position: usize) -> &Counter {
        let own = &self.trace().counters;
        own.get(position).unwrap_or_else(|| &self.memory[position - own.len()])
    }

    /// The nearest that the trace's own time comes to a time after the start of the run.
    fn local(&self, time: WidePs) -> Ps {
        (time - self.offset).clamp((-TIME_LIMIT - 1).into(), (2 * TIME_LIMIT + 1).into()) as Ps
    }

    /// The spans of a lane that has any, and one of its rows.
    fn row<'a>(&'a self, source: &'a Source, row: usize) -> Option<(&'a Spans, &'a Row)> {
        match *source {
            Source::Steps(ref rows) => Some((&self.steps, rows.get(row)?)),
            Source::Track(track) => Some((&self.trace().tracks[track].spans, self.tracks[track].rows.get(row)?)),
            Source::Derived(track, _, rows) => {
                let indexed = &self.tracks[track];
                Some((
                    &self.trace().tracks[track].spans,
                    indexed.innermost.as_ref().or(indexed.rows.first()).filter(|_| row < rows)?,
                ))
            }
            Source::Counter(..) => None,
        }
    }
}
