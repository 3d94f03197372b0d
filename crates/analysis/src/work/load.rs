//! What some executions cost, and how long that would take at a device's peaks. Loads add up.

use serde::{Deserialize, Serialize};
use steplens_model::{DataPath, PS_PER_S, WidePs};

use crate::Value;
use crate::cost::Cost;
use crate::cost::peaks::Peaks;
use crate::merge::{Merge, sum};

const PATHS: usize = DataPath::ALL.len();

/// The bytes of one execution over each path, where the producer tells them apart.
pub type Traffic = [Option<u64>; PATHS];

/// The times are picoseconds at the peaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub flops: Option<i128>,
    pub bytes: Option<i128>,
    /// How long the executions took, whole even if a time range cuts them.
    pub time: WidePs,
    pub is_estimate: bool,
    in_background: bool,
    computing: Option<WidePs>,
    /// The part of `computing` in matrix products that are not done a second time.
    modelling: Option<WidePs>,
    moving: [Option<WidePs>; PATHS],
    /// The time beyond what the slowest resource needs.
    wasted: Option<WidePs>,
}

/// The cost of one execution, and how it is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Each {
    pub cost: Cost,
    pub traffic: Traffic,
    pub is_estimate: bool,
    pub is_remat: bool,
    /// Whether the op only waits for the end of a transfer that began earlier.
    pub in_background: bool,
}

impl Each {
    pub fn load(&self, executions: u64, time: WidePs, peaks: &Peaks) -> Load {
        let Self { cost, mut traffic, is_estimate, is_remat, in_background } = *self;
        if cost.flops.is_none() && cost.bytes.is_none() {
            return Load::default();
        }
        let over_all = |each: Option<u64>| each.map(|each| i128::from(each) * i128::from(executions));
        // Capped far below the limit of the type, so that sums of absurd costs do not overflow either.
        let at = |each, rate: Option<f64>| Some((over_all(each)? as f64 * PS_PER_S as f64 / rate?).min(1e24) as WidePs);
        traffic[0] = traffic[0].or(cost.bytes);
        let computing = at(cost.flops, peaks.flop_rate(&cost));
        let moving: [_; PATHS] = std::array::from_fn(|path| at(traffic[path], peaks.bytes[path]));
        let needed =
            moving.into_iter().max().flatten().max(computing).filter(|_| computing.is_some() && peaks.is_known());
        Load {
            flops: over_all(cost.flops),
            bytes: over_all(cost.bytes),
            time,
            is_estimate,
            in_background,
            computing,
            modelling: computing.map(|time| if cost.is_matrix && !is_remat { time } else { 0 }),
            moving,
            wasted: needed.map(|needed| (time - needed).max(0)),
        }
    }
}

impl Merge for Load {
    fn merge(&mut self, other: Self) {
        *self = Self {
            flops: sum(self.flops, other.flops),
            bytes: sum(self.bytes, other.bytes),
            time: self.time + other.time,
            is_estimate: self.is_estimate || other.is_estimate,
            in_background: self.in_background || other.in_background,
            computing: sum(self.computing, other.computing),
            modelling: sum(self.modelling, other.modelling),
            moving: std::array::from_fn(|path| sum(self.moving[path], other.moving[path])),
            wasted: sum(self.wasted, other.wasted),
        };
    }
}

impl Load {
    /// The same work, judged over another time, such as one that includes idling.
    pub fn over(self, time: WidePs) -> Self {
        Self { time, ..self }
    }

    fn is_known(&self) -> bool {
        self.flops.is_some() || self.bytes.is_some()
    }

    /// The resource that needs longest, and for how long.
    fn bound(&self) -> Option<(&'static str, WidePs)> {
        let names = ["memory", "CMEM reads", "CMEM writes", "VMEM reads", "VMEM writes"];
        let resources = names.into_iter().zip(self.moving).chain([("compute", self.computing)]);
        resources
            .filter_map(|(name, time)| Some((name, time?)))
            .filter(|&(_, time)| time > 0)
            .max_by_key(|&(_, time)| time)
    }

    /// 0, which leaves every rate unknown, if the work cannot have been done within `time`.
    fn rated_time(&self) -> WidePs {
        if self.in_background && self.bound().is_some_and(|(_, needed)| needed > self.time) { 0 } else { self.time }
    }

    pub fn flop_rate(&self) -> Value<'static> {
        Value::rate(self.flops, Some(self.rated_time()))
    }

    pub fn byte_rate(&self) -> Value<'static> {
        Value::rate(self.bytes, Some(self.rated_time()))
    }

    pub fn intensity(&self) -> Value<'static> {
        Value::real(self.flops.zip(self.bytes).map(|(flops, bytes)| flops as f64 / bytes as f64))
    }

    pub fn flop_utilization(&self) -> Value<'static> {
        Value::fraction(self.computing, self.rated_time())
    }

    pub fn model_flop_utilization(&self) -> Value<'static> {
        Value::fraction(self.modelling.filter(|&time| time > 0), self.rated_time())
    }

    pub fn bandwidth_utilization(&self) -> Value<'static> {
        Value::fraction(self.moving[0], self.rated_time())
    }

    pub fn efficiency(&self) -> Value<'static> {
        Value::fraction(self.bound().map(|(_, time)| time), self.rated_time())
    }

    pub fn bound_by(&self) -> Value<'static> {
        Value::text(self.bound().map(|(name, _)| name))
    }

    /// The flop rate that this mix of work could reach.
    pub fn peak_flop_rate(&self) -> Value<'static> {
        Value::rate(self.flops, self.computing)
    }

    pub fn wasted(&self) -> Value<'static> {
        Value::time(self.wasted)
    }

    pub fn estimated(&self) -> Value<'static> {
        if self.is_known() { Value::Flag(self.is_estimate) } else { Value::Null }
    }
}
