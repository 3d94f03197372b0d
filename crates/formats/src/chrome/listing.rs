//! Lists all `args` of events, with no tree and few copies.

use std::borrow::Cow;

use steplens_model::{Argument, ArgumentSink};

use super::arguments::each_argument;
use crate::json::{Cursor, Form, Scan, Token, parse_tree};

/// A double holds every integer that has no more digits.
const EXACT_DIGITS: usize = 15;

/// Buffers that serve one event after another.
#[derive(Default)]
pub struct Lister {
    members: Vec<[Token<'static>; 2]>,
    json: Vec<u8>,
}

impl Lister {
    /// Adds the arguments of the event at the cursor, or none if it needs repairs or the buffer ends before it does.
    pub fn list(&mut self, cursor: &mut Cursor<'_, false>, sink: &mut dyn ArgumentSink) -> Scan<()> {
        let mut members: Vec<[Token<'_>; 2]> = std::mem::take(&mut self.members);
        each_argument(cursor, |key, value| members.push([key, value]))?;
        for &[key, value] in &members {
            let name = text(key);
            match value.form {
                Form::Absent => sink.add(&name, Argument::Null),
                Form::Boolean => sink.add(&name, Argument::Flag(value.bytes == b"true")),
                Form::Number if let Some(number) = number(value) => sink.add(&name, number),
                Form::Container => {
                    if !compact(value.bytes, &mut self.json) {
                        self.json = parse_tree(value.bytes, true).unwrap_or_default().to_string().into();
                    }
                    sink.add(&name, Argument::Json(&self.json));
                }
                _ => sink.add(&name, Argument::Text(&text(value))),
            }
        }
        members.clear();
        // This keeps the memory, but not the borrow.
        self.members = members.into_iter().map(|_| Default::default()).collect();
        Ok(())
    }
}

/// Faster than [`Token::text`] where nothing has to be replaced.
#[inline]
fn text(token: Token<'_>) -> Cow<'_, str> {
    match str::from_utf8(token.bytes) {
        Ok(text) if token.form != Form::Escaped => text.into(),
        _ => token.text(),
    }
}

#[inline]
fn number(token: Token<'_>) -> Option<Argument<'static>> {
    let is_whole = token.bytes.len() < 32 && token.bytes.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
    if is_whole { token.integer().map(Argument::Integer) } else { token.float().map(Argument::Real) }
}

/// Makes `out` a scanned container without its white space. False if it holds what not every reader of JSON takes as we
/// do: a `\u` escape, which may be half a character, a leading zero, an exponent, or a number with many digits.
fn compact(container: &[u8], out: &mut Vec<u8>) -> bool {
    let (mut is_in_string, mut is_escaped, mut digits) = (false, false, 0);
    out.clear();
    for &byte in container {
        match byte {
            b'u' if is_escaped => return false,
            _ if is_escaped => is_escaped = false,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => is_escaped = byte == b'\\',
            b'0'..=b'9' if digits >= EXACT_DIGITS || (digits == 1 && out.ends_with(b"0")) => return false,
            b'0'..=b'9' | b'.' => digits += 1,
            b'e' | b'E' if digits > 0 => return false,
            ..=b' ' => continue,
            _ => digits = 0,
        }
        out.push(byte);
    }
    true
}
