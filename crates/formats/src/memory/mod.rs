//! Allocators, from the events of a trace and from PyTorch's memory snapshots.

mod kineto;
mod pickle;
mod sites;
pub mod snapshot;
mod xla;

use std::io;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use steplens_model::memory::{Allocator, AllocatorSource, Detail, Event, Origin, Site};
use steplens_model::{
    Attribute, Catalog, Contents, Datum, Kind, KindSet, Label, Ps, SPANS_PER_TASK, SpanRef, Trace, clamp_time,
};

/// XLA's export to JSON may write its events as instants.
const EVENT_KINDS: KindSet = KindSet::of(&[Kind::Memory, Kind::Instant]);

/// A trace's own events, and the snapshots that were taken of its process.
#[derive(Debug, Default)]
struct Sources {
    snapshots: Vec<(String, Arc<dyn Contents>)>,
}

/// Lets `trace` give its allocators, if it has any. Nothing is decoded yet.
pub fn offer_allocators(trace: &mut Trace) {
    let is_event = |label: &Label| is_among(label, &trace.catalog, &[kineto::EVENTS, xla::EVENTS].concat());
    let mut labels = trace.catalog.labels().iter().filter(|label| EVENT_KINDS.contains(label.kind));
    if trace.tracks.iter().any(|track| track.kinds.intersects(EVENT_KINDS)) && labels.any(is_event) {
        trace.allocators = Some(Arc::new(Sources::default()));
    }
}

/// Adds the allocators of `snapshots`, each with its file's name, to those of `trace`.
pub fn join_snapshots(trace: &mut Trace, snapshots: Vec<(String, Arc<dyn Contents>)>) {
    trace.allocators = Some(Arc::new(Sources { snapshots }));
}

impl AllocatorSource for Sources {
    fn allocators(&self, trace: &Trace) -> io::Result<Vec<Allocator>> {
        let mut allocators = xla::allocators(trace)?;
        allocators.extend(kineto::allocators(trace)?);
        for (file, contents) in &self.snapshots {
            for snapshot in contents.traces()?.iter() {
                let Some(source) = &snapshot.allocators else { continue };
                for mut allocator in source.allocators(snapshot)? {
                    for time in allocator.events.iter_mut().filter_map(|event| event.time.as_mut()) {
                        *time = clamp_time(snapshot.origin + i128::from(*time) - trace.origin);
                    }
                    allocators.push(Allocator { name: format!("{} ({file})", allocator.name), ..allocator });
                }
            }
        }
        Ok(allocators)
    }

    fn sites(&self, trace: &Trace, origins: &[Origin], detail: Detail) -> io::Result<Vec<Arc<Site>>> {
        sites::of(trace, origins, detail)
    }
}

fn is_among(label: &Label, catalog: &Catalog, names: &[&str]) -> bool {
    EVENT_KINDS.contains(label.kind) && names.contains(&&catalog[label.name])
}

type ByName<T> = IndexMap<String, T, foldhash::fast::RandomState>;

/// The events that one task has decoded.
#[derive(Default)]
struct Part {
    events: Vec<Event>,
    /// Where each allocator's are among them.
    positions: ByName<Vec<usize>>,
    /// The allocator of the event at hand.
    name: String,
}

/// Decodes the spans that have one of `names` into allocators, which come in the order of their names. `decode` gets
/// the values of `keys`, and writes the allocator's name into its last argument.
fn gather(
    trace: &Trace,
    names: &[&str],
    keys: &[&'static str],
    decode: impl Fn(SpanRef, &[Datum<'_>], &mut String) -> Option<Event> + Sync,
) -> io::Result<Vec<Allocator>> {
    let chosen: Vec<bool> = trace.catalog.labels().iter().map(|label| is_among(label, &trace.catalog, names)).collect();
    if !chosen.contains(&true) {
        return Ok(Vec::new());
    }
    let tracks = trace.tracks.par_iter().enumerate().filter(|(_, track)| track.kinds.intersects(EVENT_KINDS));
    let spans: Vec<SpanRef> = tracks
        .flat_map_iter(|(position, track)| {
            let spans = track.spans.sound_where(|label| chosen[label as usize]);
            spans.map(move |(span, ..)| SpanRef { track: position as u32, span: span as u32 })
        })
        .collect();

    let wanted: Vec<_> = keys.iter().copied().map(Attribute::Named).collect();
    let parts = trace.fold_attributes(&spans, &wanted, |part: &mut Part, position, values| {
        part.name.clear();
        let Some(event) = decode(spans[position], values, &mut part.name) else { return };
        match part.positions.get_mut(&part.name) {
            Some(positions) => positions.push(part.events.len()),
            None => drop(part.positions.insert(part.name.clone(), vec![part.events.len()])),
        }
        if part.events.is_empty() {
            part.events.reserve_exact(spans.len().min(SPANS_PER_TASK));
        }
        part.events.push(event);
    })?;
    // Events are large, so they are sorted by reference and copied once.
    let mut by_name = ByName::<Vec<(Option<Ps>, &Event)>>::default();
    for Part { events, positions, .. } in &parts {
        for (name, positions) in positions {
            by_name.entry(name.clone()).or_default().extend(positions.iter().map(|&at| (events[at].time, &events[at])));
        }
    }
    // Shorter first, so that numbers are in order.
    by_name.sort_by(|a, _, b, _| (a.len(), a).cmp(&(b.len(), b)));
    let allocator = |(name, mut events): (String, Vec<(Option<Ps>, &Event)>)| {
        // Events of one time stay in the order of the file.
        events.sort_by_key(|&(time, _)| time);
        Allocator { name, events: events.par_iter().map(|&(_, event)| event.clone()).collect(), ..Allocator::default() }
    };
    Ok(Vec::from_iter(by_name).into_par_iter().map(allocator).collect())
}
