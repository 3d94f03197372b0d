//! The critical path: the chain of work that decides how long a step takes.
//!
//! The walk begins at the step's end and asks at each moment what had to finish first. It only ever moves back in
//! time, so the segments add up to the step.

mod device;
mod host;
mod rank;
mod syncs;

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::{Interval, Ps, SpanRef, TIME_LIMIT, Trace, WidePs};

use self::rank::Rank;
use super::{Job, Summary};
use crate::{Error, Query};

/// What a stretch of the path is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Host,
    Input,
    Launch,
    Queue,
    Compute,
    Communication,
    Copy,
    Sync,
    Idle,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Input => "input",
            Self::Launch => "launch",
            Self::Queue => "queue",
            Self::Compute => "compute",
            Self::Communication => "communication",
            Self::Copy => "copy",
            Self::Sync => "sync",
            Self::Idle => "idle",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub rank: u32,
    pub track: u32,
    pub track_name: String,
    /// None between spans.
    pub span: Option<u32>,
    pub name: String,
    pub class: Class,
    /// On the common clock, after the start of the run.
    pub start: WidePs,
    pub duration: WidePs,
    pub source: Option<String>,
}

#[derive(Debug, Default)]
pub struct Path {
    /// None for the whole trace.
    pub step: Option<usize>,
    /// In time order.
    pub segments: Vec<Segment>,
}

/// Where the walk stands.
#[derive(Clone, Copy, Debug)]
enum Place {
    Thread(u32),
    /// Within some device work.
    Work(SpanRef),
    /// At the start of some device work.
    Before(SpanRef),
}

/// One move back: what the time since `since` went to, and what came before.
#[derive(Clone, Copy, Debug)]
struct Move {
    since: Ps,
    track: u32,
    span: Option<u32>,
    class: Class,
    next: Place,
}

impl Move {
    fn within(span: SpanRef, class: Class, since: Ps, next: Place) -> Self {
        Self { since, track: span.track, span: Some(span.span), class, next }
    }

    fn between(track: u32, class: Class, since: Ps, next: Place) -> Self {
        Self { since, track, span: None, class, next }
    }
}

/// The last member to join a collective.
#[derive(Clone, Copy, Debug)]
struct Arrival {
    rank: usize,
    span: SpanRef,
    time: WidePs,
}

/// Links that lead round in a circle would take any number of moves to get nowhere.
const MOST_MOVES_IN_PLACE: usize = 16;

/// The path of a step of the first selected rank that has it; by default, of a selected step of median length.
pub fn critical_path(query: &Query<'_>, step: Option<u64>) -> Result<Path, Error> {
    let summaries = query.summarize(Summary::without_exposure)?;
    let job = Job::new(&summaries);
    let Some((first, step, window)) = choose(&summaries, step)? else { return Ok(Path::default()) };
    let (start, end) = (job.origin(first) + WidePs::from(window.start), job.origin(first) + WidePs::from(window.end));
    let arrivals = arrivals(&job, start, end);
    let local = |rank: usize, time: WidePs| {
        (time - job.origin(rank)).clamp((-TIME_LIMIT).into(), (2 * TIME_LIMIT).into()) as Ps
    };

    // Only the ranks that the path visits are read again.
    let files: Vec<OnceCell<Arc<Vec<Trace>>>> = summaries.iter().map(|_| OnceCell::new()).collect();
    let mut visited: HashMap<usize, Rank<'_>> = HashMap::default();
    let (mut segments, mut moves_in_place) = (Vec::<Segment>::new(), 0);
    let (mut at, mut place, mut now) = (first, None, end);
    while now > start {
        let rank = match visited.entry(at) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let trace = load(query, summaries[at].rank, &files[at])?;
                let window = Interval { start: local(at, start), end: local(at, end) };
                let joined = arrivals[at].iter().map(|(&span, last)| (span, local(at, last.time))).collect();
                new.insert(Rank::new(trace, query.rules, window, joined).map_err(Error::Input)?)
            }
        };
        let Some(here) = place.or_else(|| rank.last_place(step)) else { break };
        let mut made = match here {
            Place::Thread(track) => host::back(rank, track, local(at, now)),
            Place::Work(work) => device::within(rank, work, local(at, now)),
            Place::Before(work) => device::before(rank, work, local(at, now)),
        };
        if moves_in_place >= MOST_MOVES_IN_PLACE {
            made = Move::between(made.track, Class::Idle, rank.window.start, made.next);
        }
        let mut since = job.origin(at) + WidePs::from(made.since);
        let span = made.span.map(|span| SpanRef { track: made.track, span });
        let awaited =
            span.and_then(|span| arrivals[at].get(&span)).filter(|last| since < last.time && last.time <= now);
        since = awaited.map_or(since, |last| last.time).clamp(start, now);
        if moves_in_place > MOST_MOVES_IN_PLACE {
            since = start;
        }

        let (number, duration) = (summaries[at].rank, now - since);
        let same = (number, made.track, made.span, made.class);
        match segments.last_mut().filter(|later| (later.rank, later.track, later.span, later.class) == same) {
            Some(later) => (later.start, later.duration) = (since, later.duration + duration),
            None if duration > 0 => segments.push(rank.segment(number, made, since, duration)),
            None => {}
        }
        moves_in_place = if duration > 0 { 0 } else { moves_in_place + 1 };
        (now, place) = (since, Some(made.next));
        if let Some(last) = awaited {
            let is_on_device = matches!(made.next, Place::Before(_));
            place = Some(if is_on_device { Place::Before(last.span) } else { Place::Thread(last.span.track) });
            at = last.rank;
        }
    }
    segments.reverse();
    Ok(Path { step, segments })
}

/// The position of a rank, its step, and that step's time.
fn choose(ranks: &[Summary], step: Option<u64>) -> Result<Option<(usize, Option<usize>, Interval)>, Error> {
    if let Some(step) = step {
        let position = usize::try_from(step).unwrap_or(usize::MAX);
        let has = |(at, rank): (usize, &Summary)| Some((at, Some(position), rank.steps.get(position)?.window));
        let most = ranks.iter().map(|rank| rank.steps.len()).max().unwrap_or(0);
        return ranks.iter().enumerate().find_map(has).map(Some).ok_or_else(|| {
            Error::Request(match most {
                0 => "no steps to choose from, since the trace has none".to_owned(),
                _ => format!("no step {step}; they go by position, from 0 to {}", most - 1),
            })
        });
    }
    let typical = |(at, rank): (usize, &Summary)| {
        let mut steps: Vec<_> = rank.steps.iter().enumerate().filter(|(_, step)| step.is_selected).collect();
        steps.sort_by_key(|(_, step)| step.window.duration());
        steps.get(steps.len().saturating_sub(1) / 2).map(|&(position, step)| (at, Some(position), step.window))
    };
    let whole = |(at, rank): (usize, &Summary)| Some((at, None, rank.extent?));
    Ok(ranks.iter().enumerate().find_map(typical).or_else(|| ranks.iter().enumerate().find_map(whole)))
}

/// For each rank, the last arrival at each of its calls between `start` and `end`.
fn arrivals(job: &Job<'_>, start: WidePs, end: WidePs) -> Vec<HashMap<SpanRef, Arrival>> {
    let mut arrivals = vec![HashMap::default(); job.ranks.len()];
    job.for_each(|collective| {
        let last = collective.last();
        let arrival = Arrival { rank: last.rank, span: last.call.span, time: last.start };
        for part in collective.0.iter().filter(|part| part.start < end && part.end > start) {
            arrivals[part.rank].insert(part.call.last_span, Arrival { time: arrival.time.min(part.end), ..arrival });
        }
    });
    arrivals
}

fn load<'a>(query: &Query<'_>, rank: u32, kept: &'a OnceCell<Arc<Vec<Trace>>>) -> Result<&'a Trace, Error> {
    let gone = || Error::Request(format!("rank {rank} is no longer in its file"));
    let mut files = query.files();
    let (file, position) =
        files.find_map(|file| Some((file, file.ranks.iter().position(|&own| own == rank)?))).ok_or_else(gone)?;
    let traces = query.traces(file)?;
    kept.get_or_init(|| traces).get(position).ok_or_else(gone)
}
