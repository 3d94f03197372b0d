//! The calls in which PyTorch asks for a collective. They say what its kernel or its worker thread does not.

use foldhash::{HashMap, HashSet};
use steplens_model::{Kind, Label, LinkSide, Ps, SpanRef, Trace};

use crate::calls::on_threads;

/// Begins the name of the op that hands a collective to its backend.
pub const DISPATCH: &str = "c10d::";

/// The calls around the launches of some kernels. Finding them takes no call tree.
pub struct Issuers<'a> {
    trace: &'a Trace,
    launches: HashMap<u64, SpanRef>,
    parameters: Vec<SpanRef>,
    annotations: Vec<SpanRef>,
}

impl<'a> Issuers<'a> {
    pub fn new(trace: &'a Trace, kernels: impl Iterator<Item = SpanRef>) -> Self {
        let ids: HashSet<u64> = kernels.filter_map(|kernel| launch_id(trace, kernel)).collect();
        let mut launches = HashMap::default();
        for (thread, track) in trace.tracks.iter().zip(0..).filter(|(track, _)| track.is_thread() && !ids.is_empty()) {
            let calls = thread.spans.launch_links(LinkSide::Cause).filter(|link| ids.contains(&link.id));
            launches.extend(calls.map(|link| (link.id, SpanRef { track, span: link.span })));
        }
        let is_annotation = |label: &Label| {
            matches!(label.kind, Kind::Annotation | Kind::Op)
                && ["nccl:", "xccl:", "hccl:"].iter().any(|backend| trace.catalog[label.name].starts_with(backend))
        };
        let parameters = on_threads(trace, |label| !ids.is_empty() && label.group.is_some());
        let annotations = on_threads(trace, |label| !ids.is_empty() && is_annotation(label));
        Self { trace, launches, parameters, annotations }
    }

    /// The op that records the group and the sizes.
    pub fn parameters(&self, kernel: SpanRef) -> Option<SpanRef> {
        self.around(&self.parameters, kernel)
    }

    /// The range, such as `nccl:all_to_all`, that names the operation.
    pub fn annotation(&self, kernel: SpanRef) -> Option<SpanRef> {
        self.around(&self.annotations, kernel)
    }

    fn around(&self, spans: &[SpanRef], kernel: SpanRef) -> Option<SpanRef> {
        let launch = *self.launches.get(&launch_id(self.trace, kernel)?)?;
        let last = *spans[..spans.partition_point(|&span| span < launch)].last()?;
        let holds = last.track == launch.track && self.trace.interval(last).contains(self.trace.interval(launch).start);
        holds.then_some(last)
    }
}

fn launch_id(trace: &Trace, kernel: SpanRef) -> Option<u64> {
    let track = trace.track_of(kernel);
    track.device.and_then(|_| track.spans.launch_id(kernel.span as usize))
}

/// The ops that hand collectives to worker threads, by their starts.
pub struct Dispatches(Vec<(Ps, SpanRef)>);

impl Dispatches {
    pub fn new(trace: &Trace) -> Self {
        let ops = on_threads(trace, |label| trace.catalog[label.name].starts_with(DISPATCH));
        let mut ops: Vec<_> = ops.into_iter().map(|op| (trace.interval(op).start, op)).collect();
        ops.sort_unstable();
        Self(ops)
    }

    /// The last to begin by `time`.
    pub fn before(&self, time: Ps) -> Option<SpanRef> {
        self.0[..self.0.partition_point(|&(start, _)| start <= time)].last().map(|&(_, op)| op)
    }
}
