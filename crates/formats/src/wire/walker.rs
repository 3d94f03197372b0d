//! Walks the fields of a message too large to hold, through a sliding buffer.

use std::ops::Range;

use super::{Broken, Field, MAX_HEADER, Value, header};
use crate::Cause;
use crate::input::Seekable;

pub struct Walker<'a> {
    file: &'a Seekable,
    buffer: Vec<u8>,
    buffer_start: u64,
    /// How much to read when the buffer lacks what is asked for.
    pub read_ahead: usize,
    /// The start of the next field.
    pub at: u64,
    end: u64,
    /// Whether the message turned out to be broken or longer than its container.
    pub is_cut: bool,
}

impl<'a> Walker<'a> {
    pub fn new(file: &'a Seekable, message: Range<u64>, read_ahead: usize) -> Self {
        Self {
            file,
            buffer: Vec::new(),
            buffer_start: 0,
            read_ahead,
            at: message.start,
            end: message.end,
            is_cut: false,
        }
    }

    /// The next field. A payload that runs past the end is given as far as it goes, and sets `is_cut`.
    #[inline]
    pub fn next(&mut self) -> Result<Option<Field<Range<u64>>>, Cause> {
        if self.at >= self.end {
            return Ok(None);
        }
        let mut bytes = self.bytes(self.at..self.end.min(self.at + MAX_HEADER as u64))?;
        let (before, parsed) = (bytes.len(), header(&mut bytes));
        self.at += (before - bytes.len()) as u64;
        Ok(match parsed {
            Ok((number, Value::Number(value))) => Some((number, Value::Number(value))),
            Ok((number, Value::Payload(len))) => {
                let start = self.at;
                self.is_cut = len > self.end - start;
                self.at = self.end.min(start.saturating_add(len));
                Some((number, Value::Payload(start..self.at)))
            }
            Err(Broken) => {
                (self.is_cut, self.at) = (true, self.end);
                None
            }
        })
    }

    /// Whether the buffer holds the byte at `at`.
    pub fn holds(&self, at: u64) -> bool {
        (self.buffer_start..self.buffer_start + self.buffer.len() as u64).contains(&at)
    }

    /// The bytes from the next field on, as many as the buffer holds.
    pub fn ahead(&mut self) -> Result<&[u8], Cause> {
        let buffered = self.buffer_start + self.buffer.len() as u64;
        let end =
            if self.at + self.read_ahead as u64 / 2 < buffered { buffered } else { self.at + self.read_ahead as u64 };
        self.bytes(self.at..self.end.min(end))
    }

    /// Any part of the message.
    #[inline]
    pub fn bytes(&mut self, range: Range<u64>) -> Result<&[u8], Cause> {
        if range.start < self.buffer_start || range.end > self.buffer_start + self.buffer.len() as u64 {
            self.buffer_start = range.start;
            let end = range.end.max(self.end.min(range.start + self.read_ahead as u64));
            self.file.read(range.start..end, &mut self.buffer)?;
        }
        let within = (range.start - self.buffer_start) as usize..(range.end - self.buffer_start) as usize;
        self.buffer.get(within).ok_or(Cause::Changed)
    }
}
