//! Requests to a server, and their batches.
