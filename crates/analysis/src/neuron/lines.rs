//! Charges calls and executions to lines.
//!
//! A call with a stack is charged to it, with all that it started. The time of any other, and of its executions, goes to
//! the lines on which Python was sampled meanwhile, which is an estimate.

use foldhash::HashMap;
use steplens_model::neuron::{Call, Usage};
use steplens_model::profile::{Measures, Process, Thread};
use steplens_model::{Interval, TIME_LIMIT, WidePs};

use super::{busy, usages, watched};
use crate::intervals::{IntervalSet, covered};
use crate::sampled::spots::Spots;
use crate::sampled::{Sampled, during};

/// More calls and executions than any machine has at once. Past that many looks at each sample, time gets no line.
const MOST_AT_ONCE: usize = 1024;

#[derive(Default)]
struct Charges {
    nrt: WidePs,
    /// For each core that ran, so these may overlap.
    on_cores: Vec<Interval>,
    watched: WidePs,
    unused: WidePs,
    is_estimate: bool,
    /// Whether it called the runtime after the cores were last watched.
    is_unwatched: bool,
}

/// The measures of the spots of each process that used Neuron. Its other lines have none of that time, rather than
/// unknown time.
pub fn of_rank(sampled: &Sampled<'_>, spots: &mut Spots<'_>) -> Vec<(usize, Measures)> {
    let usages = usages(sampled.view).filter(|(it, _)| !it.calls.is_empty() || !it.executions.is_empty());
    let rows: Vec<_> = usages.flat_map(|(usage, process)| of_process(sampled, usage, process, spots)).collect();
    if rows.iter().any(|(_, measures)| measures.is_neuron_estimate == Some(true)) {
        sampled.view.remarks.note(
            "some calls of Neuron's runtime have no Python stack, as on a worker thread. Their time is charged to the \
             lines that were sampled meanwhile, which is an estimate",
        );
    }
    rows
}

fn of_process(
    sampled: &Sampled<'_>,
    usage: &Usage,
    process: Option<&Process>,
    spots: &mut Spots<'_>,
) -> Vec<(usize, Measures)> {
    let threads = || process.into_iter().flat_map(|process| &process.threads).filter(|thread| thread.runs_python);
    let by_id: HashMap<u64, &Thread> = threads().filter_map(|thread| Some((thread.tid?.into(), thread))).collect();
    let main = process.and_then(Process::main_thread);
    let mut charges: HashMap<usize, Charges> = HashMap::default();
    let mut patience = MOST_AT_ONCE * (threads().map(|it| it.samples.len()).sum::<usize>() + usage.calls.len());
    let mut charge = |call: Option<&Call>, time: Interval, add: fn(&mut Charges, Interval)| {
        let thread = call.and_then(|call| call.thread.and_then(|id| by_id.get(&id).copied()).or(main));
        for time in sampled.time.within(time) {
            let mut put = |spot, time, is_estimate| {
                let charges = charges.entry(spot).or_default();
                charges.is_estimate |= is_estimate;
                charges.is_unwatched |= call.is_some_and(|call| Some(call.time.end) > usage.watched_until);
                add(charges, time);
            };
            if let Some(stack) = call.and_then(|call| call.stack) {
                put(spots.of(Some(stack)), time, false);
                continue;
            }
            let mut reached = time.start;
            let samples =
                thread.map(|thread| thread.within(time)).filter(|it| it.len() <= patience).unwrap_or_default();
            patience -= samples.len();
            for sample in samples {
                let Some(part) = sample.time.clip(time).filter(|_| sample.stack.is_some()) else { continue };
                if reached < part.start {
                    put(Spots::LIBRARY, Interval { start: reached, end: part.start }, false);
                }
                put(spots.of(sample.stack), part, true);
                reached = part.end;
            }
            if reached < time.end {
                put(Spots::LIBRARY, Interval { start: reached, end: time.end }, false);
            }
        }
    };
    usage
        .calls
        .iter()
        .for_each(|call| charge(Some(call), call.time, |it, time| it.nrt += WidePs::from(time.duration())));
    for execution in &usage.executions {
        charge(execution.call.map(|call| &usage.calls[call]), execution.time, |it, time| it.on_cores.push(time));
    }

    for sample in threads().flat_map(|thread| sampled.samples(thread)) {
        charges.entry(spots.of(sample.stack)).or_default();
    }
    let (watched, busy) = (watched(usage, &sampled.time), busy(usage));
    for sample in watched.iter().flat_map(|watched| threads().flat_map(|thread| during(thread, watched))) {
        let charges = charges.entry(spots.of(sample.stack)).or_default();
        charges.watched += WidePs::from(sample.time.duration());
        charges.unused += WidePs::from(sample.time.duration() - covered(busy.within(sample.time)));
    }
    charges.into_iter().map(|(spot, charges)| (spot, charges.measures(usage))).collect()
}

impl Charges {
    fn measures(self, usage: &Usage) -> Measures {
        let is_watched = !self.is_unwatched && (self.watched > 0 || usage.watched_until > Some(TIME_LIMIT));
        let is_known = is_watched || !self.on_cores.is_empty();
        let known = |time| is_known.then_some(time);
        Measures {
            nrt: (!usage.calls.is_empty()).then_some(self.nrt),
            neuroncore_sum: known(self.on_cores.iter().map(|time| WidePs::from(time.duration())).sum()),
            neuroncore: known(IntervalSet::of(self.on_cores).size().into()),
            neuron_watched: known(self.watched),
            neuron_unused: known(self.unused),
            is_neuron_estimate: Some(self.is_estimate),
            ..Measures::default()
        }
    }
}
