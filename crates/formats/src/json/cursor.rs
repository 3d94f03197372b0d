//! The scanner proper.
//!
//! A scan is a pure function of the bytes from where it starts, and says [`Stop::Incomplete`] rather than guess
//! at what follows the buffer. That is what makes any split of a file give the result of reading it in one go.

use super::index::Finder;
use super::repair::{Repair, Repairs};
use super::token::{Form, Token, escape_len};
use crate::limits::MAX_JSON_DEPTH;

/// Why a scan did not finish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The buffer ends first.
    Incomplete,
    /// It is not JSON, or for a lenient cursor, beyond repair.
    Malformed,
    /// It nests deeper than [`MAX_JSON_DEPTH`].
    TooDeep,
    /// As a tree, it would have more than [`MAX_JSON_VALUES`](crate::limits::MAX_JSON_VALUES) values.
    TooMany,
}

pub type Scan<T> = Result<T, Stop>;

/// What surrounds a value, which tells a lenient cursor where a broken one ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Within {
    Object,
    Array,
    /// The value is a member's name.
    Key,
}

/// A position in a buffer. A strict cursor accepts only JSON; a lenient one repairs, and is the slow path.
#[derive(Clone, Copy)]
pub struct Cursor<'a, const LENIENT: bool> {
    pub(super) bytes: &'a [u8],
    pub(super) find: Finder<'a>,
    /// Whether the buffer ends where the file does.
    pub(super) is_last: bool,
    pub at: usize,
    pub repairs: Repairs,
}

impl<'a> Cursor<'a, false> {
    /// A cursor at the start of `bytes`, which `find` must index.
    pub fn new(bytes: &'a [u8], find: Finder<'a>, is_last: bool) -> Self {
        Self { bytes, find, is_last, at: 0, repairs: Repairs::default() }
    }

    /// A lenient cursor at `at`.
    pub fn lenient(&self, at: usize) -> Cursor<'a, true> {
        Cursor { bytes: self.bytes, find: self.find, is_last: self.is_last, at, repairs: Repairs::default() }
    }
}

impl<'a, const LENIENT: bool> Cursor<'a, LENIENT> {
    /// The whole buffer.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> Scan<u8> {
        self.bytes.get(at).copied().ok_or(Stop::Incomplete)
    }

    /// Moves past white space and gives the next byte.
    #[inline(always)]
    pub fn peek(&mut self) -> Scan<u8> {
        // No space and one space are the usual cases, and cheaper as predicted branches than as a search.
        let byte = self.byte(self.at)?;
        if byte > b' ' {
            return Ok(byte);
        }
        if let (b' ', Ok(next @ b'!'..)) = (byte, self.byte(self.at + 1)) {
            self.at += 1;
            return Ok(next);
        }
        self.at = self.find.solid(self.at);
        self.byte(self.at)
    }

    /// Scans a member's name and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Scan<Token<'a>> {
        if self.peek()? != b'"' {
            return Err(Stop::Malformed);
        }
        let key = self.string(Within::Key)?;
        if self.peek()? != b':' {
            return Err(Stop::Malformed);
        }
        self.at += 1;
        Ok(key)
    }

    /// Scans the object whose `{` is at the cursor. `member` gets each name and must scan its value.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, Token<'a>) -> Scan<()>) -> Scan<()> {
        let mut more = self.open(b'}')?;
        while more {
            let key = self.key()?;
            member(self, key)?;
            more = self.separator(b'}')?;
        }
        Ok(())
    }

    /// Scans the array whose `[` is at the cursor. `item` must scan each value.
    #[inline(always)]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        let mut more = self.open(b']')?;
        while more {
            item(self)?;
            more = self.separator(b']')?;
        }
        Ok(())
    }

    /// Moves past an opening bracket, and tells whether anything is inside.
    #[inline(always)]
    fn open(&mut self, close: u8) -> Scan<bool> {
        self.at += 1;
        if LENIENT {
            self.skip_stray_commas()?;
        }
        let is_empty = self.peek()? == close;
        self.at += usize::from(is_empty);
        Ok(!is_empty)
    }

    /// Moves past a comma or the closing bracket, and tells whether more follows.
    #[inline(always)]
    fn separator(&mut self, close: u8) -> Scan<bool> {
        let byte = self.peek()?;
        if byte == b',' {
            self.at += 1;
            if LENIENT && self.skip_stray_commas()? == close {
                self.repairs.add(Repair::Comma);
                self.at += 1;
                return Ok(false);
            }
            Ok(true)
        } else if byte == close {
            self.at += 1;
            Ok(false)
        } else if LENIENT && byte == b'"' {
            self.repairs.add(Repair::Comma);
            Ok(true)
        } else {
            Err(Stop::Malformed)
        }
    }

    fn skip_stray_commas(&mut self) -> Scan<u8> {
        while self.peek()? == b',' {
            self.repairs.add(Repair::Comma);
            self.at += 1;
        }
        self.peek()
    }

    /// Scans any value. An object or an array is checked and passed over.
    #[inline(always)]
    pub fn value(&mut self, within: Within) -> Scan<Token<'a>> {
        self.value_at_depth(within, 0)
    }

    #[inline(always)]
    fn value_at_depth(&mut self, within: Within, depth: usize) -> Scan<Token<'a>> {
        let first = self.peek()?;
        let start = self.at;
        let scanned = match first {
            b'"' => return self.string(within),
            b'0'..=b'9' | b'-' => self.number().map(|()| Form::Number),
            b'{' | b'[' => {
                // The call works on a copy so that this cursor can stay in registers.
                let mut inner = *self;
                let scanned = inner.container(depth + 1);
                (self.at, self.repairs) = (inner.at, inner.repairs);
                return scanned.map(|()| Token::new(Form::Container, &self.bytes[start..self.at]));
            }
            b't' => self.word(b"true").map(|()| Form::Boolean),
            b'f' => self.word(b"false").map(|()| Form::Boolean),
            b'n' => self.word(b"null").map(|()| Form::Absent),
            _ => Err(Stop::Malformed),
        };
        if LENIENT && scanned != Err(Stop::Incomplete) && (scanned.is_err() || !self.ends_value(self.at, within)?) {
            return self.bare_value(start, within);
        }
        Ok(match scanned? {
            Form::Absent => Token::default(),
            form => Token::new(form, &self.bytes[start..self.at]),
        })
    }

    #[inline(never)]
    fn container(&mut self, depth: usize) -> Scan<()> {
        if depth > MAX_JSON_DEPTH {
            Err(Stop::TooDeep)
        } else if self.byte(self.at)? == b'{' {
            self.object(|cursor, _| cursor.value_at_depth(Within::Object, depth).map(drop))
        } else {
            self.array(|cursor| cursor.value_at_depth(Within::Array, depth).map(drop))
        }
    }

    #[inline(always)]
    fn word(&mut self, word: &[u8]) -> Scan<()> {
        for &expected in word {
            if self.byte(self.at)? != expected {
                return Err(Stop::Malformed);
            }
            self.at += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self) -> Scan<()> {
        self.at += usize::from(self.byte(self.at)? == b'-');
        let mut next = self.digits()?;
        if next == b'.' {
            self.at += 1;
            next = self.digits()?;
        }
        if next | 0x20 == b'e' {
            self.at += 1 + usize::from(matches!(self.byte(self.at + 1)?, b'+' | b'-'));
            self.digits()?;
        }
        Ok(())
    }

    /// Moves past one or more digits and gives the byte after them.
    #[inline(always)]
    fn digits(&mut self) -> Scan<u8> {
        let start = self.at;
        self.at = self.find.non_digit(start);
        let next = self.byte(self.at)?;
        if self.at == start { Err(Stop::Malformed) } else { Ok(next) }
    }

    #[inline(always)]
    fn string(&mut self, within: Within) -> Scan<Token<'a>> {
        let start = self.at + 1;
        let stop = self.find.special(start);
        let scanned = match self.byte(stop)? {
            b'"' => Ok((stop, Form::Plain)),
            _ => special_string(self.bytes, self.find, start),
        };
        if LENIENT && scanned != Err(Stop::Incomplete) {
            let is_sound = match scanned {
                Ok((end, _)) => self.ends_value(end + 1, within)?,
                Err(_) => false,
            };
            if !is_sound {
                return self.broken_string(start, within);
            }
        }
        let (end, form) = scanned?;
        self.at = end + 1;
        Ok(Token::new(form, &self.bytes[start..end]))
    }
}

/// The closing quote and the form of a valid string with escapes or non-ASCII text.
#[inline(never)]
fn special_string(bytes: &[u8], find: Finder<'_>, start: usize) -> Scan<(usize, Form)> {
    let (mut at, mut form) = (start, Form::Plain);
    loop {
        at = find.special(at);
        match *bytes.get(at).ok_or(Stop::Incomplete)? {
            b'"' => return str::from_utf8(&bytes[start..at]).map(|_| (at, form)).map_err(|_| Stop::Malformed),
            b'\\' => {
                form = Form::Escaped;
                at += escape_len(&bytes[at..])?;
            }
            ..0x20 => return Err(Stop::Malformed),
            _ => at += 1,
        }
    }
}
