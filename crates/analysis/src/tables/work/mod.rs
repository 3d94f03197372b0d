//! Where the time of ops, kernels and copies goes.

mod copies;
pub mod environment;
pub mod framework_ops;
mod kernel_counters;
pub mod kernel_stats;
mod modules;
pub mod op_profile;
mod overview;
mod owners;
pub mod precisions;

use crate::Table;

pub static TABLES: &[&Table] = &[
    &overview::TABLE,
    &environment::TABLE,
    &precisions::TABLE,
    &op_profile::TABLE,
    &framework_ops::TABLE,
    &modules::TABLE,
    &kernel_stats::TABLE,
    &copies::TABLE,
    &kernel_counters::TABLE,
];

const NO_WORK: &str = "no op or kernel ran in the trace";
