//! Tables and reports over the model.
//!
//! A [`Query`] is a run, narrowed by a [`Selection`]. Each of [`TABLES`] answers one question about it, as typed
//! rows that the callers only present. An analysis reduces each rank to a small summary and merges those, so it
//! never needs all ranks in memory at once.

mod activity;
mod allocators;
mod calls;
mod cancel;
mod cost;
mod cut;
mod diagnosis;
pub mod diff;
mod flame;
mod held;
mod hue;
mod input;
mod intervals;
mod listing;
mod merge;
mod messages;
mod names;
mod nesting;
mod neuron;
mod options;
mod outline;
mod passes;
mod query;
mod ranks;
mod relay;
mod report;
mod rules;
mod sampled;
mod selection;
mod stacks;
mod table;
mod tables;
mod tfprof;
pub mod timeline;
mod timing;
mod totals;
mod view;
mod work;

pub use activity::{Breakdown, Place};
pub use cancel::Cancel;
pub use diagnosis::{Finding, Line};
pub use flame::stacks::{Charge, Quantity, StackFrame, Stacks, stacks};
pub use flame::{FlameNode, Measure, Weight, flame, sampled_flame};
pub use listing::{Filter, Listing, Sort};
pub use messages::Messages;
pub use names::{demangle, display_name, fullest_form, shorten};
pub use neuron::NeuronSummary;
pub use options::{Options, Setting, Takes};
pub use query::{Error, Query};
pub use relay::{Relay, Task};
pub use report::{Report, Section};
pub use rules::{Rules, RulesError};
pub use sampled::series::SeriesSummary;
pub use sampled::summary::ProfileSummary;
pub use selection::{NumberSet, Selection};
pub use stacks::Function;
pub use stacks::graph::{CallEdge, CallGraph, CallNode};
pub use stacks::scopes::Hierarchy;
pub use table::{Column, RowSink, Table, Unit, Value};
pub use tables::stacks::calls::NODES as CALL_GRAPH;
pub use tables::{TABLES, tables_with_rows, topic_of};
pub use timing::{StepTimes, WallTime};

#[cfg(test)]
mod testing {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use steplens_model::Interval;

    pub const TICKS: i64 = 64;

    pub fn seeded() -> Config {
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
    }

    /// Intervals within `0..TICKS`, in start order, longer first.
    pub fn intervals() -> impl Strategy<Value = Vec<Interval>> {
        prop::collection::vec((0..TICKS / 2, 0..TICKS / 2), 0..12).prop_map(|mut pairs| {
            pairs.sort_by_key(|&(start, duration)| (start, -duration));
            pairs.into_iter().map(|(start, duration)| Interval { start, end: start + duration }).collect()
        })
    }
}
