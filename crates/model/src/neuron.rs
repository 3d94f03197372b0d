//! What a process did with AWS Neuron: its calls of the runtime, what the cores ran for it, and the monitor's readings.
//!
//! A trace's tracks and counters show the same. This keeps what they cannot: the stacks, and what was not watched.

use std::sync::Arc;

use crate::profile::StackId;
use crate::{Interval, Ps};

/// One process's use of Neuron. Its times are those of its trace.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The system's id.
    pub pid: Option<u32>,
    /// Such as `trainium2`.
    pub device_type: Option<String>,
    /// The outermost calls of the runtime, in start order. Empty if they were not watched.
    pub calls: Vec<Call>,
    /// Whatever else its threads recorded, which is only shown.
    pub others: Vec<Call>,
    /// The runs of models, one for each core, in start order.
    pub executions: Vec<Execution>,
    /// Likewise, the collectives within those.
    pub collectives: Vec<Execution>,
    /// Until when the cores were watched; absent if they never were.
    pub watched_until: Option<Ps>,
    /// In time order.
    pub readings: Vec<Reading>,
}

/// A span of a thread on the host.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function.
    pub name: Arc<str>,
    /// When.
    pub time: Interval,
    /// The thread, which is the system's id if it fits one.
    pub thread: Option<u64>,
    /// In the code of the trace's profile. Absent if the thread had no Python frame, or none was recorded.
    pub stack: Option<StackId>,
    /// The model or the tensor that it is about.
    pub subject: Option<Arc<str>>,
    /// What it moved, allocated or loaded.
    pub bytes: Option<u64>,
    /// The runtime's status, if it failed.
    pub failure: Option<u32>,
}

/// A stretch for which one core worked.
#[derive(Clone, Debug)]
pub struct Execution {
    /// The model.
    pub name: Arc<str>,
    /// When.
    pub time: Interval,
    /// Where.
    pub core: Core,
    /// The runtime's id.
    pub id: Option<u64>,
    /// The position in [`Usage::calls`] of the call that started it, if that is known.
    pub call: Option<usize>,
}

/// A NeuronCore, as far as it is told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Core {
    /// The one that the program addresses, which may be several physical ones.
    pub logical: Option<u32>,
    /// The physical one.
    pub physical: Option<u32>,
}

/// What the monitor said of the period that ended at some time.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// That time.
    pub time: Ps,
    /// How busy each logical core was, from 0 to 1.
    pub utilization: Vec<(u32, f64)>,
    /// The device's memory in use for each.
    pub core_bytes: Vec<(u32, u64)>,
    /// The devices' memory in use.
    pub device_bytes: Option<u64>,
    /// The host's memory that the runtime uses.
    pub host_bytes: Option<u64>,
    /// The executions that ended well.
    pub completed: Option<u64>,
    /// Those that did not.
    pub failed: Option<u64>,
}

impl Usage {
    /// First start to last end of all that was seen.
    pub fn extent(&self) -> Option<Interval> {
        let calls = self.calls.iter().chain(&self.others).map(|call| call.time);
        let work = self.executions.iter().chain(&self.collectives).map(|execution| execution.time);
        let points = self.readings.iter().map(|it| Interval { start: it.time, end: it.time });
        calls.chain(work).chain(points).reduce(Interval::hull)
    }

    /// Moves all its times, which must stay within [`TIME_LIMIT`](crate::TIME_LIMIT).
    pub fn shift(&mut self, by: Ps) {
        let calls = self.calls.iter_mut().chain(&mut self.others).map(|call| &mut call.time);
        for time in calls.chain(self.executions.iter_mut().chain(&mut self.collectives).map(|it| &mut it.time)) {
            *time = Interval { start: time.start + by, end: time.end + by };
        }
        self.readings.iter_mut().for_each(|reading| reading.time += by);
        self.watched_until = self.watched_until.map(|until| until.saturating_add(by));
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        (self.calls.len() + self.others.len()) * size_of::<Call>()
            + (self.executions.len() + self.collectives.len()) * size_of::<Execution>()
            + self.readings.iter().map(|it| size_of::<Reading>() + 32 * it.utilization.len()).sum::<usize>()
    }
}
