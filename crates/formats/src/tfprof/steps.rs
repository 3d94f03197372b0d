//! The steps of a context. Each is one call of `Session.run`, whatever that call was for.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use steplens_model::graph::Graph;
use steplens_model::{Catalog, Interval, Kind, Label, Layout, Mark, Process, Span, Step, StepId, Trace, Track};

use super::arguments::NO_NODE;
use super::draw::Placed;

/// What a step is for, by the most telling node that ran in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Other,
    Eval,
    Train,
}

#[derive(Default)]
struct Seen {
    time: Option<Interval>,
    kernels: Option<Interval>,
    purpose: Option<Purpose>,
}

/// Gives `trace` its steps and a track of markers. Returns the number and the time of each, in time order.
pub fn mark<'a>(
    graph: &Graph,
    placed: impl Iterator<Item = (bool, &'a Placed)>,
    catalog: &mut Catalog,
    trace: &mut Trace,
) -> Vec<(i64, Interval)> {
    let mut seen: BTreeMap<i64, Seen> = BTreeMap::new();
    for (is_kernel, it) in placed {
        let (step, node) = (seen.entry(it.step).or_default(), &graph.nodes[it.node as usize]);
        it.time.add_to(&mut step.time);
        if is_kernel {
            it.time.add_to(&mut step.kernels);
        }
        let purpose = if node.is_product() { Purpose::Eval } else { Purpose::Other };
        let is_training = node.is_gradient || node.op.contains("Apply");
        step.purpose = step.purpose.max(Some(if is_training { Purpose::Train } else { purpose }));
    }
    let mut steps: Vec<_> = seen.iter().filter_map(|(&number, seen)| Some((number, seen.time?))).collect();
    steps.sort_by_key(|&(_, time)| (time.start, -time.end));
    if steps.is_empty() {
        return steps;
    }

    let are_alike = seen.values().all(|step| step.purpose == seen[&steps[0].0].purpose);
    let mut markers = Track::new("Steps".to_owned(), trace.processes.len(), Layout::Nested);
    for (position, &(number, time)) in steps.iter().enumerate() {
        let name = format!("step {number}");
        let label = Label::new(catalog.text(&name), Kind::Step);
        let (label, duration) = (catalog.label(label), time.duration());
        markers.spans.push(Span { start: time.start, duration, label, source: NO_NODE, mark: Mark::Sound });
        markers.steps.push(Some(StepId::new(position)));
        let kind = match seen[&number].purpose {
            Some(Purpose::Train) => "train",
            Some(Purpose::Eval) => "eval",
            _ => "other",
        };
        trace.steps.push(Step {
            name,
            kind: (!are_alike).then(|| kind.to_owned()),
            window: time,
            host: Some(time),
            device_duration: seen[&number].kernels.map(Interval::duration),
            is_whole: true,
            inferred: false,
        });
    }
    trace.processes.push(Process { name: "Session".to_owned(), ..Process::default() });
    trace.tracks.push(markers);
    steps
}

/// See [`FileInfo::step_digests`](steplens_model::FileInfo::step_digests). Only a trace with a graph has any.
pub fn step_digests(trace: &Trace) -> Vec<u64> {
    let Some(graph) = &trace.graph else { return Vec::new() };
    let (hasher, mut digests) = (FixedState::default(), vec![0_u64; graph.timed_steps.len()]);
    for track in &trace.tracks {
        for (span, label, time) in track.spans.sound() {
            let Some(step) = track.linked_step(span) else { continue };
            let event = (trace.catalog.name(label), trace.origin + i128::from(time.start), time.duration());
            // A sum, so that the lanes do not matter.
            digests[step.position()] = digests[step.position()].wrapping_add(hasher.hash_one(event));
        }
    }
    digests.sort_unstable();
    digests
}
