//! The top-level keys among the first bytes of a file, which tell whose JSON it is.

use crate::text::without_mark;

/// Each key of the object that `head` begins, with all that follows its colon. Values need not be valid or whole.
pub fn leading_members(head: &[u8]) -> Vec<(&[u8], &[u8])> {
    let text = without_mark(head).trim_ascii_start();
    if !text.starts_with(b"{") {
        return Vec::new();
    }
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
