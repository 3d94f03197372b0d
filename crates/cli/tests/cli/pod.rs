//! Many cores and hosts: their steps, and transfers between slices.
