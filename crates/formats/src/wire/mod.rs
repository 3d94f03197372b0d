//! Protobuf's wire format, read in place.

mod walker;

pub use self::walker::Walker;

/// The longest tag and length that can precede a payload.
pub const MAX_HEADER: usize = 20;

/// The bytes are no well-formed message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broken;

/// The value of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<P> {
    /// A varint or a fixed-width number, as its bits.
    Number(u64),
    /// A string, bytes or a message: the bytes, or only their place or length.
    Payload(P),
}

/// A field's number and its value.
pub type Field<P> = (u64, Value<P>);

#[inline(always)]
pub fn varint(bytes: &mut &[u8]) -> Result<u64, Broken> {
    match **bytes {
        [first @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Ok(first.into())
        }
        [first, second @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Ok(u64::from(first & 0x7f) | u64::from(second) << 7)
        }
        _ => long_varint(bytes),
    }
}

/// Times take five to eight bytes, and no branch could predict how many, so those are decoded without one.
#[inline(always)]
fn long_varint(bytes: &mut &[u8]) -> Result<u64, Broken> {
    const CONTINUES: u64 = 0x8080_8080_8080_8080;
    let word = bytes.first_chunk().map_or(CONTINUES, |&word| u64::from_le_bytes(word));
    let last = !word & CONTINUES;
    if last == 0 {
        return any_varint(bytes);
    }
    *bytes = &bytes[last.trailing_zeros() as usize / 8 + 1..];
    let sevens = word & (last ^ (last - 1)) & !CONTINUES;
    let pairs = sevens & 0x007f_007f_007f_007f | (sevens & 0x7f00_7f00_7f00_7f00) >> 1;
    let fours = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    Ok(fours & 0x0fff_ffff | (fours >> 32) << 28)
}

#[inline(always)]
fn any_varint(bytes: &mut &[u8]) -> Result<u64, Broken> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Ok(value);
        }
    }
    Err(Broken)
}

#[inline(always)]
fn fixed<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Broken> {
    let (value, rest) = bytes.split_first_chunk().ok_or(Broken)?;
    *bytes = rest;
    Ok(*value)
}

/// Takes a field's number and its value off `bytes`, but of a payload only the length.
#[inline(always)]
pub fn header(bytes: &mut &[u8]) -> Result<Field<u64>, Broken> {
    let tag = varint(bytes)?;
    let value = match tag & 7 {
        _ if tag < 8 => return Err(Broken),
        0 => Value::Number(varint(bytes)?),
        2 => Value::Payload(varint(bytes)?),
        1 => Value::Number(u64::from_le_bytes(fixed(bytes)?)),
        5 => Value::Number(u32::from_le_bytes(fixed(bytes)?).into()),
        _ => return Err(Broken),
    };
    Ok((tag >> 3, value))
}

/// Takes a whole field off `bytes`.
#[inline(always)]
pub fn field<'a>(bytes: &mut &'a [u8]) -> Result<Field<&'a [u8]>, Broken> {
    Ok(match header(bytes)? {
        (number, Value::Number(value)) => (number, Value::Number(value)),
        (number, Value::Payload(len)) => {
            let (payload, rest) = bytes.split_at_checked(usize::try_from(len).map_err(|_| Broken)?).ok_or(Broken)?;
            *bytes = rest;
            (number, Value::Payload(payload))
        }
    })
}

/// The fields of a message, up to the first that is broken.
pub fn fields(mut bytes: &[u8]) -> impl Iterator<Item = Field<&[u8]>> {
    std::iter::from_fn(move || field(&mut bytes).ok()).fuse()
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The values of a repeated number, packed or not.
pub fn repeated(message: &[u8], number: u64, is_fixed: bool) -> impl Iterator<Item = u64> {
    fields(message).filter(move |&(other, _)| other == number).flat_map(move |(_, value)| {
        let (single, mut packed) = match value {
            Value::Number(value) => (Some(value), &[][..]),
            Value::Payload(packed) => (None, packed),
        };
        single.into_iter().chain(std::iter::from_fn(move || match is_fixed {
            true => Some(u64::from_le_bytes(packed.split_off(..8)?.try_into().ok()?)),
            false => varint(&mut packed).ok(),
        }))
    })
}

/// The values of a repeated text or message.
pub fn payloads(message: &[u8], number: u64) -> impl Iterator<Item = &[u8]> {
    fields(message).filter_map(move |field| match field {
        (other, Value::Payload(payload)) if other == number => Some(payload),
        _ => None,
    })
}

/// A single text or message; empty if there is none.
pub fn payload(message: &[u8], number: u64) -> &[u8] {
    payloads(message, number).next().unwrap_or_default()
}

/// A single number.
pub fn number(message: &[u8], number: u64) -> Option<u64> {
    fields(message).find_map(|field| match field {
        (other, Value::Number(value)) if other == number => Some(value),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn the_fast_varint_agrees_with_the_plain_one(mut bytes in prop::collection::vec(any::<u8>(), 0..14), len in 0..12_usize) {
            bytes.iter_mut().take(len).for_each(|byte| *byte |= 0x80);
            let (mut fast, mut plain) = (&bytes[..], &bytes[..]);
            prop_assert_eq!((varint(&mut fast), fast), (any_varint(&mut plain), plain));
        }
    }
}
