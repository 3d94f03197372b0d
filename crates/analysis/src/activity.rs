//! When a device, or a host without one, was computing, communicating and copying.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{DeviceKind, Interval, KindSet, LabelId, Layout, Ps, Track, WidePs};

use crate::intervals::{IntervalSet, covered, merged};
use crate::nesting::share_out;
use crate::rules::Class;
use crate::view::View;

/// Where time was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// On the accelerators.
    Device,
    /// In the ops of the host's threads, for a rank with no work on any accelerator.
    Host,
}

impl Place {
    /// The name that tables show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Host => "host",
        }
    }
}

/// How a stretch of time was spent. `compute`, `comm_exposed`, `copy_exposed` and [`Self::idle`] add up to `wall`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    /// The time that was looked at.
    pub wall: WidePs,
    /// With any computation running.
    pub compute: WidePs,
    /// With any communication running.
    pub comm: WidePs,
    /// With communication and no computation.
    pub comm_exposed: WidePs,
    /// With any copy or fill running.
    pub copy: WidePs,
    /// With a copy or a fill and nothing else.
    pub copy_exposed: WidePs,
}

impl Breakdown {
    /// With any work running.
    pub fn busy(&self) -> WidePs {
        self.compute + self.comm_exposed + self.copy_exposed
    }

    /// With no work running.
    pub fn idle(&self) -> WidePs {
        self.wall - self.busy()
    }

    /// With both communication and computation.
    pub fn comm_overlapped(&self) -> WidePs {
        self.comm - self.comm_exposed
    }

    fn zip(self, other: Self, join: impl Fn(WidePs, WidePs) -> WidePs) -> Self {
        Self {
            wall: join(self.wall, other.wall),
            compute: join(self.compute, other.compute),
            comm: join(self.comm, other.comm),
            comm_exposed: join(self.comm_exposed, other.comm_exposed),
            copy: join(self.copy, other.copy),
            copy_exposed: join(self.copy_exposed, other.copy_exposed),
        }
    }

    pub(crate) fn mean(parts: &[Self]) -> Option<Self> {
        let sum = parts.iter().copied().reduce(|a, b| a.zip(b, |a, b| a + b))?;
        Some(sum.zip(sum, |total, _| total / parts.len() as WidePs))
    }
}

/// The work of one device, or of the host.
#[derive(Debug, Default)]
pub(crate) struct Activity {
    /// None for the host.
    pub device: Option<usize>,
    pub compute: IntervalSet,
    pub comm: IntervalSet,
    pub copy: IntervalSet,
    /// A SparseCore works beside its TPU.
    is_auxiliary: bool,
    /// What lies after this was not recorded.
    pub known_until: Option<Ps>,
}

impl Activity {
    /// One for each device with work; if there is none, one for the host if that ran any op.
    pub fn of_rank(view: &View<'_>) -> Vec<Self> {
        let trace = view.trace;
        let on_device = trace.has_device_work();
        let counts = |label: LabelId| !on_device || KindSet::DEVICE_WORK.contains(trace.catalog[label].kind);
        let classes = view.per_label(|label| counts(label).then(|| view.class(label)).flatten());
        let places = if on_device { (0..trace.devices.len()).map(Some).collect() } else { vec![None] };
        let of_place = |device: Option<usize>| {
            // One at a time, so that they unite in a tree. A union with each in turn would copy the first for all.
            let tracks = trace.tracks.par_iter().with_max_len(1);
            let tracks = tracks.filter(|track| track.device == device && track.layout != Layout::Async);
            let tracks = tracks.filter(|track| device.is_none() || track.is_device_work());
            // The ops of an input pipeline run whether or not the step waits for them.
            let tracks = tracks.filter(|track| !track.is_input_pool());
            let all = tracks.map(|track| Self::of_track(track, &classes)).reduce(Self::default, Self::union);
            Self {
                device,
                is_auxiliary: device.is_some_and(|device| trace.devices[device].kind == DeviceKind::SparseCore),
                known_until: device.and_then(|device| trace.devices[device].cutoff).map(|cutoff| cutoff.last_work),
                ..all
            }
        };
        places.into_par_iter().map(of_place).filter(|activity| activity.extent().is_some()).collect()
    }

    fn of_track(track: &Track, classes: &[Option<Class>]) -> Self {
        let mut this = Self::default();
        let mut add = |class, interval| match class {
            Class::Compute => this.compute.push(interval),
            Class::Communication => this.comm.push(interval),
            Class::Copy => this.copy.push(interval),
            Class::Wait => {}
        };
        let work = track.spans.sound().filter_map(|(_, label, interval)| Some((classes[label as usize]?, interval)));
        match track.layout {
            // A loop is not computing while the all-reduce inside it runs.
            Layout::Nested => share_out(work, add),
            _ => work.for_each(|(class, interval)| add(class, interval)),
        }
        this
    }

    fn union(self, other: Self) -> Self {
        Self {
            compute: self.compute.union(other.compute),
            comm: self.comm.union(other.comm),
            copy: self.copy.union(other.copy),
            ..self
        }
    }

    /// Those of a rank's activities that its steps are judged by: a SparseCore, or a device that only receives a
    /// few copies, would dilute every share.
    pub fn principal(all: &[Self]) -> Vec<&Self> {
        let is_aside = |it: &Self| it.is_auxiliary || (it.compute.hull().is_none() && it.comm.hull().is_none());
        let is_any_working = !all.iter().all(is_aside);
        all.iter().filter(|activity| !is_any_working || !is_aside(activity)).collect()
    }

    pub fn place(&self) -> Place {
        if self.device.is_some() { Place::Device } else { Place::Host }
    }

    /// First start to last end.
    pub fn extent(&self) -> Option<Interval> {
        [&self.compute, &self.comm, &self.copy].into_iter().filter_map(IntervalSet::hull).reduce(Interval::hull)
    }

    /// First start to last end within `time`.
    pub fn extent_within(&self, time: &IntervalSet) -> Option<Interval> {
        let sets = [&self.compute, &self.comm, &self.copy];
        let parts =
            time.intervals().iter().flat_map(|&window| sets.into_iter().filter_map(move |set| set.hull_within(window)));
        parts.reduce(Interval::hull)
    }

    /// Whether all that happened in `window` was recorded.
    pub fn is_known(&self, window: Interval) -> bool {
        self.known_until.is_none_or(|until| window.end <= until)
    }

    /// The breakdown of the recorded part of `windows`, which are disjoint.
    pub fn breakdown(&self, windows: impl IntoIterator<Item = Interval>) -> Breakdown {
        let of_window = |window: Interval| {
            let window = Interval {
                end: self.known_until.map_or(window.end, |until| until.clamp(window.start, window.end)),
                ..window
            };
            let (compute, comm, copy) =
                (|| self.compute.within(window), || self.comm.within(window), || self.copy.within(window));
            let (computing, communicating, copying) = (covered(compute()), covered(comm()), covered(copy()));
            let working = if communicating == 0 { computing } else { covered(merged(compute(), comm())) };
            let busy = if copying == 0 { working } else { covered(merged(merged(compute(), comm()), copy())) };
            Breakdown {
                wall: window.duration().into(),
                compute: computing.into(),
                comm: communicating.into(),
                comm_exposed: (working - computing).into(),
                copy: copying.into(),
                copy_exposed: (busy - working).into(),
            }
        };
        windows.into_iter().map(of_window).fold(Breakdown::default(), |a, b| a.zip(b, |a, b| a + b))
    }
}
