//! How much of a run a question needs.

/// The events that must be decoded, and what must be made of them. Programs, devices and the facts of a file always are, and a reader may give more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Need {
    /// None.
    NoEvents,
    /// Enough for the counts and durations of kernels and XLA ops over the whole run, but not for steps or time ranges.
    Work,
    /// All, but not the steps that they make.
    NoSteps,
    /// All, and their steps.
    #[default]
    Everything,
}

impl Need {
    /// Whether a reader may pass over some events.
    pub fn is_partial(self) -> bool {
        matches!(self, Self::NoEvents | Self::Work)
    }
}
