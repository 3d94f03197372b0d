//! The native part of the Python package: runs, and their tables as Arrow.
//!
//! `python/steplens` makes the public API of it, and `_native.pyi` there has its types.

mod batches;
mod census;
mod fault;
mod plan;
mod question;
mod rows;
mod run;
mod source;
mod worker;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::census::{Census, outlines};
    #[pymodule_export]
    use crate::rows::Rows;
    #[pymodule_export]
    use crate::run::{Run, catalog};
    #[pymodule_export]
    use crate::worker::{after_fork, before_fork};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
