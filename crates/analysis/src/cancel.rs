//! Stopping an analysis whose answer nobody waits for any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Error;

/// A switch that one thread sets and the working ones look at, between ranks, tracks or rows. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes every later [`Self::check`] fail.
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails once it is set.
    pub fn check(&self) -> Result<(), Error> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
