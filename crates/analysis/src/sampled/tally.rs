//! The measures of each line or function of a rank.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::WidePs;
use steplens_model::profile::{Allocation, Measures, Process, Sample, State, Totals};

use super::leaks::Leak;
use super::levels::{by_spot, levels};
use super::spots::{By, Spot, Spots, is_better_name};
use super::{Sampled, gpus, leaks};
use crate::Value;
use crate::intervals::IntervalSet;
use crate::merge::{Merge, merge_by_key, sum};

/// Time by [`State`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent(pub [WidePs; State::ALL.len()]);

impl Spent {
    #[inline]
    pub fn add(&mut self, sample: Sample) {
        self.0[sample.state as usize] += WidePs::from(sample.time.duration());
    }

    pub fn of(samples: impl Iterator<Item = Sample>) -> Self {
        let mut spent = Self::default();
        samples.for_each(|sample| spent.add(sample));
        spent
    }

    /// `knows_waiting` is false for a thread without a Python frame.
    pub fn measures(self, knows_waiting: bool) -> Measures {
        let [python, native, system, blocked, gil, runnable] = self.0;
        let waiting = |time| knows_waiting.then_some(time);
        Measures {
            python: Some(python),
            native: Some(native),
            system: Some(system),
            wait: waiting(blocked + gil + runnable),
            gil: waiting(gil),
            runnable: waiting(runnable),
            ..Measures::default()
        }
    }
}

/// One row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// Empty if it is unknown.
    pub function: Arc<str>,
    pub text: Option<String>,
    pub measures: Measures,
    /// The part of its waiting that holds the program up, unlike that of a thread with nothing to do.
    pub main_wait: WidePs,
    pub device: Option<WidePs>,
    pub device_idle: Option<WidePs>,
    /// With its callees.
    pub total: Option<WidePs>,
}

impl Tally {
    /// What rows are ranked by.
    pub fn weight(&self) -> WidePs {
        self.device.unwrap_or(0) + self.measures.cpu() + self.main_wait
    }
}

impl Merge for Tally {
    fn merge(&mut self, other: Self) {
        if is_better_name(&other.function, &self.function) {
            self.function = other.function;
        }
        self.text = self.text.take().or(other.text);
        self.measures.add(&other.measures);
        self.main_wait += other.main_wait;
        self.device = sum(self.device, other.device);
        self.device_idle = sum(self.device_idle, other.device_idle);
        self.total = sum(self.total, other.total);
    }
}

/// The rows of all ranks as one list, the heaviest first.
pub fn ranked(rows: impl IntoIterator<Item = (Spot, Tally)>) -> Vec<(Spot, Tally)> {
    let mut rows = Vec::from_iter(merge_by_key(rows));
    let in_runtime: WidePs = rows.iter().filter_map(|(_, it)| it.measures.nrt).sum();
    for (_, Tally { measures, .. }) in rows.iter_mut().filter(|_| in_runtime > 0) {
        measures.nrt_fraction = measures.nrt.map(|time| time as f64 / in_runtime as f64);
    }
    let order = |it: &Tally| {
        Reverse((
            it.weight(),
            it.total,
            it.measures.wall(),
            it.measures.samples,
            it.measures.live_bytes,
            it.measures.alloc_bytes,
        ))
    };
    rows.sort_by(|(a, first), (b, second)| (order(first), a).cmp(&(order(second), b)));
    rows
}

/// Tells a row's share of all time but waiting. A profile that has no such time may have a device's, or samples.
pub fn shares(rows: &[(Spot, Tally)]) -> impl Fn(&Tally) -> Value<'static> + use<> {
    let weights: [fn(&Measures) -> WidePs; 3] =
        [Measures::cpu, |it| it.device.unwrap_or(0), |it| it.samples.unwrap_or(0)];
    let sums = weights.map(|weight| (weight, rows.iter().map(|(_, tally)| weight(&tally.measures)).sum::<WidePs>()));
    let (weight, all) = sums.into_iter().find(|&(_, all)| all > 0).unwrap_or(sums[0]);
    move |tally| Value::fraction(Some(weight(&tally.measures)), all)
}

/// Rows in the making.
pub struct Tallies<'a> {
    sampled: &'a Sampled<'a>,
    pub spots: Spots<'a>,
    rows: BTreeMap<usize, Tally>,
}

impl<'a> Tallies<'a> {
    pub fn of(sampled: &'a Sampled<'a>, by: By) -> Self {
        let mut this = Self { sampled, spots: Spots::new(sampled.code, by), rows: BTreeMap::new() };
        if let Some(totals) = sampled.totals() {
            this.add_totals(totals, by);
            return this;
        }
        let is_main = sampled.is_main();
        for process in sampled.processes() {
            let mut own: HashMap<usize, (Spent, Measures)> = HashMap::default();
            for thread in &process.threads {
                let (mut main_waits, is_main) = (HashMap::<usize, WidePs>::default(), is_main(thread));
                for sample in sampled.samples(thread) {
                    let spot = this.spots.of(sample.stack);
                    own.entry(spot).or_default().0.add(sample);
                    if is_main && !sample.state.is_running() {
                        *main_waits.entry(spot).or_default() += WidePs::from(sample.time.duration());
                    }
                }
                main_waits.into_iter().for_each(|(spot, time)| this.row(spot).main_wait += time);
            }
            let on_gpus = gpus::by_spot(sampled, process, &mut this.spots);
            for (spot, measures) in this.awaits(process).into_iter().chain(this.memory(process)).chain(on_gpus) {
                own.entry(spot).or_default().1.add(&measures);
            }
            for (spot, (spent, measures)) in own {
                // Whole before it joins those of other processes, since means are weighted by its time.
                let mut whole = spent.measures(spot != Spots::NO_FRAME);
                [measures].iter().chain(&process.has_memory.then(no_memory)).for_each(|it| whole.add(it));
                this.row(spot).measures.add(&whole);
            }
        }
        for (spot, measures) in crate::neuron::lines::of_rank(sampled, &mut this.spots) {
            let row = this.row(spot);
            row.device = sum(row.device, measures.neuroncore_sum.filter(|&time| time > 0));
            row.measures.add(&measures);
        }
        this
    }

    pub fn row(&mut self, spot: usize) -> &mut Tally {
        self.rows.entry(spot).or_default()
    }

    fn add_totals(&mut self, totals: &Totals, by: By) {
        let functions = totals.functions.iter().map(|(function, measures)| (*function, 0, measures));
        let lines = totals.lines.iter().map(|line| (line.function, line.line, &line.measures));
        let has_functions = by == By::Function && !totals.functions.is_empty();
        for (function, line, measures) in functions.filter(|_| has_functions).chain(lines.filter(|_| !has_functions)) {
            let spot = self.spots.at(&self.sampled.code[function], line);
            self.row(spot).measures.add(measures);
        }
        if totals.unplaced != Measures::default() {
            self.row(Spots::LIBRARY).measures.add(&totals.unplaced);
        }
        self.rows.values_mut().for_each(|row| row.device = row.measures.device);
    }

    fn awaits(&mut self, process: &Process) -> Vec<(usize, Measures)> {
        let mut spots: HashMap<usize, (Vec<_>, f64)> = HashMap::default();
        for record in &process.awaits {
            for time in self.sampled.time.within(record.time).filter(|time| time.duration() > 0) {
                let spot = if record.stack.is_some() { self.spots.of(record.stack) } else { Spots::LIBRARY };
                let (times, task_time) = spots.entry(spot).or_default();
                times.push(time);
                *task_time += time.duration() as f64 * f64::from(record.tasks);
            }
        }
        let measures = |(spot, (times, task_time)): (usize, (Vec<_>, f64))| {
            let time = IntervalSet::of(times).size();
            (
                spot,
                Measures {
                    awaited: Some(time.into()),
                    await_tasks: Some(task_time / time as f64),
                    ..Measures::default()
                },
            )
        };
        spots.into_iter().map(measures).collect()
    }

    fn memory(&mut self, process: &Process) -> Vec<(usize, Measures)> {
        let (sampled, mut found) = (self.sampled, Vec::new());
        for (spot, records) in by_spot(&process.allocations, &mut self.spots) {
            let chosen: Vec<_> = records.iter().copied().filter(|record| sampled.has_time(record.time)).collect();
            let sum = |of: fn(&Allocation) -> u64| chosen.iter().map(|&it| i128::from(of(it))).sum::<i128>();
            let measures = Measures {
                alloc_bytes: Some(sum(|it| it.allocated)),
                python_alloc_bytes: Some(sum(|it| it.through_python)),
                peak_bytes: levels(&records).filter(|level| sampled.has_time(level.time)).map(|level| level.peak).max(),
                growth_bytes: Some(sum(|it| it.allocated) - sum(|it| it.freed)),
                copy_bytes: Some(sum(|it| it.copied)),
                ..Measures::default()
            };
            found.extend((!chosen.is_empty()).then_some((spot, measures)));
        }
        for leak in selected_leaks(sampled, process) {
            let measures =
                Measures { leak: Some(true), leak_bytes_per_s: Some(leak.bytes_per_s), ..Measures::default() };
            found.push((self.spots.of(leak.stack), measures));
        }
        found
    }

    pub fn finish(self) -> Vec<(Spot, Tally)> {
        let row = |(position, tally): (usize, Tally)| {
            let (spot, function) = self.spots.all.get_index(position)?;
            let text = spot.place().and_then(|(file, line)| self.sampled.text_at(file, line));
            Some((spot.clone(), Tally { function: Arc::clone(function), text, ..tally }))
        };
        self.rows.into_iter().filter_map(row).collect()
    }
}

/// It takes a whole recording to tell a leak, so a selection only decides which of them are shown.
pub fn selected_leaks(sampled: &Sampled<'_>, process: &Process) -> Vec<Leak> {
    let mut leaks = leaks::of_process(sampled.code, process);
    leaks.retain(|leak| sampled.time.within(leak.time).any(|part| part.duration() > 0));
    leaks
}

/// Of a line that ran while memory was watched.
fn no_memory() -> Measures {
    Measures {
        alloc_bytes: Some(0),
        python_alloc_bytes: Some(0),
        peak_bytes: Some(0),
        growth_bytes: Some(0),
        copy_bytes: Some(0),
        leak: Some(false),
        ..Measures::default()
    }
}
