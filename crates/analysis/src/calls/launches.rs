//! Finds the host's call that has a launch id.
//!
//! Work is asked about in the order of its ids, so a sorted list stays in the cache where a hash table would not.

use rayon::prelude::*;
use steplens_model::{LinkSide, SpanRef, Trace};

pub struct Launches {
    calls: Vec<(u64, SpanRef)>,
    /// For each stretch of `1 << shift` ids after the first, where its calls begin.
    starts: Vec<usize>,
    shift: u32,
}

impl Launches {
    pub fn of(trace: &Trace) -> Self {
        let threads = trace.tracks.iter().zip(0..).filter(|(track, _)| track.is_thread());
        let calls = threads.flat_map(|(thread, track)| {
            thread.spans.launch_links(LinkSide::Cause).map(move |link| (link.id, SpanRef { track, span: link.span }))
        });
        Self::new(calls.collect())
    }

    fn new(mut calls: Vec<(u64, SpanRef)>) -> Self {
        calls.par_sort_by_key(|&(id, _)| id);
        let (first, last) = (calls.first().map_or(0, |call| call.0), calls.last().map_or(0, |call| call.0));
        let shift = (((last - first) / (calls.len() as u64 / 4 + 1)).checked_ilog2().unwrap_or(0) + 1).min(63);
        let mut starts = Vec::new();
        for (position, &(id, _)) in calls.iter().enumerate() {
            starts.resize(((id - first) >> shift) as usize + 1, position);
        }
        starts.push(calls.len());
        Self { calls, starts, shift }
    }

    /// Of a runtime call and the driver call within it, the first, which holds both.
    pub fn get(&self, id: u64) -> Option<SpanRef> {
        let stretch = usize::try_from(id.checked_sub(self.calls.first()?.0)? >> self.shift).ok()?;
        let calls = &self.calls[*self.starts.get(stretch)?..*self.starts.get(stretch + 1)?];
        calls.get(calls.partition_point(|call| call.0 < id)).filter(|call| call.0 == id).map(|call| call.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_does() {
        let mut seed = 1_u64;
        for (count, bits) in [(0, 4), (1, 64), (2, 64), (50, 4), (200, 9), (200, 40), (200, 64)] {
            let mut next = || {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                seed >> (64 - bits)
            };
            let calls: Vec<_> = (0..count).map(|span| (next(), SpanRef { track: 0, span })).collect();
            let launches = Launches::new(calls.clone());
            for id in calls.iter().map(|call| call.0).chain((0..200).map(|_| next())).chain([0, u64::MAX]) {
                assert_eq!(launches.get(id), calls.iter().find(|call| call.0 == id).map(|call| call.1));
            }
        }
    }
}
