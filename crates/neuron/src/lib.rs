//! Reads the JSON of AWS Neuron's monitor and system trace into records, for the recorder and for the readers of logs.
//!
//! Neither has a schema or a version, so a value that is missing or of another type counts as unknown.

pub mod monitor;
pub mod trace;

use serde_json::Value;

/// Neuron writes a number now as one, now as text.
fn unsigned(value: &Value) -> Option<u64> {
    let whole = || value.as_f64().filter(|number| (0.0..u64::MAX as f64).contains(number)).map(|number| number as u64);
    value.as_u64().or_else(whole).or_else(|| value.as_str()?.parse().ok())
}

/// The same of any number.
fn real(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// Text of at most `longest` bytes, unless it is empty.
fn text(value: &Value, longest: usize) -> Option<&str> {
    value.as_str().map(|text| &text[..text.floor_char_boundary(longest)]).filter(|text| !text.is_empty())
}
