//! Tells Scalene's JSON from other JSON by its first bytes, whatever the order of its keys.

use crate::json::leading_members;

/// Top-level keys that nothing else is known to have, by their beginnings.
const OWN: [&str; 8] = [
    "alloc_samples",
    "async_profile",
    "combined_stacks",
    "entrypoint_dir",
    "max_footprint_",
    "memory_stacks",
    "native_allocations_mb",
    "start_time_perf",
];

/// Members with common names that can fill all of the first bytes, and how their values begin.
const LONG: [(&str, &str); 4] = [("files", "{\""), ("samples", "[["), ("stacks", "[[["), ("args", "[\"")];

/// Top-level keys of a Chrome trace, or of its first event. A trace may have any other key as well.
const CHROME: [&str; 4] = ["traceEvents", "ph", "schemaVersion", "displayTimeUnit"];

pub fn recognises(head: &[u8]) -> bool {
    let members = leading_members(head);
    let is_scalenes = |&(key, value): &(&[u8], &[u8])| {
        let begins = |start: &str| {
            value.iter().copied().filter(|it| !it.is_ascii_whitespace()).take(start.len()).eq(start.bytes())
        };
        OWN.iter().any(|own| key.starts_with(own.as_bytes()))
            || LONG.iter().any(|(long, start)| key == long.as_bytes() && begins(start))
    };
    members.iter().any(is_scalenes) && !members.iter().any(|(key, _)| CHROME.iter().any(|it| it.as_bytes() == *key))
}

#[cfg(test)]
mod tests {
    use super::recognises;

    #[test]
    fn any_first_member_will_do() {
        for head in [
            r#"{"program": "a \" [ {", "gpu": false, "alloc_samples": 3"#,
            "\u{feff} {\n \"files\": {\n  \"a.py\": {\"imports\": [",
            "{\"samples\" : [\n [1, 2.0],",
            r#"{"new": {"traceEvents": 1}, "stacks": [[["a.py f:1;""#,
        ] {
            assert!(recognises(head.as_bytes()), "{head}");
        }
    }

    #[test]
    fn traces_and_other_json_are_left_alone() {
        for head in [
            r#"{"samples": [{"cpu": 0"#,
            r#"{"args": {"alloc_samples": 1}, "name": "max_footprint_mb""#,
            r#"{"schemaVersion": 1, "args": ["--lr"], "entrypoint_dir": "/job""#,
            r#"{"files": {"a": 1}, "traceEvents": ["#,
            r#"[{"alloc_samples": 1"#,
            "{}\n{\"alloc_samples\": 1",
        ] {
            assert!(!recognises(head.as_bytes()), "{head}");
        }
    }
}
