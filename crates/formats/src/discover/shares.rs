//! Moves sampled processes into the traces of their ranks, onto those traces' clocks.

use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use steplens_model::neuron::Usage;
use steplens_model::profile::{Process, Profile, Role};
use steplens_model::{Contents, RunFile, TIME_LIMIT, Trace, WidePs};

use crate::recording::{copy_ranges, draw};

/// What one traced rank takes of one recorded rank.
#[derive(Debug)]
pub struct Share {
    pub recording: Arc<dyn Contents>,
    /// That of the rank in its recording.
    pub position: usize,
    /// The pids of each traced rank that takes some of it. The first also takes the processes that are nobody's.
    pub takers: Arc<Vec<Vec<u32>>>,
    /// Which of them this is.
    pub own: usize,
}

/// A framework's file whose ranks have taken their `shares`.
pub fn with_shares(file: RunFile, shares: Vec<Option<Share>>) -> RunFile {
    let ranks = file.ranks.clone();
    edited(file, move |mut traces| {
        for ((trace, share), &rank) in Arc::make_mut(&mut traces).iter_mut().zip(&shares).zip(&ranks) {
            let Some(share) = share else { continue };
            share.move_into(trace, &share.recording.traces()?[share.position], rank);
        }
        Ok(traces)
    })
}

/// A recording with only the ranks at the positions in `stays`.
pub fn narrowed(mut file: RunFile, stays: Vec<usize>) -> RunFile {
    file.ranks = stays.iter().map(|&position| file.ranks[position]).collect();
    // The run's steps are those of its traces, which the guessed ones would be numbered differently from.
    file.info.ranks.iter_mut().for_each(|rank| rank.steps = 0);
    let without_steps = |trace: &Trace| Trace { steps: Vec::new(), ..trace.clone() };
    edited(file, move |traces| Ok(Arc::new(stays.iter().map(|&position| without_steps(&traces[position])).collect())))
}

type Traces = Arc<Vec<Trace>>;

/// Traces that are in memory are edited now, without a copy, and the others each time that they are read.
fn edited(file: RunFile, edit: impl Fn(Traces) -> io::Result<Traces> + Send + Sync + 'static) -> RunFile {
    struct Edited<F>(Arc<dyn Contents>, F);
    impl<F> std::fmt::Debug for Edited<F> {
        fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0.fmt(formatter)
        }
    }
    impl<F: Fn(Traces) -> io::Result<Traces> + Send + Sync> Contents for Edited<F> {
        fn traces(&self) -> io::Result<Traces> {
            self.1(self.0.traces()?)
        }
    }
    #[derive(Debug)]
    struct Failed(String);
    impl Contents for Failed {
        fn traces(&self) -> io::Result<Traces> {
            Err(io::Error::other(self.0.clone()))
        }
    }
    let RunFile { info, ranks, contents } = file;
    let contents: Arc<dyn Contents> = match contents.resident() {
        None => Arc::new(Edited(contents, edit)),
        Some(traces) => {
            drop(contents);
            edit(traces).map_or_else(|error| Arc::new(Failed(error.to_string())) as _, |traces| Arc::new(traces) as _)
        }
    };
    RunFile { info, ranks, contents }
}

impl Share {
    fn move_into(&self, trace: &mut Trace, sampled: &Trace, rank: u32) {
        let shift = sampled.origin - trace.origin;
        let fits = |time| (shift + WidePs::from(time)).abs() <= TIME_LIMIT.into();
        let is_in_reach = |profile: &&Profile| {
            let awaited = profile.processes.iter().flat_map(|process| &process.awaits).map(|it| it.time.end);
            awaited.chain(sampled.extent.map(|extent| extent.end)).chain([0]).all(fits)
        };
        let Some(profile) = sampled.profile.as_deref().filter(is_in_reach) else { return };
        let mut processes = self.processes(profile, rank);
        processes.iter_mut().for_each(|process| process.shift(shift as i64));
        let pids: HashSet<_> = processes.iter().map(|process| process.pid).collect();
        let mut neuron: Vec<Usage> = sampled.neuron.iter().filter(|usage| pids.contains(&usage.pid)).cloned().collect();
        neuron.iter_mut().for_each(|usage| usage.shift(shift as i64));
        let (code, recorder) = (Arc::clone(&profile.code), Arc::clone(&profile.recorder));
        trace.profile = Some(Arc::new(Profile { code, recorder, processes, totals: None }));
        copy_ranges(trace, sampled, shift as i64, |pid| pids.contains(&Some(pid)));
        draw(trace);
        crate::neuron::merge(trace, neuron);
    }

    /// Ranks that a program starts itself need not be known to the recorder. Their traces tell them, by their pids.
    fn processes(&self, profile: &Profile, rank: u32) -> Vec<Process> {
        let traced = self.takers.iter().enumerate().flat_map(|(taker, pids)| pids.iter().map(move |&pid| (pid, taker)));
        let (mut owners, mut taken) = (traced.collect::<HashMap<u32, usize>>(), Vec::new());
        let is_traced = |process: &Process| process.pid.is_some_and(|pid| self.takers[self.own].contains(&pid));
        let is_rank = |process: &Process| process.rank.is_none() && process.role == Role::Child && is_traced(process);
        let starts_ranks = profile.processes.iter().any(is_rank);
        for process in &profile.processes {
            let owner = [process.pid, process.parent_pid].into_iter().find_map(|pid| owners.get(&pid?).copied());
            owners.extend(process.pid.zip(owner));
            let (role, rank) = match owner {
                _ if owner.unwrap_or(0) != self.own => continue,
                Some(_) if is_rank(process) => (Role::Main, Some(rank)),
                Some(_) if starts_ranks => (process.role, Some(rank)),
                None if starts_ranks && process.role == Role::Main => (Role::Launcher, None),
                _ => (process.role, process.rank),
            };
            taken.push(Process { role, rank, ..process.clone() });
        }
        taken
    }
}
