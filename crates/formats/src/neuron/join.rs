//! Finds the call that started each execution: the handover with its id, and the call around that by thread and time.
//!
//! Nothing is paired by position, so a lost event costs only its own execution its call.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use steplens_model::neuron::{Call, Execution, Usage};
use steplens_model::words::counted;
use steplens_model::{Diagnostics, PS_PER_MS, Ps};

/// By how much the device's clock may put an execution before its handover.
const CLOCK_SLACK: Ps = PS_PER_MS;
/// Linux has no higher id. A larger one is of some other kind, and so cannot be compared with ours.
pub const HIGHEST_TID: u64 = 1 << 22;

/// The moment at which the host gave an execution to the device.
pub struct Handover {
    pub id: u64,
    pub time: Ps,
    pub thread: Option<u64>,
    pub logical_core: Option<u32>,
}

/// What found no partner.
#[derive(Default)]
pub struct Unjoined {
    executions: u64,
    calls: u64,
}

impl Unjoined {
    pub fn report(&self, diagnostics: &mut Diagnostics) {
        if self.executions > 0 {
            let executions = counted(self.executions, "execution");
            diagnostics.warnings.push(format!("found no call for {executions} on NeuronCores; that time has no line"));
        }
        if self.calls > 0 {
            let calls = counted(self.calls, "call");
            diagnostics.warnings.push(format!("found no time on a NeuronCore for {calls} that ran a model"));
        }
    }
}

/// Whether a function of the runtime runs a model.
pub fn is_execute(function: &str) -> bool {
    matches!(function, "nrt_execute" | "nrt_execute_repeat" | "nrta_execute_schedule")
}

/// Also puts the calls and the executions in order.
pub fn join(usage: &mut Usage, mut handovers: Vec<Handover>, unjoined: &mut Unjoined) {
    usage.calls.sort_by_key(|call| call.time.start);
    handovers.sort_by_key(|handover| handover.time);
    let ids = Ids::of(&handovers, calls_around(&usage.calls, &handovers));
    for list in [&mut usage.executions, &mut usage.collectives] {
        list.sort_by_key(|execution| execution.time.start);
        let mut taken = HashSet::default();
        for execution in list {
            let Some((call, is_reused)) = ids.call_of(execution) else { continue };
            // Where an id is used again and its later handover is lost, the earlier one must not stand in.
            let may_repeat = !is_reused || &*usage.calls[call].name == "nrt_execute_repeat";
            execution.call = (taken.insert((call, execution.core)) || may_repeat).then_some(call);
        }
    }
    let mut is_answered = vec![false; usage.calls.len()];
    for execution in &mut usage.executions {
        let Some(call) = execution.call else {
            unjoined.executions += 1;
            continue;
        };
        is_answered[call] = true;
        if let Some(model) = usage.calls[call].subject.as_ref().filter(|_| &*execution.name == super::UNNAMED) {
            execution.name = model.clone();
        }
    }
    let is_due =
        |call: &Call| is_execute(&call.name) && call.failure.is_none() && Some(call.time.end) <= usage.watched_until;
    unjoined.calls +=
        usage.calls.iter().zip(is_answered).filter(|&(call, is_answered)| is_due(call) && !is_answered).count() as u64;
}

/// For each handover, the call that runs a model around it on its thread. If its thread is not told, the only such call
/// of the process. Both lists are in time order.
fn calls_around(calls: &[Call], handovers: &[Handover]) -> Vec<Option<usize>> {
    let threads: HashSet<u64> = calls.iter().filter_map(|call| call.thread).collect();
    let mut ahead = calls.iter().enumerate().filter(|(_, call)| is_execute(&call.name)).peekable();
    let (mut latest, mut open) = (HashMap::default(), BinaryHeap::new());
    let around = |handover: &Handover| {
        while let Some((position, call)) = ahead.next_if(|(_, call)| call.time.start <= handover.time) {
            latest.insert(call.thread, position);
            open.push((Reverse(call.time.end), position));
        }
        while open.peek().is_some_and(|&(Reverse(end), _)| end < handover.time) {
            open.pop();
        }
        match handover.thread.filter(|thread| threads.contains(thread) || (1..=HIGHEST_TID).contains(thread)) {
            Some(thread) => latest.get(&Some(thread)).copied().filter(|&call| handover.time <= calls[call].time.end),
            None => open.peek().map(|&(_, call)| call).filter(|_| open.len() == 1),
        }
    };
    handovers.iter().map(around).collect()
}

/// When an id was handed over, and within which call.
type Use = (Ps, Option<usize>);

/// The handovers by id. AWS does not say within what an id is unique, so that is taken from the ids themselves.
struct Ids {
    /// By id, and by id and logical core; in order.
    uses: HashMap<(u64, Option<u32>), Vec<Use>>,
    are_per_core: bool,
    are_reused: bool,
}

impl Ids {
    fn of(handovers: &[Handover], calls: Vec<Option<usize>>) -> Self {
        let mut this = Self { uses: HashMap::default(), are_per_core: false, are_reused: false };
        let mut cores: HashMap<u64, u32> = HashMap::default();
        for (handover, call) in handovers.iter().zip(calls) {
            this.are_per_core |= handover.logical_core.is_some_and(|it| *cores.entry(handover.id).or_insert(it) != it);
            for core in [None].into_iter().chain(handover.logical_core.map(Some)) {
                let uses = this.uses.entry((handover.id, core)).or_default();
                // A call and the handover within it may both have the id.
                if call.is_none() || uses.last().is_none_or(|&(_, last)| last != call) {
                    this.are_reused |= !uses.is_empty();
                    uses.push((handover.time, call));
                }
            }
        }
        this
    }

    /// The call of the last handover with its id before it, and whether ids are used again.
    fn call_of(&self, execution: &Execution) -> Option<(usize, bool)> {
        let uses = self.uses.get(&(execution.id?, execution.core.logical.filter(|_| self.are_per_core)))?;
        let before = uses.partition_point(|&(time, _)| time <= execution.time.start);
        let gap = |position: usize| (uses[position].0 - execution.time.start).abs();
        let is_next = before < uses.len()
            && (!self.are_reused || gap(before) <= CLOCK_SLACK && (before == 0 || gap(before) < gap(before - 1)));
        Some((uses[if is_next { before } else { before.checked_sub(1)? }].1?, self.are_reused))
    }
}
