//! Finds input code that no framework marks: what the main thread does between one step's work and the next, if that
//! ends with host data being handed to the model.

use steplens_model::{Interval, Kind, PS_PER_MS, Ps, SpanRef};

use super::scene::Scene;
use super::signs::Sign;
use crate::intervals::IntervalSet;

/// Anything shorter is the loop's own overhead.
const SHORTEST: Ps = PS_PER_MS;

/// The calls since the model last ran.
#[derive(Default)]
struct Pause {
    start: Option<Ps>,
    /// Whether the model had only run a part of its forward pass.
    is_within_pass: bool,
    feeds: Vec<Ps>,
    outputs: Vec<SpanRef>,
}

pub fn feeding_time(scene: &Scene<'_>) -> IntervalSet {
    let (trace, mut found) = (scene.trace, Vec::new());
    let Some(track) = scene.main_thread.filter(|&track| scene.has_sign(track, Sign::Feed)) else {
        return IntervalSet::default();
    };
    let spans = &trace.tracks[track as usize].spans;
    let (mut pause, mut model_until) = (Pause::default(), Ps::MIN);
    for (index, label, time) in spans.sound().filter(|&(_, label, _)| scene.sign(label).is_some()) {
        match scene.sign(label) {
            _ if time.start < model_until => {}
            Some(Sign::Feed) => pause.feeds.push(time.start),
            Some(Sign::Output | Sign::Sync | Sign::Collect) => {
                pause.outputs.push(SpanRef { track, span: index as u32 })
            }
            Some(sign) if sign.is_model() => {
                // JAX takes the host's arrays within the call.
                let inside = (index + 1..spans.len()).take_while(|&inner| spans.start[inner] < time.end).take(64);
                let takes_data = sign == Sign::Program
                    && inside.into_iter().any(|inner| scene.sign(spans.label[inner]) == Some(Sign::Feed));
                if takes_data || (!pause.feeds.is_empty() && sign != Sign::Optimizer && sign != Sign::Backward) {
                    found.extend(feeding(scene, &pause, time.start));
                }
                let is_within_pass = sign == Sign::Forward && trace.catalog[label].kind != Kind::Annotation;
                (pause, model_until) = (Pause { start: Some(time.end), is_within_pass, ..Pause::default() }, time.end);
            }
            _ => {}
        }
    }
    IntervalSet::of(found)
}

fn feeding(scene: &Scene<'_>, pause: &Pause, end: Ps) -> Option<Interval> {
    let (trace, steps) = (scene.trace, &scene.trace.steps);
    let mut start = pause.start.or(trace.extent.map(|extent| extent.start))?;
    if end - start < SHORTEST {
        return None;
    }
    let step = steps.partition_point(|step| step.host.unwrap_or(step.window).start <= end).checked_sub(1);
    let begins_step = step.is_some_and(|step| steps[step].host.is_some_and(|host| host.start >= start));
    if pause.is_within_pass && !begins_step {
        return None;
    }
    // What follows the model within a marked step is that step's aftermath.
    let before = step.and_then(|step| steps.get(step.checked_sub(1)?)).filter(|step| !step.inferred);
    start = start.max(before.and_then(|step| step.host).map_or(start, |host| host.end.min(end)));
    let pause_time = Interval { start, end };
    for &output in &pause.outputs {
        let within = |call: &SpanRef| trace.interval(*call).hull(pause_time) == pause_time;
        // A function that reads results is no loader, unless it makes the next batch too.
        if let Some(call) = scene.calls().stack(output).take_while(within).last().map(|call| trace.interval(call)) {
            let next_feed = pause.feeds.get(pause.feeds.partition_point(|&feed| feed < call.start));
            start = if next_feed.is_some_and(|&feed| feed < call.end) { start } else { start.max(call.end) };
        }
    }
    (end - start >= SHORTEST).then_some(Interval { start, end })
}
