//! How far input holds up each core: the breakdown of `steps`, with input and the feeds set apart.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{DeviceKind, Interval, Kind, Label, Layout, Trace, WidePs};

use super::transfers::Transfer;
use super::waits;
use crate::activity::Activity;
use crate::intervals::IntervalSet;
use crate::view::View;

/// How a core spent a stretch of time. All but `to_device` add up to it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub compute: WidePs,
    pub comm: WidePs,
    pub infeed: WidePs,
    pub outfeed: WidePs,
    pub copy: WidePs,
    /// With nothing to do while the host waits for input.
    pub input: WidePs,
    pub idle: WidePs,
    /// The part of `copy` that comes from the host.
    pub to_device: WidePs,
}

/// A device with work, or the host of a rank that has none.
pub struct Core {
    pub activity: Activity,
    pub kind: Option<DeviceKind>,
    pub infeed: IntervalSet,
    pub to_device: IntervalSet,
    /// Infeed and outfeed.
    feeds: IntervalSet,
    /// On the host, the waits during which none of XLA's ops ran.
    starved: Option<IntervalSet>,
}

/// The cores of a rank, and when its training threads wait.
pub struct Stalls {
    pub cores: Vec<Core>,
    pub waits: IntervalSet,
}

impl Stalls {
    pub fn of(view: &View<'_>) -> Self {
        let trace = view.trace;
        let waits = IntervalSet::of(waits::of_trace(trace).into_iter().map(|wait| trace.interval(wait)));
        let transfers: Vec<_> =
            trace.catalog.labels().iter().map(|label| Transfer::of(label, &trace.catalog)).collect();
        let mut activities = Activity::of_rank(view);
        if activities.is_empty() && waits.hull().is_some() {
            activities.push(Activity::default());
        }
        let core = |activity: Activity| {
            let device = activity.device;
            let time_in = |wanted: &[Transfer]| {
                let chosen = transfers.iter().map(|of| device.is_some() && of.is_some_and(|of| wanted.contains(&of)));
                labelled_time(trace, device, chosen.collect())
            };
            // The ops that run on a host while it waits are the pipeline's own, but XLA runs a step on its own threads.
            let starved = || {
                let is_step_work = |label: &Label| label.kind == Kind::HloOp && waits.hull().is_some();
                waits.without(&labelled_time(trace, None, trace.catalog.labels().iter().map(is_step_work).collect()))
            };
            Core {
                activity,
                kind: device.map(|device| trace.devices[device].kind),
                infeed: time_in(&[Transfer::Infeed]),
                to_device: time_in(&[Transfer::ToDevice]),
                feeds: time_in(&[Transfer::Infeed, Transfer::Outfeed]),
                starved: device.is_none().then(starved),
            }
        };
        Self { cores: activities.into_par_iter().map(core).collect(), waits }
    }

    pub fn spent(&self, core: &Core, window: Interval) -> Spent {
        let during = |time: &IntervalSet| core.activity.breakdown(time.within(window));
        let all = core.activity.breakdown([window]);
        let (infeed, feeds) = (during(&core.infeed).copy_exposed, during(&core.feeds).copy_exposed);
        let starved = core.starved.as_ref().map(during);
        let (taken, waiting) = (starved.unwrap_or_default(), starved.unwrap_or_else(|| during(&self.waits)));
        Spent {
            compute: all.compute - taken.compute,
            comm: all.comm_exposed - taken.comm_exposed,
            infeed,
            outfeed: feeds - infeed,
            copy: all.copy_exposed - feeds - taken.copy_exposed,
            input: waiting.idle() + taken.busy(),
            idle: all.idle() - waiting.idle(),
            to_device: during(&core.to_device).copy_exposed,
        }
    }
}

/// The time of the spans of a device, or of the host, whose label is `chosen`.
fn labelled_time(trace: &Trace, device: Option<usize>, chosen: Vec<bool>) -> IntervalSet {
    if !chosen.contains(&true) {
        return IntervalSet::default();
    }
    let tracks = trace.tracks.iter().filter(|track| track.device == device && track.layout != Layout::Async);
    let spans = tracks.flat_map(|track| track.spans.sound());
    IntervalSet::of(spans.filter(|&(_, label, _)| chosen[label as usize]).map(|(.., interval)| interval))
}
