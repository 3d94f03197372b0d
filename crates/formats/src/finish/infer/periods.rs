//! Finds the period of a sequence of events of which nothing else is known.
//!
//! Layers repeat within a step, and logging comes every so many steps. What tells the step from both is that a good
//! part of all distinct events happens exactly once in it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use steplens_model::{LabelId, Ps};

use super::Call;

const FEWEST_PERIODS: usize = 3;

/// The starts of an event that happens once in each period.
pub fn find(calls: &[Call]) -> Option<Vec<Ps>> {
    let mut positions: IndexMap<LabelId, Vec<usize>, foldhash::fast::RandomState> = IndexMap::default();
    calls.iter().enumerate().for_each(|(position, call)| positions.entry(call.label).or_default().push(position));
    let mut by_count: BTreeMap<usize, Vec<&[usize]>> = BTreeMap::new();
    positions.values().for_each(|positions| by_count.entry(positions.len()).or_default().push(positions));
    let labels = |counts| {
        by_count.range::<usize, std::ops::RangeInclusive<usize>>(counts).map(|(_, it)| it.len()).sum::<usize>()
    };

    // The fewest periods that fit: any more would be the layers of a step.
    let fitting = by_count.range(FEWEST_PERIODS..).find_map(|(&count, candidates)| {
        // A recording that begins or ends within a step has some events once more than others.
        let (once, rarer) = (labels(count - 1..=count + 1), labels(0..=count - 2));
        let is_telling = once * 100 >= (positions.len() - rarer) * 15;
        candidates
            .iter()
            .take(8)
            .find(|anchors| is_telling && is_regular(anchors, calls.len(), rarer * 10 <= positions.len()))
    });
    Some(fitting?.iter().map(|&position| calls[position].time.start).collect())
}

/// Whether most periods are about as long as each other, and they fill the sequence. The start and the end of a single
/// pass through layers are short too, but hold events of their own.
fn is_regular(anchors: &[usize], all: usize, has_few_others: bool) -> bool {
    let mut lengths: Vec<usize> = anchors.windows(2).map(|pair| pair[1] - pair[0]).collect();
    lengths.sort_unstable();
    let usual = lengths[lengths.len() / 2];
    let alike = lengths.iter().filter(|length| length.abs_diff(usual) * 10 <= usual).count();
    has_few_others && alike * 10 >= lengths.len() * 7 && usual * anchors.len() * 10 >= all * 7
}

#[cfg(test)]
mod tests {
    use steplens_model::Interval;

    use super::*;

    fn periods(text: &str) -> Option<usize> {
        let call = |(label, start): (u8, Ps)| Call { label: label.into(), time: Interval { start, end: start + 1 } };
        find(&text.bytes().zip(0..).map(call).collect::<Vec<_>>()).map(|starts| starts.len())
    }

    #[test]
    fn the_step_is_neither_a_layer_nor_the_time_between_logs() {
        let step = format!("EP{}HS", "abcdef".repeat(12));
        assert_eq!(periods(&step.repeat(10)), Some(10));
        assert_eq!(periods(&(step.repeat(5) + "L").repeat(4)), Some(20));
        assert_eq!(periods(&step), None);
        assert_eq!(periods("abcdefghij"), None);
    }
}
