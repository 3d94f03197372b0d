//! Input pipelines, and calls of `tf.function`.
