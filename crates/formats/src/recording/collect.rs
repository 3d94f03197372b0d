//! Gathers the batches of a recording by process and by thread, trusting none of their ids or times.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;
use steplens_model::Interval;
use steplens_model::profile::{Allocation, Await, Footprint, Process, Role, Sample, State, Thread};
use steplens_recording as wire;

use super::device::Activities;
use super::gpus::Gpus;
use super::stacks::Stacks;
use super::times::{stretch, time};
use crate::limits::MAX_RECORDED_MESSAGES;

/// A process, with its last record.
#[derive(Default)]
pub struct Found {
    pub record: wire::Process,
    pub process: Process,
}

#[derive(Default)]
pub struct Collected {
    pub header: Option<wire::Header>,
    pub progress: Option<wire::Progress>,
    pub end: Option<wire::End>,
    pub pauses: Vec<Interval>,
    pub warnings: IndexSet<String>,
    pub notes: IndexSet<String>,
    pub stacks: Stacks,
    pub neuron: crate::neuron::Recorded,
    pub records: u64,
    /// The threads and processes that have data and no record.
    pub unknown: u64,
    pub activities: Activities,
    gpus: Gpus,
    pub overlapping: u64,
    pub invalid: u64,
    processes: BTreeMap<u32, (Option<wire::Process>, Process)>,
    threads: HashMap<u32, (Option<wire::Thread>, Vec<Sample>)>,
}

fn state(number: i32) -> Option<State> {
    Some(match wire::State::try_from(number).ok()? {
        wire::State::Python => State::Python,
        wire::State::Native => State::Native,
        wire::State::System => State::System,
        wire::State::Blocked => State::Blocked,
        wire::State::Gil => State::Gil,
        wire::State::Runnable => State::Runnable,
    })
}

impl Collected {
    pub fn add(&mut self, mut batch: wire::Batch) {
        self.header = self.header.take().or(batch.header.take());
        (self.progress, self.end) = (batch.progress.or(self.progress), batch.end.or(self.end));
        for (kept, new) in [(&mut self.warnings, &mut batch.warnings), (&mut self.notes, &mut batch.notes)] {
            kept.extend(new.drain(..));
            kept.truncate(MAX_RECORDED_MESSAGES);
        }
        for record in batch.processes.drain(..) {
            let entry = self.processes.entry(record.id).or_default();
            entry.0 = Some(record);
        }
        for record in batch.threads.drain(..) {
            let entry = self.threads.entry(record.id).or_default();
            entry.0 = Some(record);
        }
        batch.sources.drain(..).for_each(|source| self.stacks.code.add_source(source.path, source.text));
        batch.codes.drain(..).for_each(|code| self.stacks.add_code(code));
        batch.stacks.iter().for_each(|&stack| self.stacks.add_stack(stack));
        let pause = |pause: &wire::Pause| stretch(pause.start_ns, pause.end_ns.checked_sub(pause.start_ns)?);
        self.pauses.extend(batch.pauses.iter().filter_map(pause));

        self.records += self.neuron.add(&mut batch, |id| self.stacks.get(id));
        self.add_each(&batch.samples, Self::add_sample);
        self.add_each(&batch.awaits, Self::add_await);
        self.add_each(&batch.allocations, Self::add_allocations);
        self.add_each(&batch.footprints, Self::add_footprint);
        batch.gpus.drain(..).for_each(|gpu| self.gpus.name(gpu));
        self.add_each(&batch.gpu_readings, |all, reading| all.gpus.add(time(reading.time_ns)?, reading));
        self.invalid += self.activities.add(&mut batch, &mut self.stacks);
    }

    fn add_each<T>(&mut self, records: &[T], add: impl Fn(&mut Self, &T) -> Option<()>) {
        self.records += records.len() as u64;
        self.invalid += records.iter().filter(|record| add(self, record).is_none()).count() as u64;
    }

    fn add_sample(&mut self, record: &wire::Sample) -> Option<()> {
        let (time, state) = (stretch(record.start_ns, record.duration_ns)?, state(record.state)?);
        let sample = Sample { time, stack: self.stacks.get(record.stack), state };
        let samples = &mut self.threads.entry(record.thread).or_default().1;
        match samples.last_mut() {
            _ if time.duration() == 0 => {}
            // A long stretch is written in parts, so that a killed recorder loses little.
            Some(last) if (last.time.end, last.stack, last.state) == (time.start, sample.stack, state) => {
                last.time.end = time.end;
            }
            _ => samples.push(sample),
        }
        Some(())
    }

    fn process(&mut self, id: u32) -> &mut Process {
        &mut self.processes.entry(id).or_default().1
    }

    fn add_await(&mut self, record: &wire::Await) -> Option<()> {
        let (time, stack) = (stretch(record.start_ns, record.duration_ns)?, self.stacks.get(record.stack));
        let is_any = time.duration() > 0 && record.tasks > 0;
        self.process(record.process).awaits.extend(is_any.then_some(Await { time, stack, tasks: record.tasks }));
        Some(())
    }

    fn add_allocations(&mut self, record: &wire::Allocations) -> Option<()> {
        let allocation = Allocation {
            time: time(record.time_ns)?,
            stack: self.stacks.get(record.stack),
            allocated: record.allocated_bytes,
            through_python: record.python_bytes.min(record.allocated_bytes),
            freed: record.freed_bytes,
            rise: record.rise_bytes.min(record.allocated_bytes),
            copied: record.copied_bytes,
        };
        self.process(record.process).allocations.push(allocation);
        Some(())
    }

    fn add_footprint(&mut self, record: &wire::Footprint) -> Option<()> {
        let &wire::Footprint { resident_bytes, live_bytes, .. } = record;
        let footprint = Footprint { time: time(record.time_ns)?, resident_bytes, live_bytes };
        self.process(record.process).footprints.push(footprint);
        Some(())
    }

    /// The processes in the order of their ids, with the model's invariants established.
    pub fn take_processes(&mut self) -> Vec<Found> {
        self.pauses.sort_unstable();
        let mut threads = Vec::from_iter(std::mem::take(&mut self.threads));
        threads.sort_unstable_by_key(|&(id, _)| id);
        for (_, (record, mut samples)) in threads.into_iter().filter(|(_, (_, samples))| !samples.is_empty()) {
            self.unknown += u64::from(record.is_none());
            self.overlapping += put_in_order(&mut samples);
            let wire::Thread { process, tid, name, .. } = record.unwrap_or_default();
            let runs_python = samples.iter().any(|sample| sample.stack.is_some());
            self.process(process).threads.push(Thread { tid: (tid > 0).then_some(tid), name, runs_python, samples });
        }
        self.unknown += self.processes.iter().filter(|&(&id, (record, _))| id > 0 && record.is_none()).count() as u64;
        let found = |(id, (record, mut process)): (u32, (Option<wire::Process>, Process))| {
            let lost = || wire::Process { id, role: wire::Role::Child.into(), ..wire::Process::default() };
            let record = record.unwrap_or_else(lost);
            process.awaits.sort_by_key(|it| it.time.start);
            process.allocations.sort_by_key(|it| it.time);
            process.footprints.sort_by_key(|it| it.time);
            let process = Process {
                pid: (record.pid > 0).then_some(record.pid),
                name: record.name.clone(),
                role: role(record.role),
                python: Some(record.python.clone()).filter(|version| !version.is_empty()),
                has_memory: record.has_memory || !process.allocations.is_empty(),
                ..process
            };
            Found { record, process }
        };
        let mut processes: Vec<_> = std::mem::take(&mut self.processes).into_iter().map(found).collect();
        self.notes.extend(std::mem::take(&mut self.gpus).hand_out(&mut processes));
        self.activities.learn_pids(&processes);
        processes
    }
}

fn role(number: i32) -> Role {
    match wire::Role::try_from(number) {
        Ok(wire::Role::Main) => Role::Main,
        Ok(wire::Role::Launcher) => Role::Launcher,
        Ok(wire::Role::LoaderWorker) => Role::LoaderWorker,
        Ok(wire::Role::Child) | Err(_) => Role::Child,
    }
}

/// Gives the number of samples that had to be cut or left out, since a thread does one thing at a time.
fn put_in_order(samples: &mut Vec<Sample>) -> u64 {
    samples.sort_by_key(|sample| sample.time.start);
    let (mut reached, mut cut) = (0, 0);
    samples.retain_mut(|Sample { time, .. }| {
        cut += u64::from(time.start < reached);
        time.start = time.start.max(reached);
        reached = reached.max(time.end);
        time.start < time.end
    });
    samples.shrink_to_fit();
    cut
}
