//! The value of a constant, as HLO text.

use prost::Message;
use prost::bytes::Bytes;
use steplens_model::hlo::{Array, Shape};

/// XLA's own limit on the constants that it spells out.
const MAX_ELEMENTS: u64 = 10;

#[derive(Message)]
struct Literal {
    #[prost(bool, repeated, tag = "2")]
    flags: Vec<bool>,
    #[prost(bytes = "bytes", tag = "3")]
    u8s: Bytes,
    #[prost(int64, repeated, tag = "4")]
    s32s: Vec<i64>,
    #[prost(int64, repeated, tag = "5")]
    s64s: Vec<i64>,
    #[prost(uint64, repeated, tag = "6")]
    u32s: Vec<u64>,
    #[prost(uint64, repeated, tag = "7")]
    u64s: Vec<u64>,
    #[prost(float, repeated, tag = "8")]
    f32s: Vec<f32>,
    #[prost(double, repeated, tag = "9")]
    f64s: Vec<f64>,
    #[prost(bytes = "bytes", tag = "11")]
    f16s: Bytes,
    #[prost(float, repeated, tag = "12")]
    c64s: Vec<f32>,
    #[prost(bytes = "bytes", tag = "13")]
    bf16s: Bytes,
    #[prost(bytes = "bytes", tag = "15")]
    s8s: Bytes,
    #[prost(bytes = "bytes", tag = "16")]
    u16s: Bytes,
    #[prost(bytes = "bytes", tag = "17")]
    s16s: Bytes,
    #[prost(double, repeated, tag = "18")]
    c128s: Vec<f64>,
}

/// `{...}` stands for a value that is large, missing, or in a format of fewer than 16 bits with a fraction.
pub fn text(bytes: &[u8], shape: &Shape) -> String {
    let spelled = |array: &Array| {
        let values = Literal::decode(bytes).ok()?.values(array);
        (values.len() as u64 == array.elements()).then(|| nest(values, &array.dimensions))?
    };
    match shape {
        Shape::Array(array) if array.elements() <= MAX_ELEMENTS => spelled(array),
        _ => None,
    }
    .unwrap_or_else(|| "{...}".to_owned())
}

/// Puts braces around each row. Values are in the order of their layout, so only the usual one will do.
fn nest(mut values: Vec<String>, dimensions: &[u64]) -> Option<String> {
    if values.is_empty() {
        return Some("{}".to_owned());
    }
    for (level, &size) in dimensions.iter().rev().enumerate() {
        let space = if level > 0 || (dimensions.len() > 1 && size > 1) { " " } else { "" };
        values = values.chunks(size as usize).map(|row| format!("{{{space}{}{space}}}", row.join(", "))).collect();
    }
    values.pop()
}

impl Literal {
    fn values(&self, array: &Array) -> Vec<String> {
        fn each<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
            values.into_iter().map(|value| value.to_string()).collect()
        }
        fn halves(bytes: &[u8]) -> impl Iterator<Item = u16> {
            bytes.chunks_exact(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]))
        }
        let pairs = |parts: Vec<String>| each(parts.chunks(2).map(|pair| format!("({})", pair.join(", "))));
        let singles = |values: &[f32]| each(values.iter().map(|&value| single(value)));
        let doubles =
            |values: &[f64]| each(values.iter().map(|&value| shortest(value, [15, 17], |read| read == value)));
        let row_major = (0..array.dimensions.len()).rev().map(|axis| axis.to_string()).collect::<Vec<_>>().join(",");
        match array.element.name {
            _ if array.dimensions.len() > 8 => Vec::new(),
            _ if array.dimensions.len() > 1 && !array.layout.starts_with(&format!("{{{row_major}")) => Vec::new(),
            "pred" if array.dimensions.is_empty() => each(&self.flags),
            "pred" => each(self.flags.iter().map(|&flag| u8::from(flag))),
            "u8" => each(self.u8s.iter()),
            "s8" => each(self.s8s.iter().map(|&byte| byte as i8)),
            "u16" => each(halves(&self.u16s)),
            "s16" => each(halves(&self.s16s).map(|half| half as i16)),
            "s32" => each(&self.s32s),
            "s64" => each(&self.s64s),
            "u32" => each(&self.u32s),
            "u64" => each(&self.u64s),
            "bf16" => each(halves(&self.bf16s).map(|half| general(f32::from_bits(u32::from(half) << 16).into(), 4))),
            "f16" => each(halves(&self.f16s).map(|half| general(from_f16(half), 5))),
            "f32" => singles(&self.f32s),
            "f64" => doubles(&self.f64s),
            "c64" => pairs(singles(&self.c64s)),
            "c128" => pairs(doubles(&self.c128s)),
            _ => Vec::new(),
        }
    }
}

fn from_f16(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let magnitude = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (fraction + 1024.0) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

pub fn single(value: f32) -> String {
    shortest(value.into(), [6, 9], |read| read as f32 == value)
}

/// With the fewer digits if they read back as the same number.
fn shortest(value: f64, [few, many]: [usize; 2], is_same: impl Fn(f64) -> bool) -> String {
    Some(general(value, few)).filter(|text| text.parse().is_ok_and(&is_same)).unwrap_or_else(|| general(value, many))
}

/// C's `%.{digits}g`.
fn general(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, Ok(exponent))) = scientific.split_once('e').map(|(head, tail)| (head, tail.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    if (-4..digits as i32).contains(&exponent) {
        trim(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trim(mantissa))
    }
}
