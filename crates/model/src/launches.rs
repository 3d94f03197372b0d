//! Finds the host's call that has a launch id.
//!
//! Work is asked about in the order of its ids, so a list stays in the cache where a hash table would not.

use rayon::prelude::*;

use crate::{LinkSide, SpanRef, Trace, Track};

const NO_CALL: SpanRef = SpanRef { track: u32::MAX, span: u32::MAX };

/// The call of each launch id. Of a runtime call and the driver call within it, it is the first, which holds both.
#[derive(Debug)]
pub struct LaunchCalls {
    first: u64,
    table: Table,
}

#[derive(Debug)]
enum Table {
    /// For ids that count up: the call of each from the first on.
    Dense(Vec<SpanRef>),
    /// `starts` tells for each stretch of `1 << shift` ids from the first on where its calls begin.
    Sparse { calls: Vec<(u64, SpanRef)>, starts: Vec<usize>, shift: u32 },
}

impl LaunchCalls {
    /// Those of the tracks that are `is_wanted`.
    pub fn of(trace: &Trace, is_wanted: impl Fn(&Track) -> bool) -> Self {
        Self::new(|| {
            trace.tracks.iter().zip(0..).filter(|(track, _)| is_wanted(track)).flat_map(|(thread, track)| {
                let links = thread.spans.launch_links(LinkSide::Cause);
                links.map(move |link| (link.id, SpanRef { track, span: link.span }))
            })
        })
    }

    fn new<All: Iterator<Item = (u64, SpanRef)>>(all: impl Fn() -> All) -> Self {
        let (first, last, count) =
            all().fold((u64::MAX, 0, 0), |(first, last, count), (id, _)| (id.min(first), id.max(last), count + 1));
        let width = last.saturating_sub(first);
        if width <= 3 * count {
            let mut calls = vec![NO_CALL; width as usize + 1];
            all().for_each(|(id, call)| {
                let slot = &mut calls[(id - first) as usize];
                *slot = call.min(*slot);
            });
            return Self { first, table: Table::Dense(calls) };
        }
        let mut calls: Vec<_> = all().collect();
        calls.par_sort_by_key(|&(id, _)| id);
        let shift = ((width / (count / 4 + 1)).checked_ilog2().unwrap_or(0) + 1).min(63);
        let mut starts = Vec::new();
        for (position, &(id, _)) in calls.iter().enumerate() {
            starts.resize(((id - first) >> shift) as usize + 1, position);
        }
        starts.push(calls.len());
        Self { first, table: Table::Sparse { calls, starts, shift } }
    }

    /// The call that has `id`, if it was recorded.
    #[inline]
    pub fn get(&self, id: u64) -> Option<SpanRef> {
        let offset = id.checked_sub(self.first)?;
        match &self.table {
            Table::Dense(calls) => calls.get(usize::try_from(offset).ok()?).copied().filter(|&call| call != NO_CALL),
            Table::Sparse { calls, starts, shift } => {
                let stretch = usize::try_from(offset >> shift).ok()?;
                let calls = &calls[*starts.get(stretch)?..*starts.get(stretch + 1)?];
                calls.get(calls.partition_point(|call| call.0 < id)).filter(|call| call.0 == id).map(|call| call.1)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_does() {
        let mut seed = 1_u64;
        for (count, bits) in [(0, 4), (1, 64), (2, 64), (50, 4), (200, 9), (200, 11), (200, 40), (200, 64)] {
            let mut next = || {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                seed >> (64 - bits)
            };
            let calls: Vec<_> = (0..count).map(|span| (next(), SpanRef { track: 0, span })).collect();
            let launches = LaunchCalls::new(|| calls.iter().copied());
            assert_eq!(matches!(launches.table, Table::Dense(_)), count < 2 || bits < 10);
            for id in calls.iter().map(|call| call.0).chain((0..200).map(|_| next())).chain([0, u64::MAX]) {
                assert_eq!(launches.get(id), calls.iter().find(|call| call.0 == id).map(|call| call.1));
            }
        }
    }
}
