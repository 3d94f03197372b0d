//! Wording that messages share.

use std::borrow::Cow;

/// A number with a comma between each three digits.
pub fn grouped(number: impl Into<u128>) -> String {
    let digits = number.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 event` or `2,000 events`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A time to three significant digits, in the unit that suits it.
pub fn readable_time(ps: impl Into<i128>) -> String {
    let ps = ps.into() as f64;
    let units = [(1e3, "ns"), (1e6, "µs"), (1e9, "ms")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| ps.abs() < scale * 999.5).unwrap_or((1e12, "s"));
    if ps == 0.0 { "0".to_owned() } else { format!("{} {unit}", three_digits(ps / scale)) }
}

/// A size to three significant digits, in powers of 1,000.
pub fn readable_bytes(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(scale, _)| bytes.abs() >= scale * 0.9995);
    unit.map_or_else(|| format!("{bytes:.0} B"), |(scale, unit)| format!("{} {unit}", three_digits(bytes / scale)))
}

/// A number to three significant digits, with at most two decimals.
pub fn three_digits(value: f64) -> String {
    let decimals = usize::from(value.abs() < 99.95) + usize::from(value.abs() < 9.995);
    format!("{value:.decimals$}")
}

/// `text` with its control characters, and those that reorder or break a line, spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
