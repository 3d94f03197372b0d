//! A whole XLA module, decoded when it is asked for.
