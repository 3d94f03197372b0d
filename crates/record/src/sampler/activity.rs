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

/// The kernel's totals for a thread, which tell roughly where it has been since the last look.
#[derive(Debug, Default)]
pub struct Totals {
    last: Option<(u64, [u64; 2], Option<Schedule>)>,
    is_in_kernel: bool,
    /// Time in a queue that no sample has yet stood for.
    queued: i64,
    /// Whether it has had a core to itself.
    pub has_own_core: bool,
}

impl Totals {
    /// Keeping more would move a line's waiting to lines long after it.
    const MOST_QUEUED: i64 = 30_000_000;

    pub fn count(&mut self, now: u64, stat: &Stat, schedule: Option<Schedule>) {
        let Some((then, [user, system], before)) = self.last.replace((now, [stat.user_ns, stat.system_ns], schedule))
        else {
            return;
        };
        // The totals move in steps of 10 ms, so often neither has moved, and then the last verdict stands.
        match (stat.user_ns.saturating_sub(user), stat.system_ns.saturating_sub(system)) {
            (0, 0) => {}
            (user, system) if user == system => self.is_in_kernel ^= true,
            (user, system) => self.is_in_kernel = system > user,
        }
        self.has_own_core = schedule.zip(before).is_none_or(|(schedule, before)| {
            let queued = schedule.queued_ns.saturating_sub(before.queued_ns);
            self.queued = self.queued.saturating_add_unsigned(queued).min(Self::MOST_QUEUED);
            schedule.running_ns > before.running_ns && queued < now.saturating_sub(then) / 20
        });
    }

    /// Where to book a sample that stands for `weight`, given what its pulse said, if it had one.
    ///
    /// Our own waking reorders the queue, so a pulse finds a thread on a crowded core running too often. The totals make
    /// up for that.
    pub fn place(&mut self, pulse: Option<Place>, weight: u64) -> Place {
        let weight = (weight as i64).min(Self::MOST_QUEUED);
        if pulse == Some(Place::Nowhere) || self.queued > weight / 2 {
            self.queued = (self.queued - weight).max(-Self::MOST_QUEUED);
            return Place::Nowhere;
        }
        pulse.unwrap_or(if self.is_in_kernel { Place::Kernel } else { Place::Unknown })
    }
}
