//! Gathers the Neuron records of a recording by process, trusting none of their ids or times.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::neuron::{Call, Core, Execution, Usage};
use steplens_model::profile::StackId;
use steplens_model::words::counted;
use steplens_model::{Diagnostics, Interval, Ps, Trace};
use steplens_recording::{Batch, NeuronCall, NeuronEvent, NeuronEventKind, NeuronTrace};

use super::UNNAMED;
use super::join::{Handover, Unjoined, join};
use super::monitor::add_reading;
use crate::recording::times::{stretch, time};
use crate::text::code_text;

#[derive(Default)]
pub struct Recorded {
    processes: BTreeMap<u32, Process>,
    invalid: u64,
}

#[derive(Default)]
struct Process {
    usage: Usage,
    names: HashMap<u32, Arc<str>>,
    handovers: Vec<Handover>,
    trace: Option<NeuronTrace>,
}

impl Recorded {
    /// The batch's stacks must be known to `stack` already. Gives the number of records.
    pub fn add(&mut self, batch: &mut Batch, mut stack: impl FnMut(u32) -> Option<StackId>) -> u64 {
        let records = batch.neuron_calls.len() + batch.neuron_events.len() + batch.neuron_readings.len();
        for name in &batch.neuron_names {
            self.process(name.process).names.insert(name.id, code_text(name.text.as_bytes()).into());
        }
        batch.neuron_traces.iter().for_each(|&trace| self.process(trace.process).trace = Some(trace));
        for call in &batch.neuron_calls {
            let added = self.process(call.process).add_call(call, stack(call.stack));
            self.count(added);
        }
        for event in &batch.neuron_events {
            let added = self.process(event.process).add_event(event);
            self.count(added);
        }
        for reading in batch.neuron_readings.drain(..) {
            let usage = &mut self.process(reading.process).usage;
            let added = time(reading.time_ns).map(|time| add_reading(usage, time, reading));
            self.count(added);
        }
        records as u64
    }

    fn process(&mut self, id: u32) -> &mut Process {
        self.processes.entry(id).or_default()
    }

    fn count(&mut self, added: Option<()>) {
        self.invalid += u64::from(added.is_none());
    }

    /// Adds each process's part to the trace that has its samples. `pids` are by process id, and `pauses` in order.
    pub fn finish(self, traces: &mut [Trace], pids: &HashMap<u32, u32>, pauses: &[Interval], faults: &mut Diagnostics) {
        let sampled = traces.iter().enumerate().flat_map(|(position, trace)| {
            trace.profile.iter().flat_map(|profile| &profile.processes).map(move |process| (process.pid, position))
        });
        let homes: HashMap<Option<u32>, usize> = sampled.collect();
        let (mut usages, mut unjoined, mut lost) = (vec![Vec::new(); traces.len()], Unjoined::default(), 0_u64);
        for (id, Process { mut usage, handovers, trace, .. }) in self.processes {
            usage.pid = pids.get(&id).copied().filter(|&pid| pid > 0);
            let is_traced = trace.is_some_and(|it| it.until_ns != Some(0)) || !usage.executions.is_empty();
            usage.watched_until = is_traced.then(|| trace.and_then(|it| time(it.until_ns?)).unwrap_or(Ps::MAX));
            lost = lost.saturating_add(trace.map_or(0, |trace| trace.lost));
            leave_out(pauses, &mut usage, &handovers);
            usage.readings.sort_by_key(|reading| reading.time);
            join(&mut usage, handovers, &mut unjoined);
            usages[homes.get(&usage.pid).copied().unwrap_or(0)].push(usage);
        }
        traces.iter_mut().zip(usages).for_each(|(trace, usages)| super::draw(trace, usages));

        faults.dropped = faults.dropped.saturating_add(lost).saturating_add(self.invalid);
        if lost > 0 {
            faults.warnings.push(format!("lost {} of Neuron's system trace", counted(lost, "event")));
        }
        if self.invalid > 0 {
            faults.warnings.push(format!("dropped {} with an impossible time", counted(self.invalid, "Neuron record")));
        }
        unjoined.report(faults);
    }
}

/// Events are fetched in lots, so some come with the first and the last moments of a pause, in which no call is timed.
fn leave_out(pauses: &[Interval], usage: &mut Usage, handovers: &[Handover]) {
    let is_paused =
        |time| pauses.get(pauses.partition_point(|pause| pause.end <= time)).is_some_and(|it| it.contains(time));
    let handed: HashMap<u64, Ps> = handovers.iter().map(|handover| (handover.id, handover.time)).collect();
    for list in [&mut usage.executions, &mut usage.collectives] {
        list.retain(|it| {
            let handover = it.id.and_then(|id| handed.get(&id).copied()).filter(|&time| time <= it.time.start);
            !is_paused(handover.unwrap_or(it.time.start))
        });
    }
}

impl Process {
    fn add_call(&mut self, record: &NeuronCall, stack: Option<StackId>) -> Option<()> {
        self.usage.calls.push(Call {
            name: self.names.get(&record.function).cloned().unwrap_or_else(|| "(lost)".into()),
            time: stretch(record.start_ns, record.duration_ns)?,
            thread: (record.tid > 0).then_some(record.tid.into()),
            stack,
            subject: self.names.get(&record.model).cloned(),
            bytes: record.bytes,
            failure: (record.status != 0).then_some(record.status),
        });
        Some(())
    }

    fn add_event(&mut self, record: &NeuronEvent) -> Option<()> {
        let &NeuronEvent { execution: id, thread, logical_core, .. } = record;
        let time = stretch(record.start_ns, record.duration_ns)?;
        let core = Core { logical: logical_core, physical: record.core };
        let execution = |name| Execution { name, time, core, id, call: None };
        // A later release may record other kinds.
        match NeuronEventKind::try_from(record.kind) {
            Ok(NeuronEventKind::Handover) => {
                self.handovers.extend(id.map(|id| Handover { id, time: time.start, thread, logical_core }));
            }
            Ok(NeuronEventKind::Execution) => {
                let name = self.names.get(&record.model).cloned().unwrap_or_else(|| UNNAMED.into());
                self.usage.executions.push(execution(name));
            }
            Ok(NeuronEventKind::Collective) => self.usage.collectives.push(execution("cc_running".into())),
            Err(_) => {}
        }
        Some(())
    }
}
