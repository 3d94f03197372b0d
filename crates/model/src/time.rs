//! Integer time.
//!
//! XSpace records picoseconds, and picoseconds since 1970 overflow 64 bits, so a trace stores its times against
//! an origin of its own. Starts and durations stay within [`TIME_LIMIT`], which makes the sum or difference of
//! any two starts or ends safe.

use serde::{Deserialize, Serialize};

/// Picoseconds: a duration, or a time against a trace's origin.
pub type Ps = i64;

/// Picoseconds without a limit: a sum of durations, or a time on a file's own clock.
pub type WidePs = i128;

/// Picoseconds in a nanosecond.
pub const PS_PER_NS: Ps = 1_000;
/// Picoseconds in a microsecond.
pub const PS_PER_US: Ps = 1_000_000;
/// Picoseconds in a millisecond.
pub const PS_PER_MS: Ps = 1_000_000_000;
/// Picoseconds in a second.
pub const PS_PER_S: Ps = 1_000_000_000_000;

/// The largest size of a start or a duration: about 26 days.
pub const TIME_LIMIT: Ps = 1 << 61;

/// The nearest time within [`TIME_LIMIT`].
#[inline]
pub fn clamp_time(time: WidePs) -> Ps {
    time.clamp(-WidePs::from(TIME_LIMIT), WidePs::from(TIME_LIMIT)) as Ps
}

/// A stretch of time from `start` up to, but without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Interval {
    /// The first instant.
    pub start: Ps,
    /// Never before `start`.
    pub end: Ps,
}

impl Interval {
    /// Holds every time of a trace.
    pub const ALWAYS: Self = Self { start: -TIME_LIMIT, end: 2 * TIME_LIMIT };

    /// Its length.
    #[inline]
    pub fn duration(self) -> Ps {
        self.end - self.start
    }

    /// Whether `time` lies inside.
    #[inline]
    pub fn contains(self, time: Ps) -> bool {
        self.start <= time && time < self.end
    }

    /// The smallest interval that covers both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Grows `hull` to cover this interval.
    #[inline]
    pub fn add_to(self, hull: &mut Option<Self>) {
        *hull = Some(hull.map_or(self, |so_far| so_far.hull(self)));
    }

    /// The part inside `window`. An instant is kept if the window contains it.
    #[inline]
    pub fn clip(self, window: Self) -> Option<Self> {
        let clipped = Self { start: self.start.max(window.start), end: self.end.min(window.end) };
        (clipped.start < clipped.end || window.contains(self.start)).then_some(clipped)
    }
}
