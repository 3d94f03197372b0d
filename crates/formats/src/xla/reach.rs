//! Passes a step from its root to everything that the root caused: what it calls, and what those hand work to.

use steplens_model::{Kind, LabelId, Layout, LinkSide, LinkSpace, SpanRef, Spans, StepId, Trace};

use super::Hint;
use super::labels::EXECUTOR;
use crate::finish::steps::assign;

/// An id with this many spans on both sides is a constant, not a link.
const MEANINGLESS: usize = 64;

/// A pool's thread records only the two ends of a task; what lies between them is that task.
const TASK_START: &str = "ThreadpoolListener::StartRegion";
const TASK_STOP: &str = "ThreadpoolListener::StopRegion";

type Key = (LinkSpace, u64);

/// The links of a trace, by id.
pub struct Reach {
    causes: Vec<Key>,
    effects: Vec<(Key, SpanRef)>,
    /// Set on the first effect of each id that has been followed.
    followed: Vec<bool>,
}

impl Reach {
    pub fn new(trace: &Trace) -> Self {
        let (mut causes, mut effects) = (Vec::new(), Vec::new());
        for (track, position) in trace.tracks.iter().zip(0..) {
            for link in track.spans.links.iter().filter(|link| !Hint::is_hint(link)) {
                match link.side {
                    LinkSide::Cause => causes.push((link.space, link.id)),
                    LinkSide::Effect => {
                        effects.push(((link.space, link.id), SpanRef { track: position, span: link.span }))
                    }
                }
            }
        }
        rayon::join(|| causes.sort_unstable(), || effects.sort_unstable());
        Self { followed: vec![false; effects.len()], causes, effects }
    }

    /// Whether there are links between threads, and not only from launches.
    pub fn crosses_threads(&self) -> bool {
        self.effects.first().is_some_and(|((space, _), _)| *space != LinkSpace::LAUNCH)
    }

    /// Ties `root` and all that it caused to `seed`, except what an earlier root has taken.
    pub fn claim(&mut self, trace: &mut Trace, root: SpanRef, seed: StepId) {
        let mut waiting = vec![root];
        while let Some(SpanRef { track, span }) = waiting.pop() {
            let (catalog, track, first) = (&*trace.catalog, &mut trace.tracks[track as usize], span as usize);
            if track.linked_step(first).is_some() {
                continue;
            }
            let is_task = catalog.name(track.spans.label[first]) == TASK_START;
            let mut last = first;
            if is_task {
                let is_task_end = |&label: &LabelId| {
                    catalog[label].kind == Kind::Profiler && [TASK_STOP, TASK_START].contains(&catalog.name(label))
                };
                last += track.spans.label[first + 1..].iter().position(is_task_end).unwrap_or(0);
            } else if track.layout == Layout::Nested {
                last = after_descendants(&track.spans, first) - 1;
            }
            let mut index = first;
            let mut link = track.spans.links.partition_point(|link| (link.span as usize) < first);
            while index <= last {
                // An executor runs for whichever step its own link names, not the one that woke the thread.
                if track.linked_step(index).is_some() || (is_task && catalog.name(track.spans.label[index]) == EXECUTOR)
                {
                    index = after_descendants(&track.spans, index);
                    link = track.spans.links.partition_point(|link| (link.span as usize) < index);
                    continue;
                }
                assign(track, index, seed);
                while let Some(end) = track.spans.links.get(link).filter(|end| end.span as usize == index) {
                    if end.side == LinkSide::Cause && !Hint::is_hint(end) {
                        self.follow((end.space, end.id), &mut waiting);
                    }
                    link += 1;
                }
                index += 1;
            }
        }
    }

    fn follow(&mut self, key: Key, waiting: &mut Vec<SpanRef>) {
        let first = self.effects.partition_point(|&(other, _)| other < key);
        if self.effects.get(first).is_none_or(|&(other, _)| other != key)
            || std::mem::replace(&mut self.followed[first], true)
        {
            return;
        }
        let effects = self.effects[first..].iter().take_while(|&&(other, _)| other == key);
        let has_many_causes =
            || self.causes.get(self.causes.partition_point(|&other| other < key) + MEANINGLESS - 1) == Some(&key);
        if effects.clone().count() < MEANINGLESS || !has_many_causes() {
            waiting.extend(effects.map(|&(_, span)| span));
        }
    }
}

/// The position of the first span after `index` that is not inside it.
fn after_descendants(spans: &Spans, index: usize) -> usize {
    let (end, later) = (spans.interval(index).end, &spans.start[index + 1..]);
    if later.first().is_none_or(|&start| start >= end) {
        index + 1
    } else {
        index + 1 + later.partition_point(|&start| start < end)
    }
}
