//! Shares out a thread's time among nested spans.

use steplens_model::{Interval, Ps};

/// Gives each moment to the open span that began last, so self times add up to the covered time even where spans
/// overlap only in part. `spans` are in start order, longer first; `charge` is called in time order.
#[inline]
pub fn share_out<T: Copy>(spans: impl Iterator<Item = (T, Interval)>, mut charge: impl FnMut(T, Interval)) {
    let mut open: Vec<(T, Ps)> = Vec::new();
    let mut now = Ps::MIN;
    let mut advance = |open: &mut Vec<(T, Ps)>, until: Ps| {
        while let Some(&(owner, end)) = open.last() {
            let stop = end.min(until);
            if stop > now {
                charge(owner, Interval { start: now, end: stop });
                now = stop;
            }
            if end > until {
                break;
            }
            open.pop();
        }
        now = until;
    };
    for (owner, interval) in spans {
        advance(&mut open, interval.start);
        open.push((owner, interval.end));
    }
    advance(&mut open, Ps::MAX);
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
