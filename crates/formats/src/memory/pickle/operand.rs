//! The bytes that follow an opcode.

use super::Fault;

/// What is left of a pickle.
#[derive(Debug)]
pub struct Operands<'a>(pub &'a [u8]);

impl<'a> Operands<'a> {
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..len).ok_or(Fault::Cut)
    }

    /// An unsigned number of `WIDTH` bytes.
    #[inline]
    pub fn number<const WIDTH: usize>(&mut self) -> Result<usize, Fault> {
        let mut bytes = [0; 8];
        bytes[..WIDTH].copy_from_slice(self.take(WIDTH)?);
        u64::from_le_bytes(bytes).try_into().map_err(|_| Fault::Cut)
    }

    /// Bytes after their length, which takes `WIDTH` bytes.
    pub fn counted<const WIDTH: usize>(&mut self) -> Result<&'a [u8], Fault> {
        let len = self.number::<WIDTH>()?;
        self.take(len)
    }

    pub fn line(&mut self) -> Result<&'a [u8], Fault> {
        let len = memchr::memchr(b'\n', self.0).ok_or(Fault::Cut)?;
        Ok(&self.take(len + 1)?[..len])
    }
}

pub fn decimal(line: &[u8]) -> Option<i128> {
    str::from_utf8(line).ok()?.trim_end_matches('L').parse().ok()
}

/// An integer in two's complement, lowest byte first.
pub fn signed(bytes: &[u8]) -> Option<i128> {
    let mut wide = [if bytes.last().is_some_and(|&last| last >= 0x80) { 0xff } else { 0 }; 16];
    wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(i128::from_le_bytes(wide))
}

fn hexadecimal(digits: Option<&[u8]>) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits?).ok()?, 16).ok()
}

/// Latin-1, with `\u` and `\U` for all else.
pub fn raw_unicode(mut line: &[u8]) -> String {
    let mut text = String::new();
    while let Some(&first) = line.first() {
        let (len, code) = match line {
            [b'\\', b'u', ..] if let Some(code) = hexadecimal(line.get(2..6)) => (6, code),
            [b'\\', b'U', ..] if let Some(code) = hexadecimal(line.get(2..10)) => (10, code),
            _ => (1, first.into()),
        };
        text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        line = &line[len..];
    }
    text
}

/// A literal of Python 2's `str`, within its quotes.
pub fn quoted(line: &[u8]) -> Vec<u8> {
    let (mut rest, mut bytes) = (if let [_, inner @ .., _] = line { inner } else { &[] }, Vec::new());
    while let Some(&first) = rest.first() {
        let (len, byte) = match *rest {
            [b'\\', b'x', ..] if let Some(code) = hexadecimal(rest.get(2..4)) => (4, code as u8),
            [b'\\', b'n', ..] => (2, b'\n'),
            [b'\\', b'r', ..] => (2, b'\r'),
            [b'\\', b't', ..] => (2, b'\t'),
            [b'\\', escaped, ..] => (2, escaped),
            _ => (1, first),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    bytes
}
