//! Where spans happen: processes, devices and their tracks.

use serde::{Deserialize, Serialize};

use crate::{Datum, Interval, Kind, KindSet, Ps, Spans, StepId};

/// A group of tracks: a host process or a device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    /// The name that the producer gave it, else its id.
    pub name: String,
    /// Where the producer wants it among the others.
    pub sort_index: i64,
    /// What the producer recorded of it as a whole, under the producer's names.
    pub properties: Vec<(String, Datum<'static>)>,
}

impl Process {
    /// One of its `properties`.
    pub fn property(&self, name: &str) -> &Datum<'static> {
        self.properties.iter().find(|(other, _)| other == name).map_or(&Datum::Missing, |(_, value)| value)
    }
}

/// The family of an accelerator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum DeviceKind {
    /// A GPU of any vendor, or another device that runs kernels on streams.
    Gpu,
    /// A TPU's TensorCore.
    Tpu,
    /// A TPU's SparseCore.
    SparseCore,
    /// A core of AWS's Trainium or Inferentia.
    NeuronCore,
}

impl DeviceKind {
    /// The name that tables show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "GPU",
            Self::Tpu => "TPU",
            Self::SparseCore => "SparseCore",
            Self::NeuronCore => "NeuronCore",
        }
    }
}

/// An accelerator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Its family.
    pub kind: DeviceKind,
    /// Its name within the rank, such as `GPU 3`.
    pub name: String,
    /// The product, such as `NVIDIA H100 80GB HBM3`.
    pub model: Option<String>,
    /// Set if its data stops while the job goes on.
    pub cutoff: Option<Cutoff>,
}

/// Where a device's data stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cutoff {
    /// What the device did after this is unknown.
    pub last_work: Ps,
    /// The start of the first launch of which nothing was recorded. That is earlier if the host ran ahead.
    pub first_lost_launch: Ps,
}

/// How the spans of a track relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Layout {
    /// Calls within calls, as on a thread.
    Nested,
    /// Work in a queue. Neighbours may overlap, but none is part of another.
    Stream,
    /// Waits and transfers in flight, which overlap freely and occupy nothing.
    Async,
}

/// What the system calls a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId {
    /// The id of its process, if that is recorded.
    pub pid: Option<u32>,
    /// Its own.
    pub tid: u32,
}

/// A thread, a stream or another line of spans.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Track {
    /// The name that the producer gave it, else its id.
    pub name: String,
    /// Its position in [`Trace::processes`](crate::Trace::processes).
    pub process: usize,
    /// Its position in [`Trace::devices`](crate::Trace::devices); none on the host.
    pub device: Option<usize>,
    /// The thread that it is of, where the producer tells.
    pub thread: Option<ThreadId>,
    /// How its spans relate.
    pub layout: Layout,
    /// Where the producer wants it among its process's tracks.
    pub sort_index: i64,
    /// In start order, longer first.
    pub spans: Spans,
    /// The step that caused each span, where links tell. Empty if they tell of none.
    pub steps: Vec<Option<StepId>>,
    /// The kinds of its spans, so that an analysis can pass over a track without reading it.
    pub kinds: KindSet,
    /// First start to last end of its sound spans.
    pub extent: Option<Interval>,
}

impl Track {
    /// A host track without spans.
    pub fn new(name: String, process: usize, layout: Layout) -> Self {
        Self {
            name,
            process,
            device: None,
            thread: None,
            layout,
            sort_index: 0,
            spans: Spans::default(),
            steps: Vec::new(),
            kinds: KindSet::default(),
            extent: None,
        }
    }

    /// Whether the track holds the traced calls of a thread on the host.
    pub fn is_thread(&self) -> bool {
        self.device.is_none() && self.layout == Layout::Nested && !self.kinds.contains(Kind::Sample)
    }

    /// Whether the track holds work that keeps a device busy.
    pub fn is_device_work(&self) -> bool {
        self.device.is_some() && self.has_work()
    }

    /// Whether it holds such work on a device, or XLA's ops on the host.
    pub fn has_work(&self) -> bool {
        self.layout != Layout::Async && self.kinds.intersects(KindSet::DEVICE_WORK)
    }

    /// Whether it is one of tf.data's threads, which run ops ahead of the program.
    pub fn is_input_pool(&self) -> bool {
        self.name.starts_with("tf_data")
    }

    /// The step that caused a span, if links tell.
    #[inline]
    pub fn linked_step(&self, index: usize) -> Option<StepId> {
        self.steps.get(index).copied().flatten()
    }
}
