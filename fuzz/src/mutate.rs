//! Mutations that keep a format's framing, so that they reach what lies behind it. Each also puts in numbers from
//! the ends of their ranges, which libFuzzer's own changes of single bytes seldom make.

use prost::encoding::{decode_varint, encode_varint};
use steplens_recording::{MARKER, frame};

/// The most that one mutation adds.
const GROWTH: usize = 256;

/// A mutation of a whole input.
pub type Mutator = fn(&mut Vec<u8>, &mut Dice);

/// The choices of one mutation, which follow from libFuzzer's seed.
pub struct Dice(u64);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// A small number such as an id, or one that is next to a power of two, as it is or once it is picoseconds.
    fn number(&mut self) -> u64 {
        if self.one_in(3) {
            return self.below(10) as u64;
        }
        let power = 1_u128 << [16, 31, 32, 53, 60, 61, 62, 63, 63, 64][self.below(10)];
        let near = (power / [1, 1, 1, 1_000, 1_000_000][self.below(5)]) as u64;
        let near = near.wrapping_sub(self.below(2) as u64);
        if self.one_in(4) { near.wrapping_neg() } else { near }
    }
}

/// Applies `mutator` to the first `len` bytes of `buffer`, as libFuzzer asks. Gives their new length.
pub fn in_place(mutator: Mutator, buffer: &mut [u8], len: usize, most: usize, seed: u32) -> usize {
    let mut bytes = buffer[..len].to_vec();
    mutator(&mut bytes, &mut Dice(seed.into()));
    bytes.truncate(most);
    buffer[..bytes.len()].copy_from_slice(&bytes);
    bytes.len()
}

/// One of libFuzzer's own mutations.
fn plain(bytes: &mut Vec<u8>) {
    let len = bytes.len();
    bytes.resize(len + GROWTH, 0);
    let len = libfuzzer_sys::fuzzer_mutate(bytes, len, len + GROWTH);
    bytes.truncate(len);
}

/// For formats with numbers in digits.
pub fn text(bytes: &mut Vec<u8>, dice: &mut Dice) {
    let is_digit = |at: &usize| bytes[*at].is_ascii_digit();
    let starts: Vec<usize> = (1..bytes.len()).filter(|at| is_digit(at) && !is_digit(&(at - 1))).collect();
    if starts.is_empty() || dice.one_in(2) {
        return plain(bytes);
    }
    let start = starts[dice.below(starts.len())];
    let end = (start..bytes.len()).find(|at| !is_digit(at)).unwrap_or(bytes.len());
    let number = match dice.below(8) {
        0 => ["1e308", "-1e308", "1e-320", "1e32", "-1e32", "1e25", "1e999"][dice.below(7)].to_owned(),
        1..4 => (dice.number() as i64).to_string(),
        _ => dice.number().to_string(),
    };
    bytes.splice(start..end, number.into_bytes());
}

/// For formats with numbers of a fixed width.
pub fn binary(bytes: &mut Vec<u8>, dice: &mut Dice) {
    if bytes.len() < 8 || !dice.one_in(3) {
        return plain(bytes);
    }
    let (at, width) = (dice.below(bytes.len() - 7), [4, 8][dice.below(2)]);
    let number = if dice.one_in(4) { dice.number().to_be_bytes() } else { dice.number().to_le_bytes() };
    bytes[at..at + width].copy_from_slice(&number[..width]);
}

#[derive(Clone)]
struct Field {
    key: u64,
    /// Without its length.
    content: Vec<u8>,
}

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

fn fields(mut rest: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let key = decode_varint(&mut rest).ok()?;
        let len = match key & 7 {
            VARINT => rest.iter().position(|byte| *byte < 0x80)? + 1,
            FIXED_64 => 8,
            DELIMITED => decode_varint(&mut rest).ok()? as usize,
            FIXED_32 => 4,
            _ => return None,
        };
        fields.push(Field { key, content: rest.split_off(..len)?.to_vec() });
    }
    (!fields.is_empty()).then_some(fields)
}

/// Changes one field at any depth, and mends the lengths of the messages around it.
pub fn protobuf(bytes: &mut Vec<u8>, dice: &mut Dice) {
    let Some(mut fields) = fields(bytes).filter(|_| !dice.one_in(16)) else { return plain(bytes) };
    // The larger of two, since large fields have more in them.
    let [one, other] = [0; 2].map(|_| dice.below(fields.len()));
    let chosen = if fields[one].content.len() > fields[other].content.len() { one } else { other };
    let Field { key, content } = &mut fields[chosen];
    match (dice.below(20), *key & 7) {
        (0, _) => drop(fields.remove(chosen)),
        (1, _) => fields.insert(one, fields[other].clone()),
        (2, _) => fields.insert(one, Field { key: (1 + dice.below(40) as u64) << 3, content: vec![1] }),
        (3, _) => *key = (1 + dice.below(40) as u64) << 3 | *key & 7,
        (_, VARINT) => {
            content.clear();
            encode_varint(dice.number(), content);
        }
        (_, FIXED_64) => {
            let real = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN, f64::from_bits(dice.number())][dice.below(5)];
            *content = real.to_le_bytes().into();
        }
        (_, FIXED_32) => *content = (dice.number() as u32).to_le_bytes().into(),
        // It may be a packed list.
        (4, _) => encode_varint(dice.number(), content),
        _ => protobuf(content, dice),
    }
    bytes.clear();
    for Field { key, content } in fields {
        encode_varint(key, bytes);
        if key & 7 == DELIMITED {
            encode_varint(content.len() as u64, bytes);
        }
        bytes.extend(content);
    }
}

/// Changes the batch in one block, and mends that block's length and checksum.
pub fn recording(bytes: &mut Vec<u8>, dice: &mut Dice) {
    let starts: Vec<usize> = memchr::memmem::find_iter(bytes, MARKER).collect();
    if starts.is_empty() || dice.one_in(16) {
        return plain(bytes);
    }
    // The first has all the definitions.
    let chosen = if dice.one_in(2) { 0 } else { dice.below(starts.len()) };
    let (start, end) = (starts[chosen], starts.get(chosen + 1).copied().unwrap_or(bytes.len()));
    let mut body = bytes[start..end].get(frame(&[]).len()..).unwrap_or_default().to_vec();
    protobuf(&mut body, dice);
    bytes.splice(start..end, frame(&body));
}
