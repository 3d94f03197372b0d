//! Notices that a client has gone. When a connection closes, its handler and its body are dropped.

use steplens_analysis::Cancel;

/// Sets its switch when it is dropped.
#[derive(Debug, Default)]
pub struct CancelOnDrop(Cancel);

impl CancelOnDrop {
    pub fn switch(&self) -> Cancel {
        self.0.clone()
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.set();
    }
}
