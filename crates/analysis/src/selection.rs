//! Narrowing a run to some ranks, steps or stretch of time.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use steplens_model::WidePs;

/// The part of a run that a query is about. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Only these ranks.
    pub ranks: Option<NumberSet>,
    /// Only these steps, by position from 0.
    pub steps: Option<NumberSet>,
    /// Only from this time after the run's start.
    pub from: Option<WidePs>,
    /// Only up to this time after the run's start.
    pub to: Option<WidePs>,
}

impl Selection {
    /// Whether it leaves out some of a rank's time.
    pub fn narrows_time(&self) -> bool {
        self.steps.is_some() || self.from.is_some() || self.to.is_some()
    }
}

/// Numbers written as `3`, `0,2`, `4-7` or `2-`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumberSet(Vec<RangeInclusive<u32>>);

impl NumberSet {
    /// Whether `number` is one of them.
    pub fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// The set of `numbers`, which are in order.
    pub fn of(numbers: &[u32]) -> Self {
        Self(numbers.chunk_by(|a, b| b - a <= 1).map(|run| run[0]..=run[run.len() - 1]).collect())
    }
}

impl FromStr for NumberSet {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let last = if last.trim().is_empty() { u32::MAX } else { last.trim().parse().ok()? };
            Some(first.trim().parse().ok()?..=last).filter(|range| !range.is_empty())
        };
        text.split(',').map(range).collect::<Option<_>>().map(Self).ok_or("expected numbers such as 3, 0,2, 4-7 or 2-")
    }
}

impl fmt::Display for NumberSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |range: &RangeInclusive<u32>| match (*range.start(), *range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, u32::MAX) => format!("{first}-"),
            (first, last) => format!("{first}-{last}"),
        };
        formatter.write_str(&self.0.iter().map(part).collect::<Vec<_>>().join(","))
    }
}
