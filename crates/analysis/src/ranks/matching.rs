//! Finds the calls that are one collective. Each member makes its calls in order and the members of a collective are
//! in it together, so a sweep over the next call of each finds them, wherever recordings begin and whoever is missing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashSet;
use steplens_model::{PS_PER_US, WidePs};

use super::summary::{Call, Key, Queue, Summary};
use super::{Operation, clocks};

/// Ends this near are together, whatever the starts say: no clock is better.
const TOLERANCE: WidePs = 50 * PS_PER_US as WidePs;

/// The calls of other groups that may end among those of one collective.
const MOST_PASSED: usize = 8;

/// Ranks on one clock.
pub struct Job<'a> {
    pub ranks: &'a [Summary],
    /// See [`clocks::offsets`].
    pub offsets: Vec<Option<WidePs>>,
}

/// A call among those of other ranks.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// A position in [`Job::ranks`].
    pub rank: usize,
    pub queue: &'a Queue,
    pub call: &'a Call,
    /// On the common clock, after the start of the run.
    pub start: WidePs,
    pub end: WidePs,
}

/// The recorded parts of one collective, in the order of their arrival. There is at least one.
#[derive(Clone, Copy, Debug)]
pub struct Collective<'a, 'p>(pub &'p [Part<'a>]);

impl<'a> Collective<'a, '_> {
    pub fn last(self) -> Part<'a> {
        self.0[self.0.len() - 1]
    }

    pub fn is_matched(self) -> bool {
        self.0.len() > 1
    }

    /// How long `part` was there before the last arrived.
    pub fn wait(self, part: &Part<'_>) -> Option<WidePs> {
        self.is_matched().then(|| self.last().start.min(part.end) - part.start)
    }

    /// The last part of any other rank than the last.
    pub fn runner_up(self) -> Option<Part<'a>> {
        self.0.iter().rfind(|part| part.rank != self.last().rank).copied()
    }
}

impl<'a> Job<'a> {
    pub fn new(ranks: &'a [Summary]) -> Self {
        Self { ranks, offsets: clocks::offsets(ranks) }
    }

    /// A rank's time 0 on the common clock.
    pub fn origin(&self, rank: usize) -> WidePs {
        self.ranks[rank].origin - self.offsets[rank].unwrap_or(0)
    }

    /// Visits every collective, selected or not.
    pub fn for_each(&self, mut visit: impl FnMut(Collective<'a, '_>)) {
        let mut families: BTreeMap<Key, Vec<(usize, &Queue)>> = BTreeMap::new();
        for (rank, summary) in self.ranks.iter().enumerate() {
            for queue in &summary.queues {
                let mut key = queue.key.clone();
                if key.operation.is_point_to_point() {
                    (key.operation, key.detail) = (Operation::SendRecv, None);
                }
                families.entry(key).or_default().push((rank, queue));
            }
        }
        families.iter().for_each(|(key, queues)| self.sweep(key, queues, &mut visit));
    }

    fn sweep(&self, key: &Key, queues: &[(usize, &'a Queue)], visit: &mut impl FnMut(Collective<'a, '_>)) {
        let is_pairwise = key.operation.is_point_to_point();
        let is_one_group = !is_pairwise
            && (key.group.is_some()
                || queues.iter().all(|&(rank, queue)| self.ranks[rank].has_one_group || !queue.ends_promptly));
        // Where groups have no names, calls that merely overlap may be of different ones: then they must also end
        // together. This is the least part of a call that has to lie before the first end; threads wake less promptly.
        let least_share = match (is_one_group, key.is_on_host) {
            (true, _) => 50,
            (false, true) => 4,
            (false, false) => 2,
        };
        let part = |position: usize, index: usize| {
            let (rank, queue) = queues[position];
            let (call, origin) = (queue.calls.get(index)?, self.origin(rank));
            let (start, end) = (origin + WidePs::from(call.time.start), origin + WidePs::from(call.time.end));
            Some(Part { rank, queue, call, start, end })
        };
        let head = |position: usize, index: usize| {
            part(position, index).map(|it| Reverse((if is_one_group { it.start } else { it.end }, position, index)))
        };
        let mut heads: BinaryHeap<_> = (0..queues.len()).filter_map(|position| head(position, 0)).collect();
        let (mut parts, mut taken, mut members) =
            (Vec::<Part<'a>>::new(), Vec::<(usize, usize)>::new(), HashSet::default());
        let mut passed = Vec::new();
        while !heads.is_empty() {
            let mut first_end = WidePs::MAX;
            while let Some(Reverse((time, position, index))) = heads.pop() {
                let Some(next) = part(position, index) else { continue };
                let fits = parts.first().zip(taken.first()).is_none_or(|(first, &(queue, at))| {
                    let is_close = (next.end - first_end).abs() <= TOLERANCE;
                    let overlaps = (first_end - next.start) * least_share > next.end - next.start;
                    if is_pairwise {
                        let is_together = is_close || overlaps || is_late_record(first, &next);
                        return parts.len() == 1 && is_together && are_counterparts(first, &next);
                    }
                    let has_likelier_mate = || {
                        let waiting = passed.iter().chain(heads.peek()).filter_map(|&Reverse((_, at, i))| part(at, i));
                        let after = part(position, index + 1);
                        // The following call is no rival if this member's own following one goes with it.
                        let following = part(queue, at + 1).filter(|it| {
                            after.is_none_or(|after| (it.end - next.end).abs() < (it.end - after.end).abs())
                        });
                        waiting.chain(following).any(|rival| is_likelier(&rival, &next, first_end))
                    };
                    is_close || (overlaps && (is_one_group || !has_likelier_mate()))
                });
                if fits && members.insert((next.rank, next.queue.member)) {
                    first_end = first_end.min(next.end);
                    parts.push(next);
                    taken.push((position, index));
                } else {
                    passed.push(Reverse((time, position, index)));
                    if is_one_group || passed.len() > MOST_PASSED {
                        break;
                    }
                }
            }
            heads.extend(passed.drain(..));
            heads.extend(taken.drain(..).filter_map(|(position, index)| head(position, index + 1)));
            parts.sort_by_key(|part| (part.start, part.rank));
            visit(Collective(&parts));
            parts.drain(..).for_each(|part| _ = members.remove(&(part.rank, part.queue.member)));
        }
    }
}

/// Whether `call` is rather waiting for `rival`, which began after the collective at hand had ended at `first_end`.
fn is_likelier(rival: &Part<'_>, call: &Part<'_>, first_end: WidePs) -> bool {
    (first_end..call.end).contains(&rival.start) && (rival.end - call.end).abs() < call.end - first_end
}

/// gloo opens the span of a send only when the data has gone, so the receive can be over by then.
fn is_late_record(receive: &Part<'_>, send: &Part<'_>) -> bool {
    let key = &send.queue.key;
    key.is_on_host && key.operation == Operation::Send && 4 * (send.end - receive.end) < receive.end - receive.start
}

fn are_counterparts(a: &Part<'_>, b: &Part<'_>) -> bool {
    a.queue.key.operation != b.queue.key.operation || a.queue.key.operation == Operation::SendRecv
}
