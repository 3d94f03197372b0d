//! The recording's time, and when to sample.

use std::hash::BuildHasher;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

pub const MS: u64 = 1_000_000;
pub const SECOND: u64 = 1_000 * MS;

/// Nanoseconds since the recording began.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    start: u64,
    pub start_unix_ns: u64,
}

impl Clock {
    pub fn start() -> Self {
        Self { start: read(ClockId::CLOCK_MONOTONIC), start_unix_ns: read(ClockId::CLOCK_REALTIME) }
    }

    pub fn now(self) -> u64 {
        self.of_monotonic(read(ClockId::CLOCK_MONOTONIC))
    }

    /// The time of a reading of `CLOCK_MONOTONIC`.
    pub fn of_monotonic(self, reading: u64) -> u64 {
        reading.saturating_sub(self.start)
    }

    /// The time of a reading of `CLOCK_REALTIME`.
    pub fn of_unix(self, reading: u64) -> u64 {
        reading.saturating_sub(self.start_unix_ns)
    }

    /// By how much `CLOCK_REALTIME` has been set since the start, at least.
    pub fn step(self) -> u64 {
        let (before, unix, after) = (self.now(), self.of_unix(read(ClockId::CLOCK_REALTIME)), self.now());
        before.saturating_sub(unix).max(unix.saturating_sub(after))
    }
}

/// The CPU time that this process has used.
pub fn own_cpu() -> u64 {
    read(ClockId::CLOCK_PROCESS_CPUTIME_ID)
}

fn read(clock: ClockId) -> u64 {
    clock_gettime(clock).map_or(0, |time| nanoseconds(time.into()))
}

pub fn nanoseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// One tick at a random moment of each period, so that no loop of the job can keep step with the samples.
#[derive(Debug)]
pub struct Ticks {
    pub period: u64,
    slot: u64,
    random: std::hash::RandomState,
}

impl Ticks {
    pub fn new(rate_hz: u32) -> Self {
        Self { period: SECOND / u64::from(rate_hz.max(1)), slot: 0, random: Default::default() }
    }

    pub fn next(&self) -> u64 {
        self.slot * self.period + self.random.hash_one(self.slot) % self.period
    }

    /// Moves past a tick that was served at `now`, and gives the number of those that it is too late for.
    pub fn advance(&mut self, now: u64) -> u64 {
        let missed = (now / self.period).saturating_sub(self.slot + 1);
        self.slot += 1 + missed;
        missed
    }
}

/// A chore that is done now and then, and less often if it would take more than a fiftieth of the time.
#[derive(Debug, Default)]
pub struct Chore {
    next: u64,
}

impl Chore {
    pub fn is_due(&self, now: u64) -> bool {
        now >= self.next
    }

    /// Does `work`, which is next due `interval` after `now`.
    pub fn run<T>(&mut self, now: u64, interval: u64, work: impl FnOnce() -> T) -> T {
        let before = own_cpu();
        let result = work();
        self.next = now + interval.max(own_cpu().saturating_sub(before) * 50);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_keep_their_rate_and_have_no_phase() {
        let (mut ticks, mut early) = (Ticks::new(100), 0);
        for slot in 0..1000 {
            let tick = ticks.next();
            assert_eq!((tick / (10 * MS), ticks.advance(tick)), (slot, 0));
            early += u32::from(tick % (10 * MS) < 5 * MS);
        }
        assert!((350..650).contains(&early));
        assert_eq!(ticks.advance(11 * SECOND), 99);
    }
}
