//! Values of the document. It has no version, so one that is missing or of another type counts as unknown.

use serde_json::Value;
use steplens_model::{PS_PER_NS, PS_PER_S, Ps, TIME_LIMIT};

/// Scalene's "mb".
pub const MIB: f64 = (1 << 20) as f64;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A script may have put it in quotes.
pub fn amount(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.parse().ok())
        .filter(|amount| amount.is_finite())
        .map(|amount| amount.max(0.0))
}

pub fn percentage(value: &Value) -> Option<f64> {
    amount(value).map(|percent| (percent / 100.0).min(1.0))
}

pub fn line_number(value: &Value) -> Option<u32> {
    amount(value).filter(|number| (1.0..=u32::MAX.into()).contains(number)).map(|number| number as u32)
}

pub fn bytes(mebibytes: f64) -> u64 {
    (mebibytes * MIB).round() as u64
}

/// To the nanosecond, beyond which there is only noise.
pub fn time(seconds: f64) -> Ps {
    let nanoseconds = (seconds * (PS_PER_S / PS_PER_NS) as f64).round() as Ps;
    nanoseconds.clamp(0, TIME_LIMIT / PS_PER_NS) * PS_PER_NS
}

/// A list of `[nanoseconds, MiB]`, in time order.
pub fn memory_points(value: &Value) -> Vec<(Ps, u64)> {
    let point = |pair: &Value| Some((time(amount(&pair[0])? / 1e9), bytes(amount(&pair[1])?)));
    let mut points: Vec<_> = list(value).iter().filter_map(point).collect();
    points.sort_by_key(|&(time, _)| time);
    points
}

/// Scalene escapes these three for its page, before the text is made JSON.
pub fn unescaped(text: &str) -> String {
    text.replace("\\u003c", "<").replace("\\u003e", ">").replace("\\u0026", "&")
}
