//! The numbers of a node, in one step or on average.

use std::ops::{AddAssign, Index};

use steplens_model::graph::{Graph, Node, Usage};

use crate::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Micros,
    Bytes,
    Params,
    FloatOps,
    AcceleratorMicros,
    CpuMicros,
    PeakBytes,
    ResidualBytes,
    OutputBytes,
    Runs,
    Nodes,
}

impl Measure {
    /// In the order of their numbers.
    pub const ALL: [Self; 11] = [
        Self::Micros,
        Self::Bytes,
        Self::Params,
        Self::FloatOps,
        Self::AcceleratorMicros,
        Self::CpuMicros,
        Self::PeakBytes,
        Self::ResidualBytes,
        Self::OutputBytes,
        Self::Runs,
        Self::Nodes,
    ];

    /// TFProf's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Micros => "micros",
            Self::Bytes => "bytes",
            Self::Params => "params",
            Self::FloatOps => "float_ops",
            Self::AcceleratorMicros => "accelerator_micros",
            Self::CpuMicros => "cpu_micros",
            Self::PeakBytes => "peak_bytes",
            Self::ResidualBytes => "residual_bytes",
            Self::OutputBytes => "output_bytes",
            Self::Runs => "run_count",
            Self::Nodes => "occurrence",
        }
    }
}

/// The steps that the numbers are of.
#[derive(Clone, Debug)]
pub enum Steps {
    All,
    /// By the producer's numbers, in order.
    Only(Vec<i64>),
}

impl Steps {
    /// Those that a view of the graph's trace has.
    pub fn selected(view: &View<'_>, graph: &Graph) -> Self {
        let mut numbers: Vec<_> = view.steps().filter_map(|(at, _)| graph.timed_steps.get(at).copied()).collect();
        numbers.sort_unstable();
        Self::Only(numbers)
    }

    pub fn contains(&self, step: i64) -> bool {
        match self {
            Self::All => true,
            Self::Only(steps) => steps.binary_search(&step).is_ok(),
        }
    }
}

/// A value for each [`Measure`]. A node's are at most 65 bits, so no sum over a graph overflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amounts([i128; Measure::ALL.len()]);

impl Amounts {
    /// The mean, rounded down, over those of `steps` in which the node ran.
    pub fn of(node: &Node, steps: &Steps) -> Self {
        let chosen: Vec<&Usage> = node.usage.iter().filter(|usage| steps.contains(usage.step)).collect();
        let sum = |of: fn(&Usage) -> u64| chosen.iter().map(|&usage| i128::from(of(usage))).sum::<i128>();
        let count = chosen.len().max(1) as i128;
        let runs = sum(|usage| usage.runs) / count;
        Self(Measure::ALL.map(|measure| match measure {
            Measure::Micros => (sum(|usage| usage.cpu_us) + sum(|usage| usage.accelerator_us)) / count,
            Measure::Bytes => sum(|usage| usage.requested_bytes) / count,
            Measure::Params => node.parameters().into(),
            // A node that never ran may have been fused into another, so its work still counts.
            Measure::FloatOps if node.usage.is_empty() => node.flops.into(),
            Measure::FloatOps => node.flops.saturating_mul(runs as u64).into(),
            Measure::AcceleratorMicros => sum(|usage| usage.accelerator_us) / count,
            Measure::CpuMicros => sum(|usage| usage.cpu_us) / count,
            Measure::PeakBytes => sum(|usage| usage.peak_bytes) / count,
            Measure::ResidualBytes => sum(|usage| usage.residual_bytes) / count,
            Measure::OutputBytes => sum(|usage| usage.output_bytes) / count,
            Measure::Runs => runs,
            Measure::Nodes => 1,
        }))
    }
}

impl Index<Measure> for Amounts {
    type Output = i128;

    fn index(&self, measure: Measure) -> &i128 {
        &self.0[measure as usize]
    }
}

impl AddAssign for Amounts {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| *sum += more);
    }
}
