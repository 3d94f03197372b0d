//! Decodes a code object's table of lines.

use core::iter::from_fn;

use crate::Layout;

impl Layout {
    /// The line of the instruction at `offset`, or `None` if the code is not that long. An instruction without a
    /// line, such as a jump that the compiler added, gets the last line before it.
    pub fn line_at(&self, table: &[u8], first_line: u32, offset: i64) -> Option<u32> {
        let (mut line, mut end, mut rest) = (i64::from(first_line), 0, table);
        let entry = if self.minor == 10 { pair } else { location };
        from_fn(|| entry(&mut rest)).find(|&(length, change)| {
            line = line.saturating_add(change);
            end += length;
            offset < end
        })?;
        // The first instruction of a module is on line 0.
        u32::try_from(line.max(1)).ok()
    }
}

/// In 3.10, the bytes of code that the next entry covers, and how it changes the line.
fn pair(table: &mut &[u8]) -> Option<(i64, i64)> {
    let (&[length, change], rest) = table.split_first_chunk()?;
    *table = rest;
    Some((i64::from(length), if change == 0x80 { 0 } else { i64::from(change as i8) }))
}

/// The same from 3.11 on. Only an entry's first byte has its top bit set.
fn location(table: &mut &[u8]) -> Option<(i64, i64)> {
    let (&first, rest) = table.split_first()?;
    let (body, rest) = rest.split_at_checked(rest.iter().take_while(|&&byte| byte < 0x80).count())?;
    *table = rest;
    let change = match first >> 3 & 15 {
        form @ 10..=12 => i64::from(form) - 10,
        13 | 14 => signed(body),
        _ => 0,
    };
    Some((i64::from(first & 7) * 2 + 2, change))
}

/// Groups of six bits, the lowest first, with the sign in the lowest bit.
fn signed(bytes: &[u8]) -> i64 {
    let length = bytes.iter().take_while(|&&byte| byte & 0x40 != 0).count() + 1;
    let value = bytes.iter().take(length.min(6)).rev().fold(0, |value, byte| value << 6 | i64::from(byte & 0x3f));
    if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
}
