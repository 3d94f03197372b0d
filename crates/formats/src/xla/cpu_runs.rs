//! Ties XLA's ops on a CPU to the steps that dispatched them.
//!
//! A program that waits for the one before is started by that one's completion, so links lead all of a queue back
//! to its first step. But programs run in the order of their dispatch, and each run has an id.

use foldhash::HashMap;
use steplens_model::{Kind, Ps, SpanRef, StepId, Trace};

use super::Hint;
use crate::finish::steps::assign;

/// Part of the name of the call that hands one program to one device, in every version of PJRT.
const DISPATCH: &str = "Executable::ExecuteHelper";

/// Corrects the steps of the ops if there is one dispatch for each run. If not, leaves them without one, so that
/// each step is just its marker.
pub fn follow_dispatch_order(trace: &mut Trace) {
    let mut ops: Vec<(SpanRef, u64)> = Vec::new();
    let mut dispatches: Vec<(Ps, Option<StepId>)> = Vec::new();
    if !trace.tracks.iter().any(|track| track.device.is_none() && track.kinds.contains(Kind::HloOp)) {
        return;
    }
    let is_dispatch: Vec<bool> =
        trace.catalog.labels().iter().map(|label| trace.catalog[label.name].contains(DISPATCH)).collect();
    for (track, position) in trace.tracks.iter().zip(0..) {
        let runs = Hint::Run
            .all(&track.spans)
            .filter(|&(span, _)| trace.catalog[track.spans.label[span as usize]].kind == Kind::HloOp);
        ops.extend(runs.map(|(span, run)| (SpanRef { track: position, span }, run)));
        let calls = track.spans.sound().filter(|&(_, label, _)| is_dispatch[label as usize]);
        dispatches.extend(calls.map(|(index, _, interval)| (interval.start, track.linked_step(index))));
    }
    let mut starts: HashMap<u64, Ps> = HashMap::default();
    for &(op, run) in &ops {
        let start = trace.interval(op).start;
        starts.entry(run).and_modify(|first| *first = start.min(*first)).or_insert(start);
    }
    let mut runs: Vec<(Ps, u64)> = starts.into_iter().map(|(run, start)| (start, run)).collect();
    runs.sort_unstable();
    dispatches.sort_unstable();

    let is_matched =
        runs.len() == dispatches.len() && runs.iter().zip(&dispatches).all(|(run, dispatch)| dispatch.0 <= run.0);
    let step_of: HashMap<u64, Option<StepId>> =
        runs.iter().zip(&dispatches).map(|(run, dispatch)| (run.1, dispatch.1)).collect();
    for (op, run) in ops {
        let track = &mut trace.tracks[op.track as usize];
        match step_of.get(&run).copied().flatten().filter(|_| is_matched) {
            Some(step) => assign(track, op.span as usize, step),
            None => track.steps.get_mut(op.span as usize).into_iter().for_each(|step| *step = None),
        }
    }
}
