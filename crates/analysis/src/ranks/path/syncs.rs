//! Which streams a wait is for, where PyTorch's `cuda_sync` records tell.

use std::io;

use foldhash::{HashMap, HashSet};
use steplens_model::{Attribute, Kind, SpanRef, Trace};

#[derive(Default)]
pub struct Syncs {
    /// The track that a host's call waits for, by the call's id.
    of_calls: HashMap<u64, u32>,
    /// Each track that waits for an event, with the track that records the event.
    between_streams: HashSet<(u32, u32)>,
}

impl Syncs {
    pub fn new(trace: &Trace) -> io::Result<Self> {
        let (mut records, mut streams) = (Vec::new(), HashMap::default());
        for (track, position) in trace.tracks.iter().zip(0..) {
            if let Some(number) = track.name.strip_prefix("stream ").and_then(|number| number.parse::<u64>().ok()) {
                streams.insert((track.device, number), position);
            }
            if track.kinds.contains(Kind::Sync) {
                let spans = track.spans.sound().filter(|&(_, label, _)| trace.catalog[label].kind == Kind::Sync);
                records.extend(spans.map(|(span, ..)| SpanRef { track: position, span: span as u32 }));
            }
        }
        let wanted = [Attribute::WaitingCall, Attribute::WaitingStream, Attribute::AwaitedStream];
        let read = trace.map_attributes(&records, &wanted, |record, values| {
            let track = |slot: usize| streams.get(&(trace.track_of(record).device, values[slot].unsigned()?)).copied();
            (trace.name(record) == "Stream Wait Event", values[0].unsigned(), track(1), track(2))
        })?;
        let mut syncs = Self::default();
        for (is_between_streams, call, stream, awaited) in read {
            if is_between_streams {
                syncs.between_streams.extend(stream.zip(awaited));
            } else {
                syncs.of_calls.extend(call.zip(awaited.or(stream)));
            }
        }
        Ok(syncs)
    }

    /// Whether the host's call with `id` can have waited for work on `track`.
    pub fn call_can_wait(&self, id: Option<u64>, track: u32) -> bool {
        id.and_then(|id| self.of_calls.get(&id)).is_none_or(|&awaited| awaited == track)
    }

    /// Whether `stream` waits for `other`; none if no such waits were recorded.
    pub fn stream_waits(&self, stream: u32, other: u32) -> Option<bool> {
        (!self.between_streams.is_empty()).then(|| self.between_streams.contains(&(stream, other)))
    }
}
