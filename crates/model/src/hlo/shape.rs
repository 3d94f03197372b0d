//! The type of an instruction's result.

use std::fmt::{self, Display, Write};

/// A number format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// As HLO text spells it, such as `bf16`.
    pub name: &'static str,
    /// What one element takes in memory, which for a 4-bit format is 8 unless the layout packs it.
    pub bits: u16,
}

/// An array, a scalar or a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its number format.
    pub element: Element,
    /// Their product is at most [`Array::MAX_ELEMENTS`], even with the zeros left out.
    pub dimensions: Vec<u64>,
    /// The positions of the dimensions that are only upper bounds, in order.
    pub dynamic: Vec<usize>,
    /// As HLO text spells it, such as `{1,0:T(8,128)}`.
    pub layout: String,
    /// Whether it is in the device's main memory, as opposed to the host's or a TPU's on-chip memory.
    pub is_in_main_memory: bool,
}

impl Array {
    /// Far more than any machine holds, and few enough that sizes do not overflow.
    pub const MAX_ELEMENTS: u64 = 1 << 56;

    /// How many elements it has.
    pub fn elements(&self) -> u64 {
        self.dimensions.iter().product()
    }

    /// Its size without padding.
    pub fn bytes(&self) -> u64 {
        (u128::from(self.elements()) * u128::from(self.element.bits)).div_ceil(8).try_into().unwrap_or(u64::MAX)
    }
}

/// An array, or a tuple of shapes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One array.
    Array(Array),
    /// Several results. The reader limits how deep tuples nest.
    Tuple(Vec<Shape>),
}

impl Shape {
    /// Its arrays, from left to right.
    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        let (mut next, mut pending) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            loop {
                match next.take().or_else(|| pending.pop())? {
                    Self::Array(array) => return Some(array),
                    Self::Tuple(parts) => pending.extend(parts.iter().rev()),
                }
            }
        })
    }

    /// The part that `path` leads to through nested tuples.
    pub fn at(&self, path: &[usize]) -> Option<&Self> {
        path.iter().try_fold(self, |shape, &position| match shape {
            Self::Tuple(parts) => parts.get(position),
            Self::Array(_) => None,
        })
    }
}

/// HLO text. The alternate form, `{:#}`, leaves out layouts.
impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tuple(parts) => write_list(f, parts, |f, part| part.fmt(f)),
            Self::Array(array) => {
                write!(f, "{}[", array.element.name)?;
                for (position, size) in array.dimensions.iter().enumerate() {
                    let comma = if position > 0 { "," } else { "" };
                    let bound = if array.dynamic.binary_search(&position).is_ok() { "<=" } else { "" };
                    write!(f, "{comma}{bound}{size}")?;
                }
                write!(f, "]{}", if f.alternate() { "" } else { &array.layout })
            }
        }
    }
}

/// Writes `(a, b, ...)` as HLO text does, with the position of every fifth item.
pub fn write_list<W: Write, T>(out: &mut W, items: &[T], write: impl Fn(&mut W, &T) -> fmt::Result) -> fmt::Result {
    out.write_char('(')?;
    for (position, item) in items.iter().enumerate() {
        match position {
            0 => {}
            _ if position % 5 == 0 => write!(out, ", /*index={position}*/")?,
            _ => out.write_str(", ")?,
        }
        write(out, item)?;
    }
    out.write_char(')')
}
