//! Many cores and hosts: their steps, and transfers between slices.

mod cores;
mod dcn;
mod topology;
mod transfer_ops;
mod wire;

use crate::Table;

pub static TABLES: &[&Table] = &[&cores::TABLE, &dcn::TABLE];
