//! Ties the ops of PyTorch's backward pass, which run outside the model's code, to the calls that caused them.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;
use steplens_model::{Attribute, FlowPhase, FlowPoint, Kind, SpanRef};

use super::{Calls, on_threads};

const FLOW: &str = "fwdbwd";

/// Begins the name of the op around each node of the backward graph.
const EVALUATE: &str = "autograd::engine::evaluate_function";

/// Part of the name of the call in which the program waits for the whole pass.
const RUN: &str = "run_backward";

/// Each op of a backward pass with its forward op or, if it has none, the call that started the pass.
pub fn origins(calls: &Calls<'_>) -> io::Result<BTreeMap<SpanRef, SpanRef>> {
    let trace = calls.trace;
    let mut pairs = by_flows(calls);
    if pairs.is_empty() && !named(calls, |name| name.contains("Backward")).is_empty() {
        pairs = by_sequence(calls)?;
    }
    let whole = |op: SpanRef| calls.parent(op).filter(|&around| trace.name(around).starts_with(EVALUATE)).unwrap_or(op);
    let mut origins: BTreeMap<_, _> = pairs.into_iter().map(|(backward, forward)| (whole(backward), forward)).collect();

    let mut runs = named(calls, |name| name.contains(RUN));
    runs.sort_by_key(|&run| trace.interval(run).start);
    for op in named(calls, |name| name.starts_with(EVALUATE)).into_iter().filter(|&op| calls.parent(op).is_none()) {
        let start = trace.interval(op).start;
        let run = runs[..runs.partition_point(|&run| trace.interval(run).start <= start)].last();
        if let Some(&run) = run.filter(|&&run| trace.interval(run).contains(start)) {
            origins.entry(op).or_insert(run);
        }
    }
    Ok(origins)
}

fn named(calls: &Calls<'_>, is_wanted: impl Fn(&str) -> bool) -> Vec<SpanRef> {
    let catalog = &*calls.trace.catalog;
    on_threads(calls.trace, |label| {
        matches!(label.kind, Kind::Op | Kind::Frame) && label.category.is_some() && is_wanted(&catalog[label.name])
    })
}

fn by_flows(calls: &Calls<'_>) -> Vec<(SpanRef, SpanRef)> {
    let trace = calls.trace;
    let op_at = |point: &FlowPoint| {
        calls.stack(calls.at(point.track, point.time)?).find(|&span| trace.label(span).kind == Kind::Op)
    };
    let mut points: Vec<_> = trace.flows.iter().filter(|point| &trace.catalog[point.category] == FLOW).collect();
    points.sort_by_key(|point| (point.id, point.time));
    let flows = points.windows(2).filter(|pair| {
        pair[0].id == pair[1].id && pair[0].phase == FlowPhase::Start && pair[1].phase != FlowPhase::Start
    });
    flows.filter_map(|pair| op_at(pair[1]).zip(op_at(pair[0]))).collect()
}

/// Ops that make no node share the number of the next that does, so the last to have a number made its node.
fn by_sequence(calls: &Calls<'_>) -> io::Result<Vec<(SpanRef, SpanRef)>> {
    let trace = calls.trace;
    let mut ops = named(calls, |_| true);
    ops.retain(|&op| trace.label(op).kind == Kind::Op);
    ops.sort_by_key(|&op| trace.interval(op).start);
    let numbers = trace.map_attributes(&ops, &[Attribute::Sequence], |_, values| values[0].integer())?;
    let (mut forward, mut pairs) = (HashMap::default(), Vec::new());
    for (op, number) in ops.into_iter().zip(numbers).filter_map(|(op, number)| Some((op, number?))) {
        if trace.name(op).contains("Backward") {
            pairs.extend(forward.get(&number).map(|&forward| (op, forward)));
        } else {
            forward.insert(number, op);
        }
    }
    Ok(pairs)
}
