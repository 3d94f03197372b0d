//! How cells are stored in typed columns, in Parquet and in Arrow alike.

use steplens_analysis::{Unit, Value};

use crate::microseconds;

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Booleans.
    Flag,
    /// Signed, of 64 bits.
    Integer,
    /// Floating point, of 64 bits.
    Double,
    /// UTF-8.
    Text,
}

impl Storage {
    /// The type for a unit.
    pub fn of(unit: Unit) -> Self {
        match unit {
            Unit::Flag => Self::Flag,
            Unit::Number | Unit::Depth | Unit::Count | Unit::Bytes => Self::Integer,
            // A cluster's flops overflow 64 bits within seconds.
            Unit::Time
            | Unit::Flops
            | Unit::Fraction
            | Unit::FlopRate
            | Unit::ByteRate
            | Unit::Watts
            | Unit::Joules
            | Unit::Real => Self::Double,
            Unit::Text | Unit::Symbol | Unit::Id => Self::Text,
        }
    }

    /// A cell of a column of integers, unless it is null.
    #[inline]
    pub fn integer(value: &Value<'_>) -> Option<i64> {
        if let Value::Integer(integer) = *value { Some(integer.try_into().unwrap_or(i64::MAX)) } else { None }
    }

    /// A cell of a column of doubles, unless it is null.
    #[inline]
    pub fn double(value: &Value<'_>) -> Option<f64> {
        match *value {
            Value::Integer(integer) => Some(integer as f64),
            Value::Time(ps) => Some(microseconds(ps)),
            Value::Real(real) => Some(real),
            _ => None,
        }
    }
}
