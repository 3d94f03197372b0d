//! Amounts by function, by call and by scope, for any run that has stacks or nested names.

pub mod calls;
mod scopes;

use crate::{Column, Measure, Table, Unit, Value};

pub static TABLES: &[&Table] = &[&calls::NODES, &calls::EDGES, &scopes::TABLE];

const SELF: [Column; 3] = [
    Column::new("self_us", Unit::Time, "In it alone, if a time is measured"),
    Column::new("self_bytes", Unit::Bytes, "The same for bytes"),
    Column::new("self_count", Unit::Count, "The same for anything else"),
];
const TOTAL: [Column; 3] = [
    Column::new("total_us", Unit::Time, "In it and in all below it, if a time is measured"),
    Column::new("total_bytes", Unit::Bytes, "The same for bytes"),
    Column::new("total_count", Unit::Count, "The same for anything else"),
];
const TOTAL_FRACTION: Column = Column::new("total_fraction", Unit::Fraction, "That total as a share of the whole");

/// The values of [`SELF`] or [`TOTAL`].
fn amounts(measure: &Measure, amount: i128) -> [Value<'static>; 3] {
    let position = [Unit::Time, Unit::Bytes].iter().position(|&unit| unit == measure.unit).unwrap_or(2);
    std::array::from_fn(|column| if column == position { measure.value(amount) } else { Value::Null })
}
