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
use crate::json::{ByteIndex, Cursor, Within};

/// What an execution is called if nothing tells its model.
const UNNAMED: &str = "nc_exec_running";
/// The lists that a system profile has beside its events, and which may come before them.
const OTHER_LISTS: [&str; 2] = ["cpu_util", "mem_usage"];

/// Which of Neuron's files begins with `head`, by its top-level keys.
pub fn format(head: &[u8]) -> Option<Format> {
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
    let (mut index, mut keys) = (ByteIndex::default(), Vec::new());
    let mut cursor = Cursor::new(text, index.build(text), false);
    (cursor.peek() == Ok(b'{')).then_some(())?;
    // The head ends somewhere within.
    let _ = cursor.object(|cursor, key| {
        keys.push((key.text(), cursor.peek() == Ok(b'[')));
        cursor.value(Within::Object).map(drop)
    });
    let has = |name: &str| keys.iter().any(|(key, _)| key == name);
    let is_profiles = |key: &str| profile::EVENT_LISTS.iter().chain(&OTHER_LISTS).any(|list| key == *list);
    if has("traceEvents") || has("ph") {
        None
    } else if has(steplens_neuron::monitor::KEY) || has("neuron_hardware_info") {
        Some(Format::NeuronMonitor)
    } else {
        keys.iter().any(|(key, is_list)| *is_list && is_profiles(key)).then_some(Format::NeuronProfile)
    }
}
