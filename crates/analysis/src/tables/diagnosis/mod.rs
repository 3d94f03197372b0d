//! Why time is lost, and in which lines.

pub mod findings;
mod idle;
mod launches;
pub mod lines;

use crate::{Column, Table, Unit};

pub static TABLES: &[&Table] = &[&findings::TABLE, &lines::TABLE, &idle::TABLE, &idle::GAPS, &launches::TABLE];

const NO_DEVICE: &str = "no work on a device was recorded";

const FUNCTION: Column = Column::detail("function", Unit::Text, "The function of that line");
