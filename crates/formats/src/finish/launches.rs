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
    let calls = Calls::new(|| hosts.iter().flat_map(|&track| ends(track, LinkSide::Cause)));
    let work = devices.into_par_iter().flat_map_iter(|track| ends(track, LinkSide::Effect));
    work.filter_map(|(id, work)| Some(Launch { call: calls.get(id)?, work })).collect()
}

/// The first call of each id. Ids mostly count up, and then a plain table is read in order, where a hash table would
/// miss the cache for every one.
enum Calls {
    Dense { first: u64, calls: Vec<SpanRef> },
    Sparse(HashMap<u64, SpanRef>),
}

const NO_CALL: SpanRef = SpanRef { track: u32::MAX, span: u32::MAX };

impl Calls {
    fn new<All: Iterator<Item = (u64, SpanRef)>>(all: impl Fn() -> All) -> Self {
        let (first, last, count) =
            all().fold((u64::MAX, 0, 0), |(first, last, count), (id, _)| (id.min(first), id.max(last), count + 1));
        if last.checked_sub(first).is_some_and(|width| width < 3 * count as u64) {
            let mut calls = vec![NO_CALL; (last - first) as usize + 1];
            all().for_each(|(id, call)| {
                let slot = &mut calls[(id - first) as usize];
                *slot = call.min(*slot);
            });
            return Self::Dense { first, calls };
        }
        let mut calls = HashMap::with_capacity(count);
        for (id, call) in all() {
            calls.entry(id).or_insert(call);
        }
        Self::Sparse(calls)
    }

    #[inline]
    fn get(&self, id: u64) -> Option<SpanRef> {
        match self {
            Self::Dense { first, calls } => {
                calls.get(usize::try_from(id.checked_sub(*first)?).ok()?).copied().filter(|&call| call != NO_CALL)
            }
            Self::Sparse(calls) => calls.get(&id).copied(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_ids_and_scattered_ones_give_their_first_calls() {
        for (stride, is_dense) in [(1, true), (1 << 40, false)] {
            let at = |span| SpanRef { track: 0, span };
            let calls = Calls::new(|| [7, 5, 7, 8].into_iter().zip(0..).map(|(id, span)| (id * stride, at(span))));
            assert_eq!(matches!(calls, Calls::Dense { .. }), is_dense);
            let found: Vec<_> = (4..10).map(|id| calls.get(id * stride)).collect();
            assert_eq!(found, [None, Some(at(1)), None, Some(at(0)), Some(at(3)), None]);
        }
    }
}
