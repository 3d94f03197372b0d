//! Reads the invalid JSON of writers that paste strings in unescaped.
//!
//! A broken value cannot say where it ends, so it ends at the first place where well-formed structure resumes.

use super::cursor::{Cursor, Scan, Stop, Within};
use super::token::{Form, Token, escape_len};

/// A kind of damage that can be mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    Backslash,
    Quote,
    ControlByte,
    Encoding,
    BareValue,
    Comma,
}

impl Repair {
    pub const ALL: [Self; 6] =
        [Self::Backslash, Self::Quote, Self::ControlByte, Self::Encoding, Self::BareValue, Self::Comma];

    /// Completes "a record with".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Backslash => "bare backslashes",
            Self::Quote => "bare quotes",
            Self::ControlByte => "control bytes",
            Self::Encoding => "broken UTF-8",
            Self::BareValue => "an unquoted or missing value",
            Self::Comma => "a stray or missing comma",
        }
    }
}

/// The kinds of damage met in one record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repairs(u8);

impl Repairs {
    pub fn add(&mut self, repair: Repair) {
        self.0 |= 1 << repair as u8;
    }

    pub fn contains(self, repair: Repair) -> bool {
        self.0 & 1 << repair as u8 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl<'a, const LENIENT: bool> Cursor<'a, LENIENT> {
    /// Whether what stands at `at` reads as the structure that follows a value.
    pub(super) fn ends_value(&self, at: usize, within: Within) -> Scan<bool> {
        match self.resumes(at, within) {
            Err(Stop::Incomplete) if self.is_last => Ok(true),
            answer => answer,
        }
    }

    fn resumes(&self, at: usize, within: Within) -> Scan<bool> {
        let (at, byte) = self.next_solid(at)?;
        match (within, byte) {
            (Within::Key, _) => Ok(byte == b':'),
            (Within::Object, b'"') => self.is_key(at),
            (Within::Object, b'}') | (Within::Array, b']') => self.follows_container(at + 1),
            (Within::Object, b',') => match self.next_solid(at + 1)? {
                (at, b'"') => self.is_key(at),
                (at, b'}') => self.follows_container(at + 1),
                (_, byte) => Ok(byte == b','),
            },
            (Within::Array, b',') => Ok(true),
            _ => Ok(false),
        }
    }

    fn follows_container(&self, at: usize) -> Scan<bool> {
        Ok(match self.next_solid(at)? {
            (at, b',') => {
                matches!(self.next_solid(at + 1)?.1, b'"' | b'{' | b'[' | b'}' | b']' | b',' | b'-' | b'0'..=b'9')
            }
            (at, b'"') => self.is_key(at)?,
            (_, byte) => matches!(byte, b'}' | b']' | b'{'),
        })
    }

    fn is_key(&self, quote: usize) -> Scan<bool> {
        let mut end = self.find.special(quote + 1);
        while self.byte(end)? >= 0x80 {
            end = self.find.special(end + 1);
        }
        Ok(self.byte(end)? == b'"' && self.next_solid(end + 1)?.1 == b':')
    }

    fn next_solid(&self, from: usize) -> Scan<(usize, u8)> {
        let at = self.find.solid(from);
        Ok((at, self.byte(at)?))
    }

    /// Scans a string whose text begins at `start`, whatever it holds.
    #[cold]
    pub(super) fn broken_string(&mut self, start: usize, within: Within) -> Scan<Token<'a>> {
        let mut end = start;
        loop {
            end = self.find.special(end);
            if self.byte(end)? == b'"' && self.ends_value(end + 1, within)? {
                break;
            }
            end += 1;
        }
        self.at = end + 1;
        let text = &self.bytes[start..end];
        if str::from_utf8(text).is_err() {
            self.repairs.add(Repair::Encoding);
        }
        let (mut form, mut at) = (Form::Escaped, 0);
        while let Some(&byte) = text.get(at) {
            match (byte, escape_len(&text[at..])) {
                (b'\\', Ok(len)) => at += len - 1,
                (b'\\', Err(_)) => {
                    // One invalid escape shows that nothing was escaped: the `\n` in `C:\Users\net.py` is no line break.
                    form = Form::Verbatim;
                    self.repairs.add(Repair::Backslash);
                }
                (b'"', _) => self.repairs.add(Repair::Quote),
                (..0x20, _) => self.repairs.add(Repair::ControlByte),
                _ => {}
            }
            at += 1;
        }
        Ok(Token::new(form, text))
    }

    /// Scans text such as `N/A` or `nan` that stands where a value should, up to the end of its line at most.
    #[cold]
    pub(super) fn bare_value(&mut self, start: usize, within: Within) -> Scan<Token<'a>> {
        self.at = start;
        loop {
            match self.byte(self.at)? {
                b'\n' => break,
                b',' | b'}' | b']' if self.ends_value(self.at, within)? => break,
                b'"' | b'{' => return Err(Stop::Malformed),
                _ => self.at += 1,
            }
        }
        self.repairs.add(Repair::BareValue);
        Ok(match self.bytes[start..self.at].trim_ascii() {
            [] => Token::default(),
            text => Token::new(Form::Verbatim, text),
        })
    }
}
