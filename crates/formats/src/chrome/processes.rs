//! What the metadata events say of each process and thread, and what that makes of their spans.

use foldhash::{HashMap, HashSet};
use steplens_model::DeviceKind;

use super::export;

use super::records::{Id, Records, Thread};
use crate::json::integer;
use crate::xla::{PlaneKind, Role};

/// A process or a thread.
#[derive(Clone, Debug, Default)]
pub struct Named {
    pub name: Option<String>,
    pub labels: Option<String>,
    pub sort_index: Option<i64>,
}

/// Whose conventions the spans of a thread follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Kineto's where the category is one of its own, else none.
    Plain,
    /// A line of an exported XSpace.
    Xla(Role),
    /// The ops of a TensorFlow 1 timeline, as the host ran or dispatched them.
    TensorFlowOps,
    /// A GPU stream of such a timeline.
    TensorFlowStream,
    /// The same work again, over all streams.
    TensorFlowRepeat,
}

#[derive(Debug, Default)]
pub struct Directory {
    pub processes: HashMap<Id, Named>,
    pub threads: HashMap<Thread, Named>,
    /// The GPUs of a TensorFlow 1 timeline that list their streams one by one.
    with_streams: HashSet<u64>,
    /// The rank of each process, in a file that several ranks were merged into.
    pub ranks: HashMap<Id, u32>,
}

impl Directory {
    /// `is_merged_by_us` tells that the name of each process begins with its rank.
    pub fn new(records: &Records, is_merged_by_us: bool) -> Self {
        let mut this = Self::default();
        for (thread, name, args) in &records.metadata {
            let thread = &records.threads[*thread as usize];
            let (named, field) = match name.split_once('_') {
                Some(("process", field)) => (this.processes.entry(thread.pid.clone()).or_default(), field),
                Some(("thread", field)) => (this.threads.entry(thread.clone()).or_default(), field),
                _ => continue,
            };
            let text = || args[field].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
            match field {
                "name" => named.name = text(),
                "labels" => named.labels = text(),
                "sort_index" => named.sort_index = integer(&args[field]).map(|index| index as i64),
                _ => {}
            }
        }
        for (pid, process) in this.processes.iter_mut().filter(|_| is_merged_by_us) {
            if let Some((rank, name)) = process.name.as_deref().and_then(export::ranked) {
                this.ranks.insert(pid.clone(), rank);
                process.name = Some(name.to_owned());
            }
        }
        let lanes = this.processes.values().filter_map(|process| tensorflow_lane(process.name.as_deref()?));
        this.with_streams = lanes.filter(|(_, lane)| is_single_stream(lane)).map(|(gpu, _)| gpu).collect();
        if !this.ranks.is_empty() {
            return this;
        }

        let rank =
            |process: &Named| [&process.name, &process.labels].into_iter().flatten().find_map(|text| rank_in(text));
        this.ranks = this.processes.iter().filter_map(|(pid, process)| Some((pid.clone(), rank(process)?))).collect();
        if this.ranks.values().collect::<HashSet<_>>().len() < 2 {
            this.ranks.clear();
        }
        this
    }

    pub fn process_name(&self, pid: &Id) -> Option<&str> {
        self.processes.get(pid)?.name.as_deref()
    }

    pub fn thread_name(&self, thread: &Thread) -> Option<&str> {
        self.threads.get(thread)?.name.as_deref()
    }

    /// The dialect of a thread, and the plane that its process stands for, if any.
    pub fn dialect(&self, thread: &Thread) -> (Dialect, PlaneKind) {
        let name = self.process_name(&thread.pid).unwrap_or_default();
        if let Some((gpu, lane)) = tensorflow_lane(name) {
            let is_repeat = self.with_streams.contains(&gpu) && !is_single_stream(lane);
            return (
                if is_repeat { Dialect::TensorFlowRepeat } else { Dialect::TensorFlowStream },
                PlaneKind::Device(DeviceKind::Gpu, gpu),
            );
        }
        if name.starts_with('/') && name.ends_with(" Compute") {
            return (Dialect::TensorFlowOps, PlaneKind::Host);
        }
        match PlaneKind::of(name) {
            plane if name.ends_with(" Tensors") || (plane == PlaneKind::Other && !name.contains("/device:")) => {
                (Dialect::Plain, PlaneKind::Other)
            }
            plane => {
                let id = if let Id::Number(id) = thread.tid { id } else { 0 };
                (Dialect::Xla(Role::of(plane, id, self.thread_name(thread).unwrap_or_default())), plane)
            }
        }
    }
}

/// The GPU and the lane in a name such as `/device:GPU:0/stream:12 Compute` or `/gpu:0/memcpy Compute`.
fn tensorflow_lane(name: &str) -> Option<(u64, &str)> {
    let (device, lane) = name.strip_suffix(" Compute")?.rsplit_once('/')?;
    let gpu = device.to_ascii_lowercase().rsplit_once("gpu:")?.1.parse().ok()?;
    (lane.starts_with("stream") || lane == "memcpy").then_some((gpu, lane))
}

fn is_single_stream(lane: &str) -> bool {
    lane.starts_with("stream") && lane != "stream:all"
}

/// The number in `rank 3`, `Rank3` or `[rank_3]`.
fn rank_in(text: &str) -> Option<u32> {
    let text = text.to_ascii_lowercase();
    let (before, after) = text.split_once("rank")?;
    let digits = after.trim_start_matches([' ', '_', '-', ':', '=']).split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|_| !before.ends_with(|c: char| c.is_ascii_alphabetic()))
}
