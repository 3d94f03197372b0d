//! The cost of XLA's instructions.

use steplens_model::Program;

use super::Cost;

/// The cost of one execution of each of the instructions `names`. That of a `while`, a `call` or a `conditional` is
/// unknown, since the instructions inside it are timed and costed themselves.
pub fn costs(_program: &Program, names: &[&str]) -> Vec<Cost> {
    vec![Cost::default(); names.len()]
}
