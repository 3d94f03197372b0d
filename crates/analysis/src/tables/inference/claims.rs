//! Finds all that a request or a batch caused: what it calls, and what those hand work to. A span has one owner.

use foldhash::{HashMap, HashSet};
use steplens_model::{Interval, Kind, Layout, Link, LinkSide, LinkSpace, Mark, SpanRef, Trace};

use super::roles::Role;

/// An id with this many spans on both sides is a constant, not a link. A batch has many causes, but one effect.
const MEANINGLESS: usize = 64;

/// What a root owns.
pub struct Claim {
    pub root: SpanRef,
    /// First start to last end on the host.
    pub extent: Interval,
    /// Those of its spans that have a role.
    pub spans: Vec<(Role, SpanRef)>,
    /// The roots of the batches that it hands work to.
    pub batches: Vec<SpanRef>,
}

#[derive(Default)]
struct Ends {
    causes: usize,
    effects: Vec<SpanRef>,
}

pub struct Claims<'a> {
    trace: &'a Trace,
    roles: &'a [Option<Role>],
    /// Those with both ends.
    links: HashMap<(LinkSpace, u64), Ends>,
    /// For each span that is taken, a later position before which all are taken or belong to a link's cause; else 0.
    taken_until: Vec<Vec<u32>>,
}

impl<'a> Claims<'a> {
    pub fn new(trace: &'a Trace, roles: &'a [Option<Role>]) -> Self {
        let mut links: HashMap<_, Ends> = HashMap::default();
        for (track, position) in trace.tracks.iter().zip(0..) {
            for link in &track.spans.links {
                let ends = links.entry((link.space, link.id)).or_default();
                match link.side {
                    LinkSide::Cause => ends.causes += 1,
                    LinkSide::Effect => ends.effects.push(SpanRef { track: position, span: link.span }),
                }
            }
        }
        links.retain(|_, ends| (1..MEANINGLESS).contains(&ends.causes.min(ends.effects.len())));
        Self { trace, roles, links, taken_until: trace.tracks.iter().map(|track| vec![0; track.spans.len()]).collect() }
    }

    pub fn role(&self, span: SpanRef) -> Option<Role> {
        self.roles[self.trace.track_of(span).spans.label[span.span as usize] as usize]
    }

    /// None if an earlier root has taken `root`.
    pub fn claim(&mut self, root: SpanRef) -> Option<Claim> {
        if self.taken_until[root.track as usize][root.span as usize] != 0 {
            return None;
        }
        let mut claim = Claim { root, extent: self.trace.interval(root), spans: Vec::new(), batches: Vec::new() };
        let (mut waiting, mut followed) = (vec![root], HashSet::default());
        while let Some(first) = waiting.pop() {
            if first != root && self.role(first) == Some(Role::Batch) {
                claim.batches.push(first);
            } else if self.taken_until[first.track as usize][first.span as usize] == 0 {
                for cause in self.take(first, &mut claim).into_iter().filter(|&cause| followed.insert(cause)) {
                    waiting.extend(self.links.get(&cause).into_iter().flat_map(|ends| &ends.effects));
                }
            }
        }
        claim.batches.sort_unstable();
        claim.batches.dedup();
        Some(claim)
    }

    /// Takes `first` and the spans inside it, and gives the links that they are causes of.
    fn take(&mut self, first: SpanRef, claim: &mut Claim) -> Vec<(LinkSpace, u64)> {
        let track = self.trace.track_of(first);
        let (end, mut span, mut causes) = (self.end_of(first), first, Vec::new());
        while span.span < end {
            let (position, role) = (span.span as usize, self.role(span));
            let (until, links) = (self.taken_until[span.track as usize][position], track.spans.links_of(position));
            // A thread that ends one job often goes straight on with another, which names its own cause.
            let has_cause =
                |link: &Link| link.side == LinkSide::Effect && self.links.contains_key(&(link.space, link.id));
            if until != 0 {
                span.span = until;
            } else if span != first && (role == Some(Role::Batch) || links.iter().any(has_cause)) {
                claim.batches.extend((role == Some(Role::Batch) && !links.iter().any(has_cause)).then_some(span));
                span.span = self.end_of(span);
            } else {
                self.taken_until[span.track as usize][position] = if span == first { end } else { span.span + 1 };
                causes
                    .extend(links.iter().filter(|link| link.side == LinkSide::Cause).map(|link| (link.space, link.id)));
                if track.spans.mark[position] == Mark::Sound {
                    claim.spans.extend(role.map(|role| (role, span)));
                    if track.device.is_none() && self.trace.label(span).kind != Kind::Profiler {
                        claim.extent = claim.extent.hull(track.spans.interval(position));
                    }
                }
                span.span += 1;
            }
        }
        causes
    }

    /// The position of the first later span that is not inside `outer`.
    fn end_of(&self, outer: SpanRef) -> u32 {
        let (track, next) = (self.trace.track_of(outer), outer.span as usize + 1);
        let inside = if self.role(outer) == Some(Role::TaskStart) {
            let ends_task = |&label: &u32| matches!(self.roles[label as usize], Some(Role::TaskStart | Role::TaskStop));
            track.spans.label[next..].iter().position(ends_task).unwrap_or(0)
        } else if track.layout == Layout::Nested && track.device.is_none() {
            let end = self.trace.interval(outer).end;
            track.spans.start[next..].partition_point(|&start| start < end)
        } else {
            0
        };
        (next + inside) as u32
    }
}
