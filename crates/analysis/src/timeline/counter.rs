//! A counter's least, greatest and last value in each pixel.

use std::ops::Range;

use steplens_model::{Counter, Ps};

use super::paint::Scale;

const FANOUT: usize = 32;

type Bounds = (f64, f64);

fn widen(a: Bounds, b: Bounds) -> Bounds {
    (a.0.min(b.0), a.1.max(b.1))
}

const NOTHING: Bounds = (f64::INFINITY, f64::NEG_INFINITY);

/// The bounds of each [`FANOUT`] samples, then of each [`FANOUT`] of those, and so on.
#[derive(Debug)]
pub struct Extremes(Vec<Vec<Bounds>>);

impl Extremes {
    pub fn new(counter: &Counter) -> Self {
        let of_samples = |samples: &[(Ps, f64)]| samples.iter().map(|&(_, value)| (value, value)).fold(NOTHING, widen);
        let mut levels = vec![counter.samples.chunks(FANOUT).map(of_samples).collect::<Vec<_>>()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            levels.push(below.chunks(FANOUT).map(|chunk| chunk.iter().copied().fold(NOTHING, widen)).collect());
        }
        Self(levels)
    }

    /// The least and the greatest of the samples in `range`.
    pub fn within(&self, counter: &Counter, mut range: Range<usize>) -> Bounds {
        let mut bounds = NOTHING;
        for level in 0..=self.0.len() {
            let at = |position: usize| match level {
                0 => (counter.samples[position].1, counter.samples[position].1),
                _ => self.0[level - 1][position],
            };
            let whole = range.start.div_ceil(FANOUT)..range.end / FANOUT;
            if whole.is_empty() {
                return range.map(at).fold(bounds, widen);
            }
            bounds =
                (range.start..whole.start * FANOUT).chain(whole.end * FANOUT..range.end).map(at).fold(bounds, widen);
            range = whole;
        }
        bounds
    }

    /// The pixel and its least, greatest and last value, for each `grain` pixels in which the counter changes.
    pub fn points(&self, counter: &Counter, scale: &Scale, grain: u32) -> Vec<[f64; 4]> {
        let samples = &counter.samples[..counter.samples.partition_point(|&(time, _)| time <= scale.window.end)];
        let mut first = samples.partition_point(|&(time, _)| time < scale.window.start).saturating_sub(1);
        let mut points = Vec::new();
        while let Some(&(time, _)) = samples.get(first) {
            let pixel = scale.pixel(time).floor();
            let end =
                first + samples[first..].partition_point(|&(time, _)| scale.pixel(time) < pixel + f64::from(grain));
            let (least, greatest) = self.within(counter, first..end);
            points.push([pixel, least, greatest, samples[end - 1].1]);
            first = end;
        }
        points
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn bounds_agree_with_looking_at_every_sample(values in prop::collection::vec(any::<i16>(), 1..3000), a: prop::sample::Index, b: prop::sample::Index) {
            let counter = Counter { name: String::new(), process: 0, samples: (0..).zip(values.iter().map(|&value| value.into())).collect() };
            let (a, b) = (a.index(values.len()), b.index(values.len()));
            let range = a.min(b)..a.max(b) + 1;
            let want = values[range.clone()].iter().map(|&value| (value.into(), value.into())).fold(NOTHING, widen);
            prop_assert_eq!(Extremes::new(&counter).within(&counter, range), want);
        }
    }
}
