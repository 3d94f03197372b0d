//! Shares out a thread's time among nested spans.

use steplens_model::{Interval, Ps};

/// Gives each moment to the open span that began last, so self times add up to the covered time even where spans
/// overlap only in part. `spans` are in start order, longer first; `charge` is called in time order.
#[inline]
pub fn share_out<T: Copy>(spans: impl Iterator<Item = (T, Interval)>, mut charge: impl FnMut(T, Interval)) {
    let mut sharing = Sharing::default();
    for (owner, interval) in spans {
        sharing.open(owner, interval, &mut charge);
    }
    sharing.finish(charge);
}

/// [`share_out`] a span at a time, for a caller that has more to do with each.
pub struct Sharing<T> {
    open: Vec<(T, Ps)>,
    now: Ps,
}

impl<T> Default for Sharing<T> {
    fn default() -> Self {
        Self { open: Vec::new(), now: Ps::MIN }
    }
}

impl<T: Copy> Sharing<T> {
    #[inline(always)]
    pub fn open(&mut self, owner: T, interval: Interval, charge: impl FnMut(T, Interval)) {
        self.advance(interval.start, charge);
        self.open.push((owner, interval.end));
    }

    #[inline(always)]
    pub fn finish(mut self, charge: impl FnMut(T, Interval)) {
        self.advance(Ps::MAX, charge);
    }

    #[inline(always)]
    fn advance(&mut self, until: Ps, mut charge: impl FnMut(T, Interval)) {
        while let Some(&(owner, end)) = self.open.last() {
            let stop = end.min(until);
            if stop > self.now {
                charge(owner, Interval { start: self.now, end: stop });
                self.now = stop;
            }
            if end > until {
                break;
            }
            self.open.pop();
        }
        self.now = until;
    }
}

/// Tells how deep each span of a sequence in start order lies.
#[derive(Debug, Default)]
pub struct Depth(Vec<Ps>);

impl Depth {
    /// The number of earlier spans that are still open when `interval` begins.
    pub fn next(&mut self, interval: Interval) -> usize {
        while self.0.pop_if(|end| *end <= interval.start).is_some() {}
        self.0.push(interval.end);
        self.0.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{TICKS, intervals, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_tick_goes_to_the_last_span_that_holds_it(spans in intervals()) {
            let mut owners = vec![None; TICKS as usize];
            share_out(spans.iter().copied().enumerate(), |owner, part| {
                (part.start..part.end).for_each(|tick| assert_eq!(owners[tick as usize].replace(owner), None));
            });
            let want: Vec<_> = (0..TICKS).map(|tick| spans.iter().rposition(|span| span.contains(tick))).collect();
            prop_assert_eq!(owners, want);
        }
    }
}
