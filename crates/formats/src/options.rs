//! What a caller asks of a read, and what it can watch meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use steplens_model::Need;

use crate::limits::RESIDENT_BYTES;
use crate::rapids::UnreadStreams;

/// How to read.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// Keep [`Trace::arguments`](steplens_model::Trace::arguments) of JSON too. For compressed or piped JSON, that takes an
    /// unpacked copy in the temporary folder.
    pub arguments: bool,
    /// Lets the reader of XSpace pass over events or steps, and with them the warnings that only they would give.
    pub need: Need,
    /// The bytes that a thread takes at a time. The result does not depend on it.
    pub block_bytes: usize,
    /// The memory for traces that stay loaded; the others are read again when needed.
    pub resident_bytes: usize,
    /// If set, spark-rapids streams are only found, and are to be read through this.
    pub unread_streams: Option<Arc<UnreadStreams>>,
    /// Updated as the read goes on.
    pub progress: Arc<Progress>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        // A block and its index stay within a core's second-level cache.
        Self {
            arguments: false,
            need: Need::default(),
            block_bytes: 512 << 10,
            resident_bytes: RESIDENT_BYTES,
            unread_streams: None,
            progress: Arc::default(),
        }
    }
}

/// Bytes of input, as stored.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// How many have been read.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// How many are known to need reading. A pipe adds none.
    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn expect(&self, bytes: u64) {
        self.total.fetch_add(bytes, Relaxed);
    }
}
