//! A scanned value, still as its bytes, and its decoding.

use std::borrow::Cow;

use super::cursor::{Scan, Stop};
use super::number;

/// How a token's bytes are to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Missing, or `null`.
    #[default]
    Absent,
    /// A string without escapes.
    Plain,
    /// A string whose backslashes are escapes.
    Escaped,
    /// Text whose backslashes are themselves.
    Verbatim,
    Number,
    Boolean,
    /// An object or an array, with its brackets.
    Container,
}

/// A value. The bytes of a string are without its quotes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token<'a> {
    pub form: Form,
    pub bytes: &'a [u8],
}

impl<'a> Token<'a> {
    #[inline(always)]
    pub fn new(form: Form, bytes: &'a [u8]) -> Self {
        Self { form, bytes }
    }

    #[inline(always)]
    pub fn is_present(self) -> bool {
        self.form != Form::Absent
    }

    /// The value as text; empty if absent.
    pub fn text(self) -> Cow<'a, str> {
        match self.form {
            Form::Escaped => Cow::Owned(unescape(self.bytes)),
            _ => String::from_utf8_lossy(self.bytes),
        }
    }

    /// Microseconds as exact picoseconds. Numbers in quotes count.
    #[inline]
    pub fn picoseconds(self) -> Option<i128> {
        number::scaled::<6>(self.bytes)
    }

    /// The nearest integer. Numbers in quotes count.
    #[inline]
    pub fn integer(self) -> Option<i128> {
        number::scaled::<0>(self.bytes)
    }

    /// A finite number. Numbers in quotes count.
    pub fn float(self) -> Option<f64> {
        str::from_utf8(self.bytes).ok()?.parse().ok().filter(|value: &f64| value.is_finite())
    }
}

/// The length of the escape whose backslash is the first of `bytes`.
pub fn escape_len(bytes: &[u8]) -> Scan<usize> {
    match bytes.get(1).ok_or(Stop::Incomplete)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Ok(2),
        b'u' if !bytes[2..].iter().take(4).all(u8::is_ascii_hexdigit) => Err(Stop::Malformed),
        b'u' if bytes.len() < 6 => Err(Stop::Incomplete),
        b'u' => Ok(6),
        _ => Err(Stop::Malformed),
    }
}

fn unescape(mut rest: &[u8]) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest) {
        text.push_str(&String::from_utf8_lossy(&rest[..at]));
        rest = &rest[at..];
        // A run of `\u` escapes is decoded together, since two may form one character.
        let mut units = Vec::new();
        while let Some(unit) = rest.strip_prefix(b"\\u").and_then(code_unit) {
            units.push(unit);
            rest = &rest[6..];
        }
        if units.is_empty() {
            text.push(match rest.get(1).copied().unwrap_or(b'\\') {
                b'b' => '\u{8}',
                b'f' => '\u{c}',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                byte => char::from(byte),
            });
            rest = rest.get(2..).unwrap_or_default();
        }
        text.push_str(&String::from_utf16_lossy(&units));
    }
    text + &String::from_utf8_lossy(rest)
}

fn code_unit(digits: &[u8]) -> Option<u16> {
    u16::from_str_radix(str::from_utf8(digits.get(..4)?).ok()?, 16).ok()
}
