//! What a caller asks of a read, and what it can watch meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use steplens_model::Need;
use steplens_store::Download;

use crate::limits::{PACKED_BYTES, RESIDENT_BYTES};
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
    /// The memory for traces that stay loaded.
    pub resident_bytes: usize,
    /// The memory for further ones, which are packed. The rest are read again when needed.
    pub packed_bytes: usize,
    /// If set, spark-rapids streams are only found, and are to be read through this.
    pub unread_streams: Option<Arc<UnreadStreams>>,
    /// Which runs the caller will look into.
    pub wanted: Wanted,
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
            packed_bytes: PACKED_BYTES,
            unread_streams: None,
            wanted: Wanted::Every,
            progress: Arc::default(),
        }
    }
}

/// The runs that must be usable. Of the others, one in an object store may be good for its name alone, and is then
/// not downloaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// All of them.
    Every,
    /// The first.
    Newest,
    /// Those whose names have this in them.
    Named(String),
}

impl Wanted {
    /// The run that a user chose by `name`, or else the newest.
    pub fn one(name: Option<&str>) -> Self {
        name.map_or(Self::Newest, |name| Self::Named(name.to_owned()))
    }
}

/// Bytes of input, as stored.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    /// Those of them that must first come from an object store.
    pub download: Download,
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
