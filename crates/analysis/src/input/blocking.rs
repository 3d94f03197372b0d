//! Shares out the time of the calls of each pipeline's root among the stages that hold it up.
//!
//! A stage passes a moment on to an input that is at work for it then, and keeps the rest. A stage that runs ahead
//! also has inputs at work on elements that nobody waits for yet; the ids of elements tell those apart.

use std::io;

use foldhash::{HashMap, HashSet};
use steplens_model::{Attribute, Interval, Kind, Label, SpanRef, Track, WidePs};

use super::pipeline::Pipeline;
use crate::intervals::IntervalSet;
use crate::nesting::share_out;
use crate::view::View;

/// The selected calls of one stage.
#[derive(Clone, Debug, Default)]
pub struct Calls {
    pub count: u64,
    pub total: WidePs,
    /// Without the iterators inside them on their thread.
    pub own: WidePs,
    pub slowest: Option<Interval>,
    /// When the root is called and this stage is what it waits for.
    pub blocking: IntervalSet,
}

/// An element, by the stage that hands it from one thread to another and its id there.
type Element = (usize, i128);

struct Call {
    stage: usize,
    interval: Interval,
    /// What it helps to make.
    element: Option<Element>,
    /// Whether no iterator on its thread is around it.
    is_outermost: bool,
}

/// The calls of each of `pipeline`'s stages.
pub fn measure(view: &View<'_>, pipeline: &Pipeline) -> io::Result<Vec<Calls>> {
    let mut measured = vec![Calls::default(); pipeline.stages.len()];
    if measured.is_empty() {
        return Ok(measured);
    }
    let (calls, awaited) = read_calls(view, pipeline, &mut measured)?;
    let names_elements: HashSet<usize> = awaited.keys().map(|&(stage, _)| stage).collect();

    let mut needed = vec![Vec::new(); measured.len()];
    let mut implied = vec![Vec::new(); measured.len()];
    for call in calls {
        let mut add = |part: Interval| {
            needed[call.stage].push(part);
            implied[call.stage].extend(call.is_outermost.then_some(part));
        };
        match call.element.filter(|(stage, _)| names_elements.contains(stage)) {
            Some(element) => {
                awaited.get(&element).into_iter().flat_map(|time| time.within(call.interval)).for_each(add)
            }
            None => add(call.interval),
        }
    }
    // A call that is under way when the recording starts or stops is lost, but the calls that it makes show it.
    for (position, stage) in pipeline.stages.iter().enumerate().rev() {
        if let Some(parent) = stage.parent.filter(|&parent| !pipeline.stages[parent].runs_ahead()) {
            let parts = std::mem::take(&mut implied[position]);
            needed[parent].extend(&parts);
            implied[parent].extend(parts);
        }
    }

    let mut passed = vec![IntervalSet::default(); measured.len()];
    for (position, children) in pipeline.children().into_iter().enumerate() {
        let held = match pipeline.stages[position].parent {
            Some(_) => std::mem::take(&mut passed[position]),
            None => IntervalSet::of(std::mem::take(&mut needed[position])),
        };
        let mut inputs: Vec<(usize, Interval)> =
            children.iter().flat_map(|&child| needed[child].iter().map(move |&part| (child, part))).collect();
        inputs.sort_by_key(|&(_, part)| (part.start, -part.end));
        share_out(inputs.iter().copied(), |child, part| held.within(part).for_each(|part| passed[child].push(part)));
        measured[position].blocking = held.without(&inputs.into_iter().map(|(_, part)| part).collect());
    }
    Ok(measured)
}

/// Counts and times the calls. Gives them, and when each element was waited for.
fn read_calls(
    view: &View<'_>,
    pipeline: &Pipeline,
    measured: &mut [Calls],
) -> io::Result<(Vec<Call>, HashMap<Element, IntervalSet>)> {
    let trace = view.trace;
    let is_handover = |label: &Label| {
        label.kind == Kind::Other && ["Produce", "Consume"].iter().any(|end| trace.catalog[label.name].ends_with(end))
    };
    let has_stages = |track: &Track| track.is_thread() && track.kinds.contains(Kind::Input);
    let spans = view.find(has_stages, |label| label.kind == Kind::Input || is_handover(label));
    let stage_of = |span: SpanRef| pipeline.by_label.get(&trace.label_id(span)).copied();
    let handovers: Vec<_> = spans.iter().copied().filter(|&span| stage_of(span).is_none()).collect();
    let mut ids =
        trace.map_attributes(&handovers, &[Attribute::Named("element_id")], |_, id| id[0].integer())?.into_iter();

    let (mut calls, mut awaited) = (Vec::<Call>::new(), HashMap::<Element, Vec<Interval>>::default());
    for of_track in spans.chunk_by(|a, b| a.track == b.track) {
        let (first, mut open, mut producing) = (calls.len(), Vec::<usize>::new(), None);
        for &span in of_track {
            let interval = view.interval(span);
            // The note that an element was taken may fall on the very end of the call that took it.
            let is_over = |call: &mut usize| calls[*call].interval.end < interval.end;
            while open.pop_if(is_over).is_some() {}
            let around = open.last().map(|&call| &calls[call]);
            let Some(stage) = stage_of(span) else {
                match (ids.next().flatten(), around) {
                    (Some(id), _) if trace.name(span).ends_with("Produce") => producing = Some((id, interval.end)),
                    (Some(id), Some(call)) => awaited.entry((call.stage, id)).or_default().push(call.interval),
                    _ => {}
                }
                continue;
            };
            let id = producing.filter(|&(_, end)| interval.start < end).map(|(id, _)| id);
            let element = around.map_or(pipeline.stages[stage].parent.zip(id), |call| call.element);
            let is_outermost = around.is_none();
            open.push(calls.len());
            calls.push(Call { stage, interval, element, is_outermost });

            let sums = &mut measured[stage];
            sums.count += 1;
            sums.total += WidePs::from(interval.duration());
            sums.slowest = sums.slowest.filter(|slowest| slowest.duration() >= interval.duration()).or(Some(interval));
        }
        let nested = calls[first..].iter().map(|call| (call.stage, call.interval));
        share_out(nested, |stage, part| measured[stage].own += WidePs::from(part.duration()));
    }
    Ok((calls, awaited.into_iter().map(|(element, waits)| (element, IntervalSet::of(waits))).collect()))
}
