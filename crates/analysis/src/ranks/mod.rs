//! What only several ranks together can tell: which collectives are the same, how clocks differ, and who is late.

use steplens_model::WidePs;

use crate::query::View;

/// What is kept of one rank to compare it with the others.
#[derive(Debug, Default)]
pub struct Summary;

impl Summary {
    pub fn of(_view: &View<'_>) -> Self {
        Self
    }
}

/// A rank that the others wait for, step after step.
#[derive(Clone, Debug)]
pub struct Straggler {
    pub rank: u32,
    /// One of those that wait, to compare it with.
    pub typical_rank: u32,
    /// The time over the whole selection that every rank would win if this one were no later than the next latest.
    pub cost: WidePs,
    /// The collective in which most of that is lost, such as `all-reduce`.
    pub collective: String,
    /// The steps, or without steps the collectives, in which it is late, and how many there are in all.
    pub late: (usize, usize),
    /// The start and the end of its worst lateness, after the start of the run.
    pub example: (WidePs, WidePs),
}

pub fn straggler(_ranks: &[Summary]) -> Option<Straggler> {
    None
}
