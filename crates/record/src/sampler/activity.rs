//! Decides what a runnable thread was doing.

use steplens_recording::State;

use crate::system::procfs::{Schedule, Stat};

/// Where the thread's instruction pointer was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Kernel,
    Interpreter,
    Library,
    /// The thread was waiting for a core.
    Nowhere,
    Unknown,
}

/// `is_stuck` says that the thread ran for some microseconds and stayed at one instruction, as it does in `sorted`.
pub fn state(place: Place, holds_gil: bool, is_stuck: bool) -> State {
    match place {
        Place::Kernel => State::System,
        Place::Nowhere => State::Runnable,
        Place::Interpreter | Place::Unknown if holds_gil && !is_stuck => State::Python,
        _ => State::Native,
    }
}

/// Without perf events, the kernel's totals for a thread say how many of its samples were in the kernel or in a queue.
#[derive(Debug, Default)]
pub struct Totals {
    system: Owed,
    queued: Owed,
}

/// Time that the kernel has counted and no sample has yet stood for.
#[derive(Debug, Default)]
struct Owed {
    counted: Option<u64>,
    left: i64,
}

impl Owed {
    /// Keeping more would move a line's time to lines long after it.
    const MOST: i64 = 30_000_000;

    fn count(&mut self, total: u64) {
        let more = total.saturating_sub(self.counted.replace(total).unwrap_or(total));
        self.left = self.left.saturating_add_unsigned(more).min(Self::MOST);
    }

    fn pay(&mut self, weight: u64) -> bool {
        let weight = (weight as i64).min(Self::MOST);
        let is_due = self.left > weight / 2;
        self.left -= if is_due { weight } else { 0 };
        is_due
    }
}

impl Totals {
    pub fn count(&mut self, stat: &Stat, schedule: Option<Schedule>) {
        self.system.count(stat.system_ns);
        self.queued.count(schedule.map_or(0, |schedule| schedule.queued_ns));
    }

    /// For a sample that stands for `weight`.
    pub fn place(&mut self, weight: u64) -> Place {
        match () {
            () if self.queued.pay(weight) => Place::Nowhere,
            () if self.system.pay(weight) => Place::Kernel,
            () => Place::Unknown,
        }
    }
}
