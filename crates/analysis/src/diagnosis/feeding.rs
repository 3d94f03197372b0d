//! Finds input code that no framework marks: what the main thread does before the model runs, either at the start of a
//! step or ending with host data being handed over.

use steplens_model::{Framework, Interval, Kind, PS_PER_MS, Ps, SpanRef};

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
    launches: Vec<Ps>,
    outputs: Vec<SpanRef>,
}

pub fn feeding_time(scene: &Scene<'_>) -> IntervalSet {
    let runs_model = |&track: &u32| scene.has_sign(track, Sign::Forward) || scene.has_sign(track, Sign::Program);
    let Some(track) = scene.main_thread.filter(runs_model) else { return IntervalSet::default() };
    let (spans, mut found) = (&scene.trace.tracks[track as usize].spans, Vec::new());
    let (mut pause, mut model_until) = (Pause::default(), Ps::MIN);
    let is_sign = Vec::from_iter((0..scene.trace.catalog.labels().len() as u32).map(|it| scene.sign(it).is_some()));
    for (index, label, time) in spans.sound_among(&is_sign) {
        match scene.sign(label).filter(|_| time.start >= model_until) {
            Some(Sign::Feed) => pause.feeds.push(time.start),
            Some(Sign::Launch) => pause.launches.push(time.start),
            Some(Sign::Output | Sign::Sync | Sign::Collect) => {
                pause.outputs.push(SpanRef { track, span: index as u32 })
            }
            Some(sign) if sign.is_model() => {
                // JAX takes the host's arrays within the call.
                let mut inside = (index + 1..spans.len()).take_while(|&inner| spans.start[inner] < time.end).take(64);
                let is_fed = !pause.feeds.is_empty()
                    || (sign == Sign::Program
                        && inside.any(|inner| scene.sign(spans.label[inner]) == Some(Sign::Feed)));
                if matches!(sign, Sign::Forward | Sign::Program) {
                    found.extend(feeding(scene, &pause, time.start, is_fed));
                }
                let is_within_pass = sign == Sign::Forward && scene.trace.catalog[label].kind != Kind::Annotation;
                (pause, model_until) = (Pause { start: Some(time.end), is_within_pass, ..Pause::default() }, time.end);
            }
            _ => {}
        }
    }
    // A pipeline's stage waits for the one before it.
    let communication = scene.cores.first().and_then(|core| core.activity).filter(|_| !scene.has_device);
    communication.into_iter().fold(IntervalSet::of(found), |found, activity| found.without(&activity.comm))
}

fn feeding(scene: &Scene<'_>, pause: &Pause, mut end: Ps, is_fed: bool) -> Option<Interval> {
    let (trace, steps) = (scene.trace, &scene.trace.steps);
    let mut start = pause.start.or(trace.extent.map(|extent| extent.start)).filter(|start| end - start >= SHORTEST)?;
    let step = steps.partition_point(|step| step.host.unwrap_or(step.window).start <= end).checked_sub(1);
    let begun = step.and_then(|step| Some((step, steps[step].host.filter(|host| host.start >= start)?.start)));
    match begun {
        None if pause.is_within_pass || !is_fed => return None,
        None => {}
        // A step that is only known to begin with the model tells nothing of what comes before.
        Some((step, step_start)) if steps[step].inferred && !is_told_apart(scene, step_start, end) => {
            is_fed.then_some(())?
        }
        // Without frames, a step is seen to begin with its first op, which only takes what was loaded before.
        Some((step, step_start)) if steps[step].inferred && is_fed && !has_frames(scene) => {
            let spans = &trace.tracks[scene.main_thread? as usize].spans;
            let last = spans.start.partition_point(|&it| it < step_start).checked_sub(1);
            start = last.map_or(start, |last| start.max(step_start.min(spans.start[last] + spans.duration[last])));
        }
        // What follows the model within a step is that step's aftermath.
        Some((step, step_start)) => {
            let before = step.checked_sub(1).and_then(|before| steps[before].host);
            start = before.map_or(start, |before| start.max(before.end.min(step_start)));
        }
    }
    let pause_time = Interval { start, end };
    for &output in &pause.outputs {
        let within = |call: &SpanRef| trace.interval(*call).hull(pause_time) == pause_time;
        // A function that reads results is no loader, unless it makes the next batch too.
        if let Some(call) = scene.calls().stack(output).take_while(within).last().map(|call| trace.interval(call)) {
            let next_feed = pause.feeds.get(pause.feeds.partition_point(|&feed| feed < call.start));
            start = if next_feed.is_some_and(|&feed| feed < call.end) { start } else { start.max(call.end) };
        }
    }
    // Kernels that are launched with no data handed over are work of some other kind.
    if let Some(&launch) = pause.launches.iter().find(|&&launch| launch >= start && !is_fed) {
        end = launch;
    }
    (end - start >= SHORTEST).then_some(Interval { start, end })
}

/// Whether the start of an inferred step rests on more than its call of the model: on Python frames, which show every
/// statement, or on an op before that call.
fn is_told_apart(scene: &Scene<'_>, step_start: Ps, model_start: Ps) -> bool {
    has_frames(scene)
        || model_start - step_start >= SHORTEST
        || scene.view.file.framework == Some(Framework::PyTorch) && step_start < model_start
}

fn has_frames(scene: &Scene<'_>) -> bool {
    scene.main_thread.is_some_and(|track| scene.trace.tracks[track as usize].kinds.contains(Kind::Frame))
}
