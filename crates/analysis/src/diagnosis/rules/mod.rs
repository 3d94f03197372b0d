//! The rules, one for each kind of finding. Each takes its time from the ledger before the next is asked.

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

use super::ledger::{Ledger, Loss};
use super::sampled;

/// From the most specific explanation to the least. The rules on gaps come after all that take the host's time.
pub const RULES: [fn(&mut Ledger<'_>) -> Option<Loss>; 15] = [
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
