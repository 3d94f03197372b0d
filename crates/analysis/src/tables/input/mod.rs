//! Input pipelines, and calls of `tf.function`.

use crate::Table;

pub static TABLES: &[&Table] = &[];
