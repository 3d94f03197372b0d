//! Text as files hold it.

use std::borrow::Cow;

use crate::limits::MAX_CODE_TEXT;

/// `bytes` without the byte-order mark that editors on Windows put first.
pub fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// The whole characters among the first `most` bytes. Any number of records may refer to one huge text.
pub fn shortened(bytes: &[u8], most: usize) -> Cow<'_, str> {
    let begins_character = |&at: &usize| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let end = (most.saturating_sub(3)..=most).rfind(begins_character).unwrap_or(most);
    String::from_utf8_lossy(&bytes[..bytes.len().min(end)])
}

/// A path or a name, cut to its limit.
pub fn code_text(bytes: &[u8]) -> Cow<'_, str> {
    shortened(bytes, MAX_CODE_TEXT)
}
