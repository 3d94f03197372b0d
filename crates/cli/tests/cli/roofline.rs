//! How near the work comes to what the hardware can do.
