//! Joins device work to the host calls that started it.

use rayon::prelude::*;
use steplens_model::{LaunchCalls, LinkSide, SpanRef, Trace};

/// A host call and one piece of device work that it started.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub call: SpanRef,
    pub work: SpanRef,
}

/// Every launch of which both ends were recorded, in the order of the work.
pub fn join_launches(trace: &Trace) -> Vec<Launch> {
    let streams: Vec<_> = trace.tracks.iter().zip(0..).filter(|(track, _)| track.device.is_some()).collect();
    if streams.is_empty() {
        return Vec::new();
    }
    let calls = LaunchCalls::of(trace, |track| track.device.is_none());
    // Room for every link lets the streams be joined side by side, with no list of their own to copy.
    let unjoined = SpanRef { track: u32::MAX, span: 0 };
    let links = streams.iter().map(|(stream, _)| stream.spans.links.len()).sum();
    let mut launches: Vec<_> = rayon::iter::repeat_n(Launch { call: unjoined, work: unjoined }, links).collect();
    let mut rest = &mut launches[..];
    let rooms: Vec<_> = streams.iter().filter_map(|(it, _)| rest.split_off_mut(..it.spans.links.len())).collect();
    streams.into_par_iter().zip(rooms).for_each(|((stream, track), room)| {
        for (link, launch) in stream.spans.launch_links(LinkSide::Effect).zip(room) {
            *launch = Launch { call: calls.get(link.id).unwrap_or(unjoined), work: SpanRef { track, span: link.span } };
        }
    });
    launches.retain(|launch| launch.call != unjoined);
    launches
}
