//! Device work that lasts across the work queued behind it.

use steplens_model::{Catalog, Kind, KindSet, Mark, PS_PER_MS, Ps, Track};

/// Kernels do overlap on a stream, by dependent launch, but not for this long.
pub const RUNAWAY: Ps = 500 * PS_PER_MS;

/// The categories of XLA instructions that run others.
const CONTAINERS: [&str; 4] = ["while", "call", "conditional", "megacore fusion"];

/// `host_end` is the end of the last span on the host.
pub fn mark(track: &mut Track, catalog: &Catalog, host_end: Option<Ps>) {
    let spans = &mut track.spans;
    for index in 0..spans.len() {
        if spans.duration[index] < RUNAWAY || spans.mark[index] != Mark::Sound {
            continue;
        }
        let (label, end) = (catalog[spans.label[index]], spans.interval(index).end);
        let category = label.hlo.and_then(|hlo| catalog.optional(catalog[hlo].category));
        let may_hold_others =
            label.kind == Kind::HloOp && category.is_none_or(|category| CONTAINERS.contains(&category));
        // The branches of a graph run side by side under one stream's name. A real one ends while the host records.
        let graph = spans.launch_id(index).filter(|_| host_end.is_some_and(|host_end| end <= host_end + RUNAWAY / 2));
        let is_work = |other: usize| KindSet::DEVICE_WORK.contains(catalog[spans.label[other]].kind);
        let is_behind = |other: usize| is_work(other) && (graph.is_none() || spans.launch_id(other) != graph);
        let mut successors =
            (index + 1..spans.len()).take(1 << 14).take_while(|&other| spans.start[other] < end - RUNAWAY / 2);
        if is_work(index) && !may_hold_others && successors.any(is_behind) {
            spans.mark[index] = Mark::Runaway;
        }
    }
}
