//! The conventions of XLA's and TensorFlow's profiler, which hold both in an XSpace and in the Chrome JSON that
//! is exported from one: what planes, lines and stats mean, and how events group into steps.

mod cpu_ends;
mod cpu_runs;
mod grouping;
mod hints;
mod labels;
mod lines;
mod reach;
mod stats;

pub use grouping::{find_steps, leave_without_steps};
pub use hints::{Hint, Numbers, split_off};
pub use labels::{Facts, Labeller, framework, wants_context};
pub use lines::{PlaneKind, Role};
pub use stats::{Stat, StatSet};
