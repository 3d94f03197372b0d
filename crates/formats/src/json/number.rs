//! Decimal text to exact integers. A time since 1970 with three decimals has more digits than an `f64` holds.

/// Results saturate here, far past any real time or id, so that callers can add them freely.
const LARGEST: i128 = 10_i128.pow(32);

/// The number in `text` times 10 to the power of `SCALE`, to the nearest integer.
#[inline]
pub fn scaled<const SCALE: usize>(text: &[u8]) -> Option<i128> {
    const POWERS: [u64; 7] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000];
    let (whole, whole_len) = leading_digits(text);
    let fraction = match &text[whole_len..] {
        _ if !(1..20).contains(&whole_len) => return general(text, SCALE),
        [] => 0,
        [b'.', decimals @ ..] if decimals.len() <= SCALE => match leading_digits(decimals) {
            (value, len) if len == decimals.len() => value * POWERS[SCALE - len],
            _ => return general(text, SCALE),
        },
        _ => return general(text, SCALE),
    };
    Some(i128::from(whole) * i128::from(POWERS[SCALE]) + i128::from(fraction))
}

/// The value, wrapped, and the length of the digits at the start of `text`.
#[inline(always)]
fn leading_digits(text: &[u8]) -> (u64, usize) {
    let (mut value, mut len) = (0_u64, 0);
    if let Some(eight) = text.first_chunk().and_then(eight_digits) {
        (value, len) = (eight, 8);
    }
    while let Some(digit @ 0..=9) = text.get(len).map(|byte| byte.wrapping_sub(b'0')) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
        len += 1;
    }
    (value, len)
}

/// Eight digits at once: neighbours are joined into pairs, then fours, then the whole.
#[inline(always)]
fn eight_digits(text: &[u8; 8]) -> Option<u64> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(*text) ^ (0x30 * ONES);
    if (digits | digits.wrapping_add(6 * ONES)) & (0xf0 * ONES) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

#[inline(never)]
fn general(text: &[u8], scale: usize) -> Option<i128> {
    let text = str::from_utf8(text).ok()?.trim();
    let (sign, text) = text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.bytes().chain(decimals.bytes());
    if whole.len() + decimals.len() == 0 || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let Ok(kept) = usize::try_from((whole.len() + scale) as i64 + i64::from(exponent.parse::<i32>().ok()?)) else {
        return Some(0);
    };
    let mut value: i128 = 0;
    // Forty zeros past the last digit saturate anything but 0.
    for _ in 0..kept.min(mantissa.len() + 40) {
        value = (value * 10 + digits.next().map_or(0, |byte| i128::from(byte - b'0'))).min(LARGEST);
    }
    Some(sign * (value + i128::from(digits.next() >= Some(b'5'))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_spelling_is_exact() {
        for (text, want) in [
            ("1760000000000000.001", Some(1_760_000_000_000_000_001_000)),
            ("1.0e2", Some(100_000_000)),
            ("1e-06", Some(1)),
            ("1E+2", Some(100_000_000)),
            ("-0.0000015", Some(-2)),
            ("0.1234564999", Some(123_456)),
            ("1e999999", Some(LARGEST)),
            ("1e-999999", Some(0)),
            ("", None),
            ("12us", None),
            ("nan", None),
        ] {
            assert_eq!(scaled::<6>(text.as_bytes()), want, "{text}");
        }
        assert_eq!(scaled::<0>(b"18446744073709551615"), Some(u64::MAX.into()));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn the_fast_path_agrees_with_the_general_one(text in "[0-9]{1,22}(\\.[0-9]{0,8})?|[0-9/:.e-]{0,12}") {
            prop_assert_eq!(scaled::<6>(text.as_bytes()), general(text.as_bytes(), 6));
        }
    }
}
