//! Sums by line, by function and by stack.

use serde::{Deserialize, Serialize};

use super::{FunctionId, StackId};
use crate::{Ps, WidePs};

/// What a profile that was summed up before it was stored has instead of samples. It cannot be narrowed in time.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// Each line once.
    pub lines: Vec<LineTotal>,
    /// What is charged to no line.
    pub unplaced: Measures,
    /// Each function's own measures. If there are none, its lines are added up.
    pub functions: Vec<(FunctionId, Measures)>,
    /// For the flame graphs, and for the time of a function with its callees.
    pub stacks: Vec<StackTotal>,
    /// In a profile of nothing but stacks, all that it measures, under its own names. The first is the one to show.
    pub series: Vec<Series>,
}

/// One measure by stack.
#[derive(Clone, Debug)]
pub struct Series {
    /// Such as `cpu` or `inuse_space`.
    pub name: String,
    /// What its values are.
    pub amount: Amount,
    /// Each stack once, with more than 0.
    pub values: Vec<(Option<StackId>, i128)>,
}

impl Series {
    /// Of all stacks.
    pub fn total(&self) -> i128 {
        self.values.iter().map(|&(_, value)| value).sum()
    }
}

/// What a [`Series`] is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// Picoseconds.
    Time,
    /// Bytes.
    Bytes,
    /// Samples, objects or anything else.
    Count,
}

/// The sums of one line.
#[derive(Clone, Debug)]
pub struct LineTotal {
    /// The function that it is in, which tells its file.
    pub function: FunctionId,
    /// From 1.
    pub line: u32,
    /// Its figures.
    pub measures: Measures,
    /// Bytes over time, in time order.
    pub memory: Vec<(Ps, u64)>,
}

/// What was spent with one stack innermost. A stack may come more than once.
#[derive(Clone, Copy, Debug)]
pub struct StackTotal {
    /// The stack.
    pub stack: StackId,
    /// Running or waiting.
    pub wall: Option<Ps>,
    /// Running.
    pub cpu: Option<Ps>,
    /// What it allocated.
    pub alloc_bytes: Option<u64>,
}

/// What is known of a line or a function. Unknown is absent, never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// Running bytecode.
    pub python: Option<WidePs>,
    /// Running compiled code.
    pub native: Option<WidePs>,
    /// Running in the kernel.
    pub system: Option<WidePs>,
    /// Time of which the profile does not tell how much is each of those.
    pub undivided: Option<WidePs>,
    /// On a device, where the profile itself charges that to stacks.
    pub device: Option<WidePs>,
    /// Samples, where the profile counts them.
    pub samples: Option<i128>,
    /// Still allocated when the profile was taken.
    pub live_bytes: Option<i128>,
    /// Not running, for any reason.
    pub wait: Option<WidePs>,
    /// The part of `wait` that is for the GIL.
    pub gil: Option<WidePs>,
    /// The part of `wait` that is for a core.
    pub runnable: Option<WidePs>,
    /// With an asyncio task suspended there.
    pub awaited: Option<WidePs>,
    /// Its share of all awaiting, where the time of that is unknown.
    pub await_fraction: Option<f64>,
    /// The mean number of such tasks meanwhile.
    pub await_tasks: Option<f64>,
    /// Allocated, whether or not it was freed.
    pub alloc_bytes: Option<i128>,
    /// The part of that which went through Python's allocator.
    pub python_alloc_bytes: Option<i128>,
    /// The most that was live at once.
    pub peak_bytes: Option<i128>,
    /// Allocated less freed.
    pub growth_bytes: Option<i128>,
    /// Copied.
    pub copy_bytes: Option<i128>,
    /// Whether it leaks.
    pub leak: Option<bool>,
    /// How fast, if it does.
    pub leak_bytes_per_s: Option<f64>,
    /// The mean use of the GPU meanwhile, from 0 to 1.
    pub gpu_fraction: Option<f64>,
    /// The most of the GPU's memory in use meanwhile.
    pub gpu_peak_bytes: Option<i128>,
    /// In AWS Neuron's runtime.
    pub nrt: Option<WidePs>,
    /// Its share of all such time, once all rows are known.
    pub nrt_fraction: Option<f64>,
    /// With any NeuronCore running what it started.
    pub neuroncore: Option<WidePs>,
    /// That of each core, added up.
    pub neuroncore_sum: Option<WidePs>,
    /// Its time while the NeuronCores were watched; in a profile of sums, its samples.
    pub neuron_watched: Option<i128>,
    /// The part of that with none of them running.
    pub neuron_unused: Option<i128>,
    /// Whether some of its Neuron time was charged to it by samples rather than by stacks.
    pub is_neuron_estimate: Option<bool>,
}

impl Measures {
    /// The time on a core.
    pub fn cpu(&self) -> WidePs {
        [self.python, self.native, self.system, self.undivided].into_iter().flatten().sum()
    }

    /// Running or waiting.
    pub fn wall(&self) -> Option<WidePs> {
        [self.python, self.native, self.system, self.undivided, self.wait].into_iter().flatten().reduce(|a, b| a + b)
    }

    /// Takes in the figures of another line or process. Of two peaks the higher holds, and means are weighted by time.
    pub fn add(&mut self, other: &Self) {
        fn join<T>(a: Option<T>, b: Option<T>, both: impl FnMut(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(both)
        }
        let sum = |a, b| join(a, b, i128::saturating_add);
        let mean = |a, b, weights: [Option<WidePs>; 2]| {
            let [first, second] = weights.map(|weight| weight.unwrap_or(0).max(1) as f64);
            join(a, b, |a: f64, b| (a * first + b * second) / (first + second))
        };
        *self = Self {
            python: sum(self.python, other.python),
            native: sum(self.native, other.native),
            system: sum(self.system, other.system),
            undivided: sum(self.undivided, other.undivided),
            device: sum(self.device, other.device),
            samples: sum(self.samples, other.samples),
            live_bytes: sum(self.live_bytes, other.live_bytes),
            wait: sum(self.wait, other.wait),
            gil: sum(self.gil, other.gil),
            runnable: sum(self.runnable, other.runnable),
            awaited: sum(self.awaited, other.awaited),
            await_fraction: join(self.await_fraction, other.await_fraction, |a, b| a + b),
            await_tasks: mean(self.await_tasks, other.await_tasks, [self.awaited, other.awaited]),
            alloc_bytes: sum(self.alloc_bytes, other.alloc_bytes),
            python_alloc_bytes: sum(self.python_alloc_bytes, other.python_alloc_bytes),
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
            growth_bytes: sum(self.growth_bytes, other.growth_bytes),
            copy_bytes: sum(self.copy_bytes, other.copy_bytes),
            leak: self.leak.max(other.leak),
            leak_bytes_per_s: join(self.leak_bytes_per_s, other.leak_bytes_per_s, |a, b| a + b),
            gpu_fraction: mean(self.gpu_fraction, other.gpu_fraction, [self.wall(), other.wall()]),
            gpu_peak_bytes: self.gpu_peak_bytes.max(other.gpu_peak_bytes),
            nrt: sum(self.nrt, other.nrt),
            nrt_fraction: join(self.nrt_fraction, other.nrt_fraction, |a, b| a + b),
            neuroncore: sum(self.neuroncore, other.neuroncore),
            neuroncore_sum: sum(self.neuroncore_sum, other.neuroncore_sum),
            neuron_watched: sum(self.neuron_watched, other.neuron_watched),
            neuron_unused: sum(self.neuron_unused, other.neuron_unused),
            is_neuron_estimate: self.is_neuron_estimate.max(other.is_neuron_estimate),
        };
    }
}
