//! Reads what allocators recorded.
