//! Where the time of ops, kernels and copies goes.
