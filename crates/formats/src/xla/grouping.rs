//! Finds the steps of an XLA or TensorFlow trace.
//!
//! Old files were grouped when they were recorded. Otherwise each root claims what it caused, and failing that, a
//! TPU's own step line decides. Without any of these, steps are inferred.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;
use indexmap::IndexMap;
use steplens_model::words::counted;
use steplens_model::{DeviceKind, Diagnostics, Kind, SpanRef, StepId, Trace, Track};

use super::labels::{DATA_FUNCTION, EXECUTOR, NAMED_ROOTS};
use super::reach::Reach;
use super::{Hint, cpu_ends, cpu_runs};
use crate::finish::steps::{self, Seed, assign};
use crate::finish::{Launch, infer};

/// Fills `trace.steps` and removes the hints.
pub fn find_steps(trace: &mut Trace, launches: &[Launch], diagnostics: &mut Diagnostics) {
    cpu_ends::extend_ops(trace);
    let mut seeds = stored_groups(trace);
    if seeds.is_empty() {
        seeds = claimed_by_roots(trace, launches);
    }
    // Without a device, a call of a graph is no step by itself, and must not keep steps from being inferred.
    if seeds.iter().all(|seed| seed.host.is_none()) && trace.tracks.iter().all(|track| track.device.is_none()) {
        seeds.clear();
        trace.tracks.iter_mut().for_each(|track| track.steps = Vec::new());
    }
    if seeds.is_empty() && tpu_step_lines(trace).next().is_none() {
        seeds = inferred(trace, launches);
    }
    let mut work = steps::measure(trace, seeds.len());
    if !work.iter().any(|work| work.computes) && tpu_step_lines(trace).next().is_some() {
        seeds = in_lock_step(trace, &seeds);
        work = steps::measure(trace, seeds.len());
    }

    // Where steps run on a device, one that computes nothing there is a call on the side, or was recorded in part.
    let on_device = work.iter().any(|work| work.computes) && trace.devices.iter().all(|d| d.cutoff.is_none());
    let is_step = |seed: &Seed, work: &steps::Work| work.computes || (seed.host.is_some() && !on_device);
    let passed_over = seeds
        .iter()
        .zip(&work)
        .filter(|(seed, work)| seed.host.is_some() && !seed.inferred && !is_step(seed, work))
        .count();
    if passed_over > 0 {
        let markers = counted(passed_over as u64, "step marker");
        diagnostics.notes.push(format!("{markers} with no device computation: not counted among the steps"));
    }
    let seeds = seeds.into_iter().zip(&work).map(|(seed, work)| is_step(&seed, work).then_some(seed)).collect();
    steps::assemble(trace, seeds, &work);
    remove_hints(trace);
}

/// All that [`find_steps`] does besides finding steps.
pub fn leave_without_steps(trace: &mut Trace) {
    cpu_ends::extend_ops(trace);
    remove_hints(trace);
}

fn remove_hints(trace: &mut Trace) {
    for track in &mut trace.tracks {
        track.spans.links.retain(|link| !Hint::is_hint(link));
    }
}

fn inferred(trace: &mut Trace, launches: &[Launch]) -> Vec<Seed> {
    let seeds = infer::seeds(trace);
    let times: Vec<_> = seeds.iter().filter_map(|seed| seed.host).collect();
    if !times.is_empty() {
        steps::assign_by_launch_time(trace, &seeds, launches);
        // Programs on a CPU follow their dispatches, which must know their steps for that.
        if !trace.tracks.iter().any(Track::is_device_work) {
            let threads = trace.tracks.iter_mut().filter(|track| track.kinds.contains(Kind::Other));
            threads.for_each(|thread| infer::tie_by_time(thread, &times));
            cpu_runs::follow_dispatch_order(trace);
        }
    }
    seeds
}

fn hinted(trace: &Trace, hint: Hint) -> impl Iterator<Item = (SpanRef, u64)> {
    let tracks = trace.tracks.iter().zip(0..);
    tracks.flat_map(move |(t, track)| hint.all(&t.spans).map(move |(span, value)| (SpanRef { track, span }, value)))
}

fn hint_of(trace: &Trace, span: SpanRef, hint: Hint) -> Option<u64> {
    hint.of(&trace.track_of(span).spans, span.span)
}

fn stored_groups(trace: &mut Trace) -> Vec<Seed> {
    let mut seeds: IndexMap<u64, Seed, foldhash::fast::RandomState> = IndexMap::default();
    for track in &mut trace.tracks {
        for (span, group) in Hint::Group.all(&track.spans).collect::<Vec<_>>() {
            let (span, entry) = (span as usize, seeds.entry(group));
            let id = StepId::new(entry.index());
            let seed = entry.or_insert_with(|| Seed::marked((group as i64).to_string(), None));
            let (label, interval) = (trace.catalog[track.spans.label[span]], track.spans.interval(span));
            if let Some(title) = trace.catalog.optional(label.title) {
                title.clone_into(&mut seed.name);
            }
            if track.device.is_some() {
                assign(track, span, id);
            } else if label.kind == Kind::Step && seed.host.is_none_or(|host| host.duration() < interval.duration()) {
                seed.host = Some(interval);
            }
        }
    }
    seeds.into_values().collect()
}

fn claimed_by_roots(trace: &mut Trace, launches: &[Launch]) -> Vec<Seed> {
    let called = |trace: &Trace, test: fn(&str) -> bool| -> Vec<(SpanRef, u64)> {
        hinted(trace, Hint::Context).filter(|&(span, _)| test(trace.name(span))).collect()
    };
    let data_calls: HashSet<u64> =
        called(trace, |name| name.starts_with(DATA_FUNCTION)).iter().map(|&(_, id)| id).collect();
    let mut executors = called(trace, |name| name == EXECUTOR);
    executors.retain(|(_, call)| !data_calls.contains(call) && !launches.is_empty());
    let mut groups = loop_iterations(trace, &executors);
    if groups.is_empty() {
        groups = roots(trace, &data_calls).into_iter().map(|root| vec![root]).collect();
    }
    if groups.is_empty() {
        return Vec::new();
    }

    let (mut reach, mut seeds) = (Reach::new(trace), Vec::new());
    for members in groups {
        let root = members[0];
        if trace.track_of(root).linked_step(root.span as usize).is_some() {
            continue;
        }
        members.into_iter().for_each(|member| reach.claim(trace, member, StepId::new(seeds.len())));
        let label = trace.catalog[trace.track_of(root).spans.label[root.span as usize]];
        let number = hint_of(trace, root, Hint::Iteration).or(hint_of(trace, root, Hint::StepNumber));
        let number = number.map_or(seeds.len() as i64, |number| number as i64);
        seeds.push(match label.kind {
            Kind::Step => {
                let name = format!("{} {number}", &trace.catalog[label.title.unwrap_or(label.name)]);
                Seed::marked(name, Some(trace.interval(root)))
            }
            _ => Seed::marked(number.to_string(), None),
        });
    }
    // The export to JSON strips the links between threads.
    if !reach.crosses_threads() && seeds.is_sorted_by_key(|seed| seed.host.map(|host| host.start)) {
        steps::assign_by_launch_time(trace, &seeds, launches);
    }
    cpu_runs::follow_dispatch_order(trace);
    seeds
}

/// Higher levels first, then in time order, so that a root inside another is claimed before its turn comes.
fn roots(trace: &Trace, data_calls: &HashSet<u64>) -> Vec<SpanRef> {
    let mut levels = BTreeMap::new();
    for marker in steps::markers(trace) {
        let named = NAMED_ROOTS.iter().find(|(name, _)| *name == trace.name(marker));
        levels.insert(marker, named.map_or(1, |&(_, level)| level as i64));
    }
    levels.extend(hinted(trace, Hint::RootLevel).map(|(span, level)| (span, level as i64)));
    let mut roots: Vec<_> = levels.into_iter().filter(|&(_, level)| level > 0).collect();
    roots.retain(|&(root, _)| hint_of(trace, root, Hint::Context).is_none_or(|call| !data_calls.contains(&call)));
    roots.sort_by_key(|&(root, level)| (Reverse(level), trace.interval(root).start));
    roots.into_iter().map(|(root, _)| root).collect()
}

/// The executor's spans of each iteration of a loop within a TensorFlow graph, in time order.
fn loop_iterations(trace: &Trace, executors: &[(SpanRef, u64)]) -> Vec<Vec<SpanRef>> {
    let mut iterations: BTreeMap<(u64, u64), Vec<SpanRef>> = BTreeMap::new();
    for &(span, call) in executors {
        if let Some(iteration) = hint_of(trace, span, Hint::Iteration) {
            iterations.entry((call, iteration)).or_default().push(span);
        }
    }
    let loops: HashSet<u64> =
        iterations.keys().filter(|(_, iteration)| *iteration != 0).map(|&(call, _)| call).collect();
    let mut groups: Vec<_> =
        iterations.into_iter().filter(|((call, _), _)| loops.contains(call)).map(|(_, spans)| spans).collect();
    groups.iter_mut().for_each(|spans| spans.sort_by_key(|&span| trace.interval(span).start));
    groups.sort_by_key(|spans| trace.interval(spans[0]).start);
    groups
}

fn tpu_step_lines(trace: &Trace) -> impl Iterator<Item = usize> {
    let is_tensor_core = |device: usize| trace.devices[device].kind == DeviceKind::Tpu;
    (0..trace.tracks.len()).filter(move |&position| {
        let track = &trace.tracks[position];
        track.device.is_some_and(is_tensor_core) && track.kinds.contains(Kind::Step)
    })
}

/// The n-th step of every core is step n. It takes the n-th host marker if there are as many of those.
fn in_lock_step(trace: &mut Trace, marked: &[Seed]) -> Vec<Seed> {
    trace.tracks.iter_mut().for_each(|track| track.steps = Vec::new());
    let mut seeds = Vec::new();
    for line in tpu_step_lines(trace).collect::<Vec<_>>() {
        let track = &mut trace.tracks[line];
        for span in 0..track.spans.len() {
            assign(track, span, StepId::new(span));
            if span == seeds.len() {
                seeds.push(Seed::marked(trace.catalog.name(track.spans.label[span]).to_owned(), None));
            }
        }
    }
    if marked.len() == seeds.len() && marked.iter().all(|seed| seed.host.is_some()) { marked.to_vec() } else { seeds }
}
