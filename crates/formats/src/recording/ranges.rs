//! Copies a recording's NVTX ranges and marks into a framework's trace.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::{Datum, Interval, KindSet, Label, Layout, Ps, Span, Spans, TIME_LIMIT, Trace, Track};

use crate::rapids::{self, NVTX};

/// Takes those of the processes that `is_taken`, `shift` later. The framework has its own account of each thread's
/// time, so they go on tracks that occupy none.
pub fn copy_ranges(trace: &mut Trace, recorded: &Trace, shift: Ps, is_taken: impl Fn(u32) -> bool) {
    let (from, before) = (&*recorded.catalog, trace.tracks.len());
    let (mut processes, mut labels) = (HashMap::default(), HashMap::default());
    for track in &recorded.tracks {
        let process = &recorded.processes[track.process];
        let is_theirs = matches!(process.property("process_id"), &Datum::Integer(pid) if is_taken(pid as u32));
        let (mut spans, mut kinds, mut extent) = (Spans::default(), KindSet::default(), None);
        for (index, &label) in track.spans.label.iter().enumerate().take_while(|_| is_theirs) {
            let (Label { name, kind, category, .. }, time) = (from[label], track.spans.interval(index));
            let time = Interval { start: time.start.saturating_add(shift), end: time.end.saturating_add(shift) };
            if from.optional(category) != Some(NVTX) || time.start <= -TIME_LIMIT || time.end >= TIME_LIMIT {
                continue;
            }
            let label = *labels.entry(label).or_insert_with(|| {
                let catalog = Arc::make_mut(&mut trace.catalog);
                let label = Label { category: Some(catalog.text(NVTX)), ..Label::new(catalog.text(&from[name]), kind) };
                catalog.label(label)
            });
            let (source, mark) = (track.spans.source.get(index), track.spans.mark[index]);
            spans.push(Span { start: time.start, duration: time.duration(), label, source, mark });
            kinds = kinds.with(kind);
            time.add_to(&mut extent);
        }
        if !spans.is_empty() {
            let process = *processes.entry(track.process).or_insert_with(|| {
                trace
                    .processes
                    .push(steplens_model::Process { name: format!("{}, NVTX", process.name), ..process.clone() });
                trace.processes.len() - 1
            });
            let empty = Track::new(track.name.clone(), process, Layout::Async);
            trace.tracks.push(Track { sort_index: track.sort_index, spans, kinds, extent, ..empty });
        }
    }
    if let Some(records) = recorded.arguments.clone().filter(|_| trace.tracks.len() > before) {
        trace.arguments = Some(rapids::beside(records, trace.arguments.take()));
    }
}
