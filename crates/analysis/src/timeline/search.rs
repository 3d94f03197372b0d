//! Steps through the events whose names hold some text, in time order over all tracks.

use rayon::prelude::*;
use steplens_model::WidePs;

use super::{Event, EventId, Rank, Timeline};
use crate::{Cancel, Error, demangle, listing};

/// Which way to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    Next,
    Previous,
}

/// Where to go from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchFrom {
    /// Just before this time after the start of the run.
    Time(WidePs),
    /// This event, which is passed over.
    Event(EventId),
}

/// The result of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// How many events match.
    pub total: usize,
    /// The one that was reached, with its position among them, from 1.
    pub event: Option<(usize, Event)>,
}

/// Orders all events.
type Key = (WidePs, Option<EventId>);

/// The matches on one side of the starting point.
#[derive(Clone, Copy, Default)]
struct Side {
    count: usize,
    first: Option<Key>,
    last: Option<Key>,
}

impl Side {
    fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            first: self.first.into_iter().chain(other.first).min(),
            last: self.last.max(other.last),
        }
    }
}

impl Timeline {
    /// The next or previous event with `text` in its name, op or instruction. The search wraps around.
    pub fn search(&self, text: &str, from: SearchFrom, direction: Direction, cancel: &Cancel) -> Result<Found, Error> {
        let pattern = listing::literal(text)?;
        let start: Key = match from {
            SearchFrom::Time(time) => (time, None),
            SearchFrom::Event(id) => (self.event(id)?.start, Some(id)),
        };
        let of_rank = |rank: &Rank| {
            let catalog = &*rank.trace().catalog;
            let matches: Vec<bool> = (catalog.labels().par_iter())
                .map(|label| {
                    let others = label.op.into_iter().chain(label.hlo.map(|hlo| catalog[hlo].name));
                    pattern.is_match(&demangle(&catalog[label.name]))
                        || others.map(|text| &catalog[text]).any(|text| pattern.is_match(text))
                })
                .collect();
            (0..rank.tracks.len())
                .into_par_iter()
                .map(|track| cancel.check().map(|()| sides(rank, track, &matches, start, direction)))
                .collect::<Result<Vec<_>, Error>>()
        };
        let all = self.ranks.iter().map(of_rank).collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        let (before, after) = all.fold((Side::default(), Side::default()), |a, b| (a.0.join(b.0), a.1.join(b.1)));
        let total = before.count + after.count;
        let reached = match direction {
            Direction::Next => after.first.map(|key| (before.count + 1, key)).or(before.first.map(|key| (1, key))),
            Direction::Previous => before.last.map(|key| (before.count, key)).or(after.last.map(|key| (total, key))),
        };
        let event = reached.and_then(|(position, (_, id))| Some(self.event(id?).map(|event| (position, event))));
        Ok(Found { total, event: event.transpose()? })
    }
}

/// A track's matches before and after `start`. An event at `start` itself lies behind whoever moves away from it.
fn sides(rank: &Rank, track: usize, matches: &[bool], start: Key, direction: Direction) -> (Side, Side) {
    let (spans, id) = (&rank.trace().tracks[track].spans, rank.tracks[track].id);
    let key =
        |span: usize| (rank.offset + WidePs::from(spans.start[span]), Some(EventId { track: id, span: span as u32 }));
    let is_before = |span: usize| key(span) < start || (key(span) == start && direction == Direction::Next);
    let earlier = spans.start.partition_point(|&time| rank.offset + WidePs::from(time) < start.0);
    let split = (earlier..spans.len()).find(|&span| !is_before(span)).unwrap_or(spans.len());
    let side = |range: std::ops::Range<usize>| {
        let hits = range.filter(|&span| matches[spans.label[span] as usize] && spans.mark[span].has_start());
        match hits.clone().count() {
            0 => Side::default(),
            count => Side { count, first: hits.clone().next().map(key), last: hits.clone().next_back().map(key) },
        }
    };
    (side(0..split), side(split..spans.len()))
}
