//! Sets of time. Busy time is always the size of one, so that work which overlaps is not counted twice.

use steplens_model::{Interval, Ps, partition_near};

/// Disjoint intervals in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IntervalSet(Vec<Interval>);

impl IntervalSet {
    /// Adds an interval that starts no earlier than those before it.
    #[inline]
    pub fn push(&mut self, interval: Interval) {
        match self.0.last_mut() {
            Some(last) if interval.start <= last.end => last.end = last.end.max(interval.end),
            _ => self.0.push(interval),
        }
    }

    pub fn intervals(&self) -> &[Interval] {
        &self.0
    }

    /// First start to last end.
    pub fn hull(&self) -> Option<Interval> {
        Some(self.0.first()?.hull(*self.0.last()?))
    }

    pub fn union(self, other: Self) -> Self {
        match (self.0.is_empty(), other.0.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => merged(self.0.into_iter(), other.0.into_iter()).collect(),
        }
    }

    /// The union of intervals in any order.
    pub fn of(intervals: impl IntoIterator<Item = Interval>) -> Self {
        let mut intervals: Vec<_> = intervals.into_iter().collect();
        intervals.sort();
        intervals.into_iter().collect()
    }

    pub fn size(&self) -> Ps {
        self.0.iter().map(|interval| interval.duration()).sum()
    }

    pub fn contains(&self, time: Ps) -> bool {
        self.0.get(self.0.partition_point(|interval| interval.end <= time)).is_some_and(|next| next.contains(time))
    }

    pub fn longest(&self) -> Option<Interval> {
        self.0.iter().copied().max_by_key(|interval| interval.duration())
    }

    /// The parts that are in `other` too.
    pub fn and(&self, other: &Self) -> Self {
        let (few, many) = if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        let (mut parts, mut near) = (Vec::new(), 0);
        for &window in &few.0 {
            parts.extend(many.within_near(window, &mut near).filter(|part| part.duration() > 0));
        }
        Self(parts)
    }

    /// The parts that are not in `taken`.
    pub fn without(&self, taken: &Self) -> Self {
        let (mut rest, mut ahead) = (Self::default(), &taken.0[..]);
        let mut keep = |start, end| (start < end).then(|| rest.push(Interval { start, end }));
        for &whole in &self.0 {
            let mut start = whole.start;
            while let Some((gap, later)) = ahead.split_first().filter(|(gap, _)| gap.start < whole.end) {
                keep(start, gap.start);
                start = start.max(gap.end);
                if gap.end > whole.end {
                    break;
                }
                ahead = later;
            }
            keep(start, whole.end);
        }
        rest
    }

    /// The parts that lie in `window`.
    pub fn within(&self, window: Interval) -> impl DoubleEndedIterator<Item = Interval> {
        clipped(&self.0[self.0.partition_point(|interval| interval.end < window.start)..], window)
    }

    /// The same for one of many windows in order. `near` is where the last one was found.
    #[inline]
    pub fn within_near(&self, window: Interval, near: &mut usize) -> impl Iterator<Item = Interval> + use<'_> {
        *near = partition_near(&self.0, *near, |interval| interval.end < window.start);
        clipped(&self.0[*near..], window)
    }

    /// First start to last end of the parts that lie in `window`.
    pub fn hull_within(&self, window: Interval) -> Option<Interval> {
        Some(self.within(window).next()?.hull(self.within(window).next_back()?))
    }
}

/// The parts in `window` of intervals that do not end before it.
#[inline]
fn clipped(rest: &[Interval], window: Interval) -> impl DoubleEndedIterator<Item = Interval> {
    let touching = &rest[..partition_near(rest, 0, |interval| interval.start <= window.end)];
    touching.iter().filter_map(move |interval| interval.clip(window))
}

impl FromIterator<Interval> for IntervalSet {
    /// The intervals must be in start order.
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut set = Self::default();
        intervals.into_iter().for_each(|interval| set.push(interval));
        set
    }
}

/// Two sequences in start order as one.
pub fn merged(a: impl Iterator<Item = Interval>, b: impl Iterator<Item = Interval>) -> impl Iterator<Item = Interval> {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    std::iter::from_fn(move || match (a.peek(), b.peek()) {
        (Some(first), Some(second)) if second.start < first.start => b.next(),
        (Some(_), _) => a.next(),
        (None, _) => b.next(),
    })
}

/// The size of the union of intervals in start order.
pub fn covered(intervals: impl Iterator<Item = Interval>) -> Ps {
    let add = |(total, reached): (Ps, Ps), next: Interval| {
        let end = next.end.max(reached);
        (total + (end - next.start.max(reached)), end)
    };
    intervals.fold((0, Ps::MIN), add).0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{TICKS, intervals, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn differences_and_overlaps_agree_with_ticks(a in intervals(), b in intervals()) {
            let holds = |intervals: &[Interval], tick| intervals.iter().any(|interval| interval.contains(tick));
            let (first, second) = (IntervalSet::of(a.clone()), IntervalSet::of(b.clone()));
            for tick in 0..TICKS {
                prop_assert_eq!(holds(first.without(&second).intervals(), tick), holds(&a, tick) && !holds(&b, tick));
                prop_assert_eq!(first.contains(tick), holds(&a, tick));
                prop_assert_eq!(holds(first.and(&second).intervals(), tick), holds(&a, tick) && holds(&b, tick));
            }
        }

        #[test]
        fn sizes_agree_with_counting_ticks(a in intervals(), b in intervals(), start in 0..TICKS, len in 0..TICKS) {
            let window = Interval { start, end: start + len };
            let want = (start..window.end).filter(|&tick| a.iter().chain(&b).any(|i| i.contains(tick))).count() as Ps;
            let (a, b): (IntervalSet, IntervalSet) = (a.into_iter().collect(), b.into_iter().collect());
            prop_assert_eq!(covered(merged(a.within(window), b.within(window))), want);
            prop_assert_eq!(a.union(b).within(window).map(Interval::duration).sum::<Ps>(), want);
        }
    }
}
