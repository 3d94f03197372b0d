//! Finds all that a request or a batch caused: what it calls, and what those hand work to. A span has one owner.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use steplens_model::{Layout, Link, LinkSide, LinkSpace, Mark, Ps, SpanRef, Trace};

use super::roles::Role;

/// An id with this many spans on both sides is a constant, not a link. A batch has many causes, but one effect.
const MEANINGLESS: usize = 64;

/// What a root owns.
pub struct Claim {
    pub root: SpanRef,
    /// The last end on the host. A pool's tasks do not count, since one may go on with the next caller's work.
    pub end: Ps,
    /// Those of its spans that have a role.
    pub spans: Vec<(Role, SpanRef)>,
    /// The roots of the batches that it hands work to.
    pub batches: Vec<SpanRef>,
}

type Key = (LinkSpace, u64);

fn key(link: &Link) -> Key {
    (link.space, link.id)
}

pub struct Claims<'a> {
    trace: &'a Trace,
    roles: &'a [Option<Role>],
    /// The ends of all links, by id, causes first.
    ends: Vec<(Key, LinkSide, SpanRef)>,
    /// Where the effects of each link that has a cause lie in `ends`.
    effects: HashMap<Key, Range<usize>>,
    /// For each span that is taken, a later position before which all are taken or belong to a link's cause; else 0.
    taken_until: Vec<Vec<u32>>,
}

impl<'a> Claims<'a> {
    pub fn new(trace: &'a Trace, roles: &'a [Option<Role>]) -> Self {
        let mut ends = Vec::new();
        for (track, position) in trace.tracks.iter().zip(0..) {
            let end = |link: &Link| (key(link), link.side, SpanRef { track: position, span: link.span });
            ends.extend(track.spans.links.iter().map(end));
        }
        ends.par_sort_unstable();
        let (mut effects, mut first) = (HashMap::default(), 0);
        for link in ends.chunk_by(|a, b| a.0 == b.0) {
            let causes = link.partition_point(|&(_, side, _)| side == LinkSide::Cause);
            if (1..MEANINGLESS).contains(&causes.min(link.len() - causes)) {
                effects.insert(link[0].0, first + causes..first + link.len());
            }
            first += link.len();
        }
        let taken_until = trace.tracks.iter().map(|track| vec![0; track.spans.len()]).collect();
        Self { trace, roles, ends, effects, taken_until }
    }

    fn role(&self, span: SpanRef) -> Option<Role> {
        self.roles[self.trace.label_id(span) as usize]
    }

    /// None if an earlier root has taken `root`.
    pub fn claim(&mut self, root: SpanRef) -> Option<Claim> {
        if self.taken_until[root.track as usize][root.span as usize] != 0 {
            return None;
        }
        let mut claim = Claim { root, end: self.trace.interval(root).end, spans: Vec::new(), batches: Vec::new() };
        let (mut waiting, mut causes, mut followed) = (vec![root], Vec::new(), HashSet::default());
        while let Some(first) = waiting.pop() {
            if first != root && self.role(first) == Some(Role::Batch) {
                claim.batches.push(first);
            } else if self.taken_until[first.track as usize][first.span as usize] == 0 {
                self.take(first, &mut claim, &mut causes);
                let effects = causes.drain(..).filter_map(|cause| self.effects.get(&cause));
                for effects in effects.filter(|effects| followed.insert(effects.start)) {
                    waiting.extend(self.ends[effects.clone()].iter().map(|&(.., span)| span));
                }
            }
        }
        claim.batches.sort_unstable();
        claim.batches.dedup();
        Some(claim)
    }

    /// Takes `first` and the spans inside it, and adds the links that they are causes of to `causes`.
    fn take(&mut self, first: SpanRef, claim: &mut Claim, causes: &mut Vec<Key>) {
        let (track, end) = (self.trace.track_of(first), self.end_of(first));
        let is_task = self.role(first) == Some(Role::TaskStart);
        let outer_end = if is_task { Ps::MAX } else { self.trace.interval(first).end };
        let mut span = first;
        while span.span < end {
            let (position, role) = (span.span as usize, self.role(span));
            let until = self.taken_until[span.track as usize][position];
            if until != 0 {
                span.span = until;
                continue;
            }
            let (links, interval) = (track.spans.links_of(position), track.spans.interval(position));
            if span != first {
                // A thread that ends one job often goes straight on with another, which names its own cause.
                let has_cause = |link: &Link| link.side == LinkSide::Effect && self.effects.contains_key(&key(link));
                let is_elsewhere =
                    links.iter().any(has_cause) || (role == Some(Role::Request) && interval.end > outer_end);
                if is_elsewhere || role == Some(Role::Batch) {
                    claim.batches.extend((!is_elsewhere).then_some(span));
                    span.span = self.end_of(span);
                    continue;
                }
            }
            self.taken_until[span.track as usize][position] = if span == first { end } else { span.span + 1 };
            causes.extend(links.iter().filter(|link| link.side == LinkSide::Cause).map(key));
            if track.spans.mark[position] == Mark::Sound {
                claim.spans.extend(role.map(|role| (role, span)));
                if track.device.is_none() && !is_task {
                    claim.end = claim.end.max(interval.end);
                }
            }
            span.span += 1;
        }
    }

    /// The position of the first later span that is not inside `outer`.
    fn end_of(&self, outer: SpanRef) -> u32 {
        let (track, next) = (self.trace.track_of(outer), outer.span as usize + 1);
        let inside = if self.role(outer) == Some(Role::TaskStart) {
            let ends_task = |&label: &u32| matches!(self.roles[label as usize], Some(Role::TaskStart | Role::TaskStop));
            track.spans.label[next..].iter().position(ends_task).unwrap_or(0)
        } else if track.layout == Layout::Nested && track.device.is_none() {
            let end = self.trace.interval(outer).end;
            let later = &track.spans.start[next..];
            // Most spans hold few others, so the search widens from them.
            let mut widths = std::iter::successors(Some(1), |width| Some(2 * width));
            let width = widths.find(|&width| later.get(width).is_none_or(|&start| start >= end)).unwrap_or(0);
            later[..width.min(later.len())].partition_point(|&start| start < end)
        } else {
            0
        };
        (next + inside) as u32
    }
}
