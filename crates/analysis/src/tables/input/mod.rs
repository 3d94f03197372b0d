//! Input pipelines, and calls of `tf.function`.

mod blocking;
mod bottleneck;
mod functions;
mod iterators;
mod ops;
mod pipeline;
pub(super) mod probe;
pub(super) mod stalls;
mod steps;
mod summary;
pub(super) mod transfers;
pub(crate) mod waits;

pub(crate) use bottleneck::bottleneck;
pub(crate) use steps::share;
pub(crate) use waits::waits;

use crate::Table;

pub static TABLES: &[&Table] = &[&summary::TABLE, &steps::TABLE, &ops::TABLE, &iterators::TABLE, &functions::TABLE];

const NO_INPUT: &str = "no input pipeline was recorded; tf.data, Grain, PyTorch's `DataLoader` and a TPU's infeed \
    are, if the profiler records the host while they run";
