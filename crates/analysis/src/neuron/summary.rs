//! What the report says of Neuron as a whole.

use serde::{Deserialize, Serialize};
use steplens_model::neuron::Usage;
use steplens_model::profile::{Measures, Process, Totals};
use steplens_model::{Interval, WidePs};

use super::{busy, usages, watched};
use crate::Section;
use crate::intervals::IntervalSet;
use crate::merge::sum;
use crate::view::View;

/// A part of a whole, both added up over processes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Share(f64, f64);

impl Share {
    fn of(part: impl Into<WidePs>, whole: impl Into<WidePs>) -> Self {
        Self(part.into() as f64, whole.into() as f64)
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    fn get(self) -> Option<f64> {
        (self.1 > 0.0).then(|| (self.0 / self.1).min(1.0))
    }
}

/// The use of AWS Neuron. Times are added up over processes, and what is unknown is absent.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct NeuronSummary {
    /// In the runtime, over all threads.
    pub nrt: Option<WidePs>,
    /// With any of a process's cores running a model.
    pub neuroncore: Option<WidePs>,
    /// That of each core, added up.
    pub neuroncore_sum: Option<WidePs>,
    /// The most of the devices' memory that one process had, by the monitor.
    pub peak_device_bytes: Option<u64>,
    /// The rows of `lines` with most of this time.
    #[serde(skip)]
    pub lines: Option<Section>,
    in_runtime: Share,
    on_cores: Share,
    unused: Share,
    utilization: Share,
}

impl NeuronSummary {
    /// The share of the time with any thread of a process in the runtime.
    pub fn nrt_fraction(&self) -> Option<f64> {
        self.in_runtime.get()
    }

    /// The share with any of its cores running a model.
    pub fn neuroncore_fraction(&self) -> Option<f64> {
        self.on_cores.get()
    }

    /// The share with none.
    pub fn unused_fraction(&self) -> Option<f64> {
        self.unused.get()
    }

    /// The mean of the monitor's readings of each core.
    pub fn utilization(&self) -> Option<f64> {
        self.utilization.get()
    }

    pub(crate) fn of_rank(view: &View<'_>) -> Option<Self> {
        let totals = view.trace.profile.as_ref().and_then(|profile| profile.totals.as_ref());
        let summed = totals.zip(view.trace.extent).and_then(|(totals, extent)| Self::of_totals(totals, extent));
        Self::merge(usages(view).filter_map(|(usage, process)| Self::of_process(view, usage, process)).chain(summed))
    }

    fn of_totals(totals: &Totals, extent: Interval) -> Option<Self> {
        let mut all = Measures::default();
        totals.lines.iter().for_each(|line| all.add(&line.measures));
        let share = |time: Option<WidePs>| time.map(|time| Share::of(time, extent.duration())).unwrap_or_default();
        all.nrt.or(all.neuroncore).map(|_| Self {
            nrt: all.nrt,
            neuroncore: all.neuroncore,
            neuroncore_sum: all.neuroncore_sum,
            in_runtime: share(all.nrt),
            on_cores: share(all.neuroncore),
            unused: Share::of(all.neuron_unused.unwrap_or(0), all.neuron_watched.unwrap_or(0)),
            ..Self::default()
        })
    }

    fn of_process(view: &View<'_>, usage: &Usage, process: Option<&Process>) -> Option<Self> {
        let in_calls: IntervalSet = usage.calls.iter().map(|call| call.time).collect();
        let (busy, extent) = (busy(usage), usage.extent()?);
        // The samples leave out the pauses of a recording.
        let life = match process.and_then(Process::main_thread) {
            Some(thread) => {
                let sampled: IntervalSet = thread.samples.iter().map(|sample| sample.time).collect();
                sampled.union(in_calls.clone()).union(busy.clone())
            }
            None => IntervalSet::of([extent]),
        };
        let selected = view.selected(life.hull()?.hull(extent));
        let wall = life.and(&selected);
        let size = |time: Interval| selected.within(time).map(|part| WidePs::from(part.duration())).sum::<WidePs>();
        // A reading is of the time just before it.
        let chosen = view.selected(Interval::ALWAYS);
        let readings = || usage.readings.iter().filter(|reading| chosen.contains(reading.time - 1));
        let shares = readings().flat_map(|reading| &reading.utilization).map(|&(_, share)| Share(share, 1.0));
        let mut this = Self {
            peak_device_bytes: readings().filter_map(|reading| reading.device_bytes).max(),
            utilization: shares.fold(Share::default(), Share::plus),
            ..Self::default()
        };
        if !usage.calls.is_empty() {
            this.nrt = Some(usage.calls.iter().map(|call| size(call.time)).sum());
            this.in_runtime = Share::of(in_calls.and(&wall).size(), wall.size());
        }
        if let Some(watched) = watched(usage, &wall) {
            let (used, all) = (busy.and(&watched).size(), watched.size());
            this.neuroncore = Some(busy.and(&wall).size().into());
            this.neuroncore_sum = Some(usage.executions.iter().map(|execution| size(execution.time)).sum());
            (this.on_cores, this.unused) = (Share::of(used, all), Share::of(all - used, all));
        }
        Some(this)
    }

    pub(crate) fn merge(parts: impl IntoIterator<Item = Self>) -> Option<Self> {
        parts.into_iter().reduce(|a, b| Self {
            nrt: sum(a.nrt, b.nrt),
            neuroncore: sum(a.neuroncore, b.neuroncore),
            neuroncore_sum: sum(a.neuroncore_sum, b.neuroncore_sum),
            peak_device_bytes: a.peak_device_bytes.max(b.peak_device_bytes),
            lines: None,
            in_runtime: a.in_runtime.plus(b.in_runtime),
            on_cores: a.on_cores.plus(b.on_cores),
            unused: a.unused.plus(b.unused),
            utilization: a.utilization.plus(b.utilization),
        })
    }
}
