//! Brings traces from object stores into a bounded local cache.
