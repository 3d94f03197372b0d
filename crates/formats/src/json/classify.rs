//! Sorts bytes into the classes that the scanner jumps between, 64 at a time, with the widest vector
//! instructions that the processor has. This is the only `unsafe` code in the readers.

#![allow(unsafe_code)]

/// One bit per byte of a 64-byte group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Classes {
    /// Bytes that end the plain part of a string: quotes, backslashes, control bytes and non-ASCII.
    pub special: u64,
    /// Bytes that are not JSON white space.
    pub solid: u64,
    /// Bytes that are not ASCII digits.
    pub non_digit: u64,
}

/// Calls `emit` with the position and the classes of each group.
#[inline]
pub fn classify(groups: &[[u8; 64]], mut emit: impl FnMut(usize, Classes)) {
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512bw") {
            // SAFETY: the processor has AVX-512BW.
            return unsafe { x86::avx512(groups, emit) };
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { x86::avx2(groups, emit) };
        }
    }
    groups.iter().enumerate().for_each(|(position, group)| emit(position, portable(group)));
}

/// Written so that the compiler vectorises it for the baseline of the target: SSE2 or NEON.
fn portable(group: &[u8; 64]) -> Classes {
    fn mask(group: &[u8; 64], test: impl Fn(u8) -> bool) -> u64 {
        // The product gathers the low bit of each of eight bytes in the top byte.
        let pack = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let flags = group.map(|byte| u8::from(test(byte)));
        flags.as_chunks::<8>().0.iter().rev().fold(0, |mask, flags| mask << 8 | pack(flags))
    }
    Classes {
        special: mask(group, |byte| (byte == b'"') | (byte == b'\\') | ((byte as i8) < 0x20)),
        solid: !mask(group, |byte| (byte == b' ') | (byte == b'\n') | (byte == b'\r') | (byte == b'\t')),
        non_digit: mask(group, |byte| byte.wrapping_sub(b'0') > 9),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::Classes;

    #[target_feature(enable = "avx512bw")]
    pub fn avx512(groups: &[[u8; 64]], mut emit: impl FnMut(usize, Classes)) {
        for (position, group) in groups.iter().enumerate() {
            // SAFETY: the load takes exactly the 64 bytes of `group` and needs no alignment.
            let bytes = unsafe { _mm512_loadu_si512(group.as_ptr().cast()) };
            let all = |byte: u8| _mm512_set1_epi8(byte as i8);
            let is = |byte: u8| _mm512_cmpeq_epi8_mask(bytes, all(byte));
            let classes = Classes {
                special: is(b'"') | is(b'\\') | _mm512_cmplt_epi8_mask(bytes, all(0x20)),
                solid: !(is(b' ') | is(b'\n') | is(b'\r') | is(b'\t')),
                non_digit: _mm512_cmpgt_epu8_mask(_mm512_sub_epi8(bytes, all(b'0')), all(9)),
            };
            emit(position, classes);
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn avx2(groups: &[[u8; 64]], mut emit: impl FnMut(usize, Classes)) {
        for (position, group) in groups.iter().enumerate() {
            let mut classes = Classes::default();
            for (shift, half) in [0, 32].into_iter().zip(group.as_chunks::<32>().0) {
                // SAFETY: the load takes exactly the 32 bytes of `half` and needs no alignment.
                let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
                let all = |byte: u8| _mm256_set1_epi8(byte as i8);
                let is = |byte: u8| _mm256_cmpeq_epi8(bytes, all(byte));
                let below = |byte: u8| _mm256_cmpgt_epi8(all(byte), bytes);
                let or = |a, b| _mm256_or_si256(a, b);
                let bits = |lanes| _mm256_movemask_epi8(lanes) as u32;
                let space = or(or(is(b' '), is(b'\n')), or(is(b'\r'), is(b'\t')));
                classes.special |= u64::from(bits(or(or(is(b'"'), is(b'\\')), below(0x20)))) << shift;
                classes.solid |= u64::from(!bits(space)) << shift;
                classes.non_digit |= u64::from(bits(or(below(b'0'), _mm256_cmpgt_epi8(bytes, all(b'9'))))) << shift;
            }
            emit(position, classes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(group: &[u8; 64]) -> Classes {
        let mask = |test: fn(u8) -> bool| (0..64).filter(|&i| test(group[i])).map(|i| 1 << i).sum();
        Classes {
            special: mask(|byte| matches!(byte, b'"' | b'\\' | ..0x20 | 0x80..)),
            solid: mask(|byte| !b" \n\r\t".contains(&byte)),
            non_digit: mask(|byte| !byte.is_ascii_digit()),
        }
    }

    #[test]
    fn every_path_agrees_with_the_plain_one_for_every_byte_in_every_lane() {
        let groups: Vec<[u8; 64]> =
            (0..256).map(|first| std::array::from_fn(|lane| (first + lane * 7) as u8)).collect();
        let check = |position: usize, classes| assert_eq!(classes, plain(&groups[position]));
        classify(&groups, check);
        groups.iter().enumerate().for_each(|(position, group)| check(position, portable(group)));
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            unsafe { x86::avx2(&groups, check) };
        }
    }
}
