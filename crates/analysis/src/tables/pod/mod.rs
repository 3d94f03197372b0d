//! Many cores and hosts: their steps, and transfers between slices.

mod cores;
mod topology;
mod wire;

use crate::Table;

pub static TABLES: &[&Table] = &[&cores::TABLE];
