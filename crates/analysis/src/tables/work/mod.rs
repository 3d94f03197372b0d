//! Where the time of ops, kernels and copies goes.

use crate::Table;

pub static TABLES: &[&Table] = &[];
