//! The rules, one for each kind of finding. Each takes its time from the ledger before the next is asked.

mod advisor;
pub mod communication;
pub mod compile;
mod copies;
mod garbage;
mod host;
pub mod input;
mod launches;
mod layout;
mod precision;
mod stall;
pub mod straggler;
mod sync;

use steplens_model::Trace;

use super::ledger::{Ledger, Loss};
use super::sampled;

type Rule = fn(&mut Ledger<'_>) -> Option<Loss>;

/// The rules that suit a trace.
pub fn of(trace: &Trace) -> &'static [Rule] {
    if trace.graph.is_some() { &OF_GRAPHS } else { &RULES }
}

/// The record of a graph has neither launches nor the host's calls, which most rules go by.
const OF_GRAPHS: [Rule; 7] = [
    stall::check_first_step,
    stall::check,
    input::check,
    advisor::check_utilization,
    advisor::check_batch_norm,
    advisor::check_data_format,
    advisor::check_expensive,
];

/// From the most specific explanation to the least. The rules on gaps come after all that take the host's time.
const RULES: [Rule; 15] = [
    compile::check,
    sampled::check_compile,
    stall::check_first_step,
    stall::check,
    garbage::check,
    sampled::check_input,
    input::check,
    sync::check,
    launches::check,
    host::check,
    communication::check,
    copies::check_pageable,
    copies::check_others,
    precision::check,
    layout::check,
];
