//! AWS Neuron: its system profiles, the logs of its monitor, and its part of a recording.
//!
//! Each gives a [`Usage`](steplens_model::neuron::Usage) for each process, from which the tracks are drawn.

mod arguments;
mod draw;
mod join;
mod members;
mod merge;
pub mod monitor;
pub mod profile;
mod recorded;

use steplens_model::Format;

use self::draw::draw;
pub use self::merge::merge;
pub use self::recorded::Recorded;
use crate::json::leading_members;

/// What an execution is called if nothing tells its model.
const UNNAMED: &str = "nc_exec_running";
/// The lists that a system profile has beside its events, and which may come before them.
const OTHER_LISTS: [&str; 2] = ["cpu_util", "mem_usage"];

/// Which of Neuron's files begins with `head`, by its top-level keys.
pub fn format(head: &[u8]) -> Option<Format> {
    let members = leading_members(head);
    let has = |name: &str| members.iter().any(|&(key, _)| key == name.as_bytes());
    let is_profiles = |&(key, value): &(&[u8], &[u8])| {
        value.trim_ascii_start().starts_with(b"[")
            && profile::EVENT_LISTS.iter().chain(&OTHER_LISTS).any(|list| key == list.as_bytes())
    };
    if has("traceEvents") || has("ph") {
        None
    } else if has(steplens_neuron::monitor::KEY) || has("neuron_hardware_info") {
        Some(Format::NeuronMonitor)
    } else {
        members.iter().any(is_profiles).then_some(Format::NeuronProfile)
    }
}
