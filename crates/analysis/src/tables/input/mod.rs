//! Input pipelines, and calls of `tf.function`.

mod functions;
mod iterators;
mod ops;
mod steps;
mod summary;

pub(super) use steps::share;

use crate::Table;

pub static TABLES: &[&Table] = &[&summary::TABLE, &steps::TABLE, &ops::TABLE, &iterators::TABLE, &functions::TABLE];

const NO_INPUT: &str = "no input pipeline was recorded; tf.data, Grain, PyTorch's `DataLoader` and a TPU's infeed \
    are, if the profiler records the host while they run";
