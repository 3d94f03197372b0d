//! What allocators handed out and took back.

use std::fmt::Debug;

/// Decodes a trace's allocators when they are asked for.
pub trait AllocatorSource: Debug + Send + Sync {}
