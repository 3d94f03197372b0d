//! Finds where a training thread waits for input, from names and kinds alone.

use rayon::prelude::*;
use steplens_model::{Catalog, Kind, Label, Ps, SpanRef, Trace, Track};

use crate::view::View;

/// What a span has to do with waiting.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A graph's op that takes an element. It holds up its step on whichever thread it runs.
    Op,
    /// A call of a Python loader, which other threads make to fetch ahead.
    Loader,
    /// A stage of tf.data. A wait inside one is the pipeline's own.
    Stage,
}

/// Whether `label` is a call for the next batch of a PyTorch `DataLoader`.
pub fn is_data_loader(label: &Label, catalog: &Catalog) -> bool {
    matches!(label.kind, Kind::Op | Kind::Annotation) && catalog[label.name].starts_with("enumerate(DataLoader)")
}

fn role(label: &Label, catalog: &Catalog) -> Option<Role> {
    let name = || &catalog[label.name];
    match label.kind {
        Kind::Input => Some(Role::Stage),
        _ if is_data_loader(label, catalog) => Some(Role::Loader),
        Kind::Op if name().rsplit(':').next().is_some_and(|op| op.starts_with("IteratorGetNext")) => Some(Role::Op),
        Kind::Other if name().starts_with("IteratorGetNext") => Some(Role::Op),
        // Grain names a stage after its class and method.
        Kind::Other if name().ends_with("Iterator.__next__") => Some(Role::Loader),
        _ => None,
    }
}

/// Tells the threads that mark steps; without markers those that launch work, and without launches all.
pub fn is_training_thread(trace: &Trace) -> impl Fn(&Track) -> bool + Sync + Copy {
    let occurs = |kind: &Kind| trace.tracks.iter().any(|track| track.is_thread() && track.kinds.contains(*kind));
    let sign = [Kind::Step, Kind::Launch].into_iter().find(occurs);
    move |track| track.is_thread() && sign.is_none_or(|kind| track.kinds.contains(kind))
}

/// The selected outermost spans in which a training thread waits for input, track by track.
pub fn waits(view: &View<'_>) -> Vec<SpanRef> {
    let mut waits = of_trace(view.trace);
    waits.retain(|&wait| view.has_span(view.trace.track_of(wait), wait.span as usize));
    waits
}

/// The same, whatever is selected.
pub fn of_trace(trace: &Trace) -> Vec<SpanRef> {
    let roles: Vec<_> = trace.catalog.labels().iter().map(|label| role(label, &trace.catalog)).collect();
    if !roles.iter().any(|role| matches!(role, Some(Role::Op | Role::Loader))) {
        return Vec::new();
    }
    let (roles, is_training) = (&roles, is_training_thread(trace));
    let threads = trace.tracks.par_iter().enumerate().filter(|(_, track)| track.is_thread());
    let found = threads.flat_map_iter(|(position, track)| {
        let (mut covered_until, is_training) = (Ps::MIN, is_training(track));
        track.spans.sound_where(move |label| roles[label as usize].is_some()).filter_map(
            move |(span, label, interval)| {
                let role = roles[label as usize].filter(|_| interval.start >= covered_until)?;
                covered_until = interval.end;
                (role == Role::Op || (role == Role::Loader && is_training))
                    .then_some(SpanRef { track: position as u32, span: span as u32 })
            },
        )
    });
    found.collect()
}
