//! What allocators hold over time.
