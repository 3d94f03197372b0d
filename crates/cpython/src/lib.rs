//! Reads CPython.
