//! What a span is, in words that hold for every producer.

use serde::{Deserialize, Serialize};

/// The kind of a span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// Code running on a GPU or a similar device.
    Kernel,
    /// A transfer to, from or within a device.
    Copy,
    /// A device filling memory with one value.
    Fill,
    /// An XLA instruction that was timed itself, on a TPU or a CPU.
    HloOp,
    /// One execution of a compiled program on a device.
    Module,
    /// A host call that starts a kernel, a graph or a program on a device.
    Launch,
    /// Any other call into a device's runtime or driver.
    Runtime,
    /// A framework op on the host.
    Op,
    /// A stage of an input pipeline.
    Input,
    /// A range that the program or its framework named.
    Annotation,
    /// A call of a Python function.
    Frame,
    /// The marker of a step.
    Step,
    /// A stream waiting for another or for the host.
    Sync,
    /// An allocation or a release.
    Memory,
    /// A second picture of work that is recorded elsewhere. Counting it would double that work.
    Derived,
    /// The profiler's own recording window and overhead.
    Profiler,
    /// A point in time.
    Instant,
    /// Anything else.
    Other,
    /// A picture of samples: a Python frame, or the state of a thread. Analyses read the samples themselves.
    Sample,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 19] = [
        Self::Kernel,
        Self::Copy,
        Self::Fill,
        Self::HloOp,
        Self::Module,
        Self::Launch,
        Self::Runtime,
        Self::Op,
        Self::Input,
        Self::Annotation,
        Self::Frame,
        Self::Step,
        Self::Sync,
        Self::Memory,
        Self::Derived,
        Self::Profiler,
        Self::Instant,
        Self::Other,
        Self::Sample,
    ];

    /// The name that tables show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::HloOp => "hlo-op",
            Self::Module => "module",
            Self::Launch => "launch",
            Self::Runtime => "runtime",
            Self::Op => "op",
            Self::Input => "input",
            Self::Annotation => "annotation",
            Self::Frame => "python",
            Self::Step => "step",
            Self::Sync => "sync",
            Self::Memory => "memory",
            Self::Derived => "derived",
            Self::Profiler => "profiler",
            Self::Instant => "instant",
            Self::Other => "other",
            Self::Sample => "sample",
        }
    }
}

/// A set of [`Kind`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KindSet(u32);

impl KindSet {
    /// The kinds that keep a device busy.
    pub const DEVICE_WORK: Self = Self::of(&[Kind::Kernel, Kind::Copy, Kind::Fill, Kind::HloOp]);

    /// The set of `kinds`.
    pub const fn of(kinds: &[Kind]) -> Self {
        match kinds {
            [] => Self(0),
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    /// This set and `kind`.
    #[inline]
    pub const fn with(self, kind: Kind) -> Self {
        Self(self.0 | 1 << kind as u32)
    }

    /// Both sets.
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether `kind` is in the set.
    #[inline]
    pub fn contains(self, kind: Kind) -> bool {
        self.0 & (1 << kind as u32) != 0
    }

    /// Whether the sets share a kind.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
