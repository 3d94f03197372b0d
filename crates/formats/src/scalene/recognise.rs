//! Tells Scalene's JSON from other JSON by its first bytes, whatever the order of its keys.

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
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let members = if text.starts_with(b"{") { members(text) } else { Vec::new() };
    let is_scalenes = |&(key, value): &(&[u8], &[u8])| {
        let begins = |start: &str| {
            value.iter().copied().filter(|it| !it.is_ascii_whitespace()).take(start.len()).eq(start.bytes())
        };
        OWN.iter().any(|own| key.starts_with(own.as_bytes()))
            || LONG.iter().any(|(long, start)| key == long.as_bytes() && begins(start))
    };
    members.iter().any(is_scalenes) && !members.iter().any(|(key, _)| CHROME.iter().any(|it| it.as_bytes() == *key))
}

/// Each key of the object that `text` begins, with all that follows its colon.
fn members(text: &[u8]) -> Vec<(&[u8], &[u8])> {
    let (mut found, mut depth, mut string_start, mut last_string) = (Vec::new(), 0, None, &text[..0]);
    let mut bytes = text.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, string_start) {
            (b'\\', Some(_)) => drop(bytes.next()),
            (b'"', Some(start)) => (last_string, string_start) = (&text[start..at], None),
            (_, Some(_)) => {}
            (b'"', None) => string_start = Some(at + 1),
            (b'{' | b'[', None) => depth += 1,
            (b'}' | b']', None) if depth == 1 => break,
            (b'}' | b']', None) => depth -= 1,
            (b':', None) if depth == 1 => found.push((last_string, &text[at + 1..])),
            _ => {}
        }
    }
    found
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
