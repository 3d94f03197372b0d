//! Reads the small protobuf messages that XLA's profiler stores in arguments. Damage ends a message.

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.split_off(..bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1)?;
    Some(digits.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

fn fields(mut message: &[u8], wanted: u64) -> impl Iterator<Item = Field<'_>> {
    let all = std::iter::from_fn(move || {
        let tag = varint(&mut message)?;
        let len = match tag & 7 {
            0 => return Some((tag >> 3, Field::Number(varint(&mut message)?))),
            1 => 8,
            2 => varint(&mut message)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        Some((tag >> 3, Field::Bytes(message.split_off(..len)?)))
    });
    all.filter(move |(number, _)| *number == wanted).map(|(_, field)| field)
}

/// A field that is left out is 0.
pub fn number(message: &[u8], field: u64) -> u64 {
    fields(message, field)
        .filter_map(|field| if let Field::Number(n) = field { Some(n) } else { None })
        .last()
        .unwrap_or(0)
}

/// The texts or messages in a field.
pub fn payloads(message: &[u8], field: u64) -> impl Iterator<Item = &[u8]> {
    fields(message, field).filter_map(|field| if let Field::Bytes(bytes) = field { Some(bytes) } else { None })
}
