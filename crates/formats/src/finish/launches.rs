//! Joins device work to the host calls that started it.

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;
use steplens_model::{LinkSide, SpanRef, Trace};

/// A host call and one piece of device work that it started.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub call: SpanRef,
    pub work: SpanRef,
}

/// Every launch of which both ends were recorded.
pub fn join_launches(trace: &Trace) -> Vec<Launch> {
    let ends = |track: usize, side| {
        let links = trace.tracks[track].spans.launch_links(side);
        links.map(move |link| (link.id, SpanRef { track: track as u32, span: link.span }))
    };
    let (devices, hosts): (Vec<usize>, Vec<usize>) =
        (0..trace.tracks.len()).partition(|&t| trace.tracks[t].device.is_some());
    if devices.is_empty() {
        return Vec::new();
    }
    let mut calls = HashMap::with_capacity(hosts.iter().map(|&track| ends(track, LinkSide::Cause).count()).sum());
    for (id, call) in hosts.iter().flat_map(|&track| ends(track, LinkSide::Cause)) {
        calls.entry(id).or_insert(call);
    }
    let work = devices.into_par_iter().flat_map_iter(|track| ends(track, LinkSide::Effect));
    work.filter_map(|(id, work)| Some(Launch { call: *calls.get(&id)?, work })).collect()
}
