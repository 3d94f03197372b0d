//! Time in AWS Neuron's runtime and on its cores: of a whole run, and of each line.

pub mod lines;
mod summary;

use foldhash::HashMap;
use steplens_model::neuron::Usage;
use steplens_model::profile::Process;
use steplens_model::{Interval, Ps};

pub use self::summary::NeuronSummary;
use crate::intervals::IntervalSet;
use crate::view::View;

/// Each usage of a rank, with the samples of its process.
fn usages<'a>(view: &View<'a>) -> impl Iterator<Item = (&'a Usage, Option<&'a Process>)> + use<'a> {
    /// After an `exec`, several processes have one pid.
    const MOST_NAMESAKES: usize = 16;
    let (trace, mut by_pid) = (view.trace, HashMap::<u32, Vec<&Process>>::default());
    for process in trace.profile.iter().filter(|_| !trace.neuron.is_empty()).flat_map(|profile| &profile.processes) {
        process.pid.into_iter().for_each(|pid| by_pid.entry(pid).or_default().push(process));
    }
    trace.neuron.iter().map(move |usage| {
        let (same, extent) = (usage.pid.and_then(|pid| by_pid.get(&pid)), usage.extent());
        let overlap = |process: &&Process| Some(process.main_thread()?.within(extent?).len());
        (usage, same.into_iter().flatten().copied().rev().take(MOST_NAMESAKES).max_by_key(overlap))
    })
}

/// The part of `time` in which a usage's cores were watched, if they ever were.
fn watched(usage: &Usage, time: &IntervalSet) -> Option<IntervalSet> {
    Some(time.within(Interval { start: Ps::MIN, end: usage.watched_until? }).collect())
}

/// When any of a usage's cores ran a model.
fn busy(usage: &Usage) -> IntervalSet {
    usage.executions.iter().map(|execution| execution.time).collect()
}
