//! Everything recorded of one rank.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::jitted::Shares;
use crate::memory::AllocatorSource;
use crate::neuron::Usage;
use crate::profile::Profile;
use crate::{
    ArgumentSource, Catalog, Counter, Device, FlowPoint, Interval, Kind, Label, LabelId, Process, Program, Step, Track,
    WidePs, heap,
};

/// The address of a span within a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SpanRef {
    /// The position of its track.
    pub track: u32,
    /// Its position on that track.
    pub span: u32,
}

/// What one rank did.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The rank that the producer recorded.
    pub rank: Option<u32>,
    /// Time 0 of this trace on its file's clock: since 1970 if the file tells, else since some moment of its own.
    pub origin: WidePs,
    /// First start to last end of the sound spans, or of the counters if there is no span.
    pub extent: Option<Interval>,
    /// Shared by the ranks of one file.
    pub catalog: Arc<Catalog>,
    /// The groups of `tracks`.
    pub processes: Vec<Process>,
    /// The accelerators, unused ones included where the file lists them.
    pub devices: Vec<Device>,
    /// All spans.
    pub tracks: Vec<Track>,
    /// Values over time.
    pub counters: Vec<Counter>,
    /// Arrows between spans, other than launches.
    pub flows: Vec<FlowPoint>,
    /// Embedded XLA programs.
    pub programs: Vec<Program>,
    /// In time order.
    pub steps: Vec<Step>,
    /// Absent if the input cannot be read again and no copy of it was asked for.
    pub arguments: Option<Arc<dyn ArgumentSource>>,
    /// Absent if no allocator was recorded.
    pub allocators: Option<Arc<dyn AllocatorSource>>,
    /// The graph whose nodes its spans are, if it is a record of chosen steps of one.
    pub graph: Option<Arc<Graph>>,
    /// Absent if its Python code was not sampled.
    pub profile: Option<Arc<Profile>>,
    /// One for each process that used AWS Neuron.
    pub neuron: Arc<Vec<Usage>>,
    /// Where [`Self::shares`] keeps its answer.
    pub shares: OnceLock<Shares>,
}

impl Trace {
    /// The track of a span.
    #[inline]
    pub fn track_of(&self, span: SpanRef) -> &Track {
        &self.tracks[span.track as usize]
    }

    /// The times of a span as recorded.
    #[inline]
    pub fn interval(&self, span: SpanRef) -> Interval {
        self.track_of(span).spans.interval(span.span as usize)
    }

    /// The handle on what a span is.
    #[inline]
    pub fn label_id(&self, span: SpanRef) -> LabelId {
        self.track_of(span).spans.label[span.span as usize]
    }

    /// What a span is.
    #[inline]
    pub fn label(&self, span: SpanRef) -> &Label {
        &self.catalog[self.label_id(span)]
    }

    /// The name of a span.
    pub fn name(&self, span: SpanRef) -> &str {
        self.catalog.name(self.label_id(span))
    }

    /// Where a span's record lies in the uncompressed file.
    #[inline]
    pub fn source(&self, span: SpanRef) -> u64 {
        self.track_of(span).spans.source.get(span.span as usize)
    }

    /// Whether any device has work. If none has, the host's ops are the work.
    pub fn has_device_work(&self) -> bool {
        self.tracks.iter().any(Track::is_device_work)
    }

    /// How its work is shared among its jitted functions. Ask only once the spans have their final times and marks.
    pub fn shares(&self) -> &Shares {
        self.shares.get_or_init(|| Shares::of(self))
    }

    /// Its programs by their ids. Of several with one id, events refer to the first.
    pub fn programs_by_id(&self) -> HashMap<u64, &Program> {
        self.programs.iter().rev().map(|program| (program.id, program)).collect()
    }

    /// The source of the arguments of a track's spans. The pictures of samples have none.
    pub fn arguments_on(&self, track: &Track) -> Option<&dyn ArgumentSource> {
        self.arguments.as_deref().filter(|_| !track.kinds.contains(Kind::Sample))
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        let of_track = |it: &Track| heap::of_texts([&it.name]) + it.spans.heap_bytes() + heap::of_list(&it.steps);
        let tracks = heap::of_list(&self.tracks) + self.tracks.iter().map(of_track).sum::<usize>();
        let of_counter = |it: &Counter| size_of::<Counter>() + heap::of_texts([&it.name]) + heap::of_list(&it.samples);
        let counters: usize = self.counters.iter().map(of_counter).sum();
        let programs: usize = self.programs.iter().map(Program::heap_bytes).sum();
        let steps = heap::of_list(&self.steps) + heap::of_texts(self.steps.iter().map(|step| &step.name));
        let arguments = self.arguments.as_ref().map_or(0, |it| it.heap_bytes() / Arc::strong_count(it));
        let allocators = self.allocators.as_ref().map_or(0, |it| it.heap_bytes());
        let profile = self.profile.as_ref().map_or(0, |profile| profile.heap_bytes());
        let neuron: usize = self.neuron.iter().map(Usage::heap_bytes).sum();
        let (graph, flows) = (self.graph.as_ref().map_or(0, |graph| graph.heap_bytes()), heap::of_list(&self.flows));
        let catalog = self.catalog.heap_bytes() / Arc::strong_count(&self.catalog);
        tracks + counters + programs + steps + arguments + allocators + profile + neuron + graph + flows + catalog
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_stands_for_the_first_program_that_has_it() {
        let program = |(id, name): (u64, &str)| {
            Program::new(id, name.to_owned(), HashMap::default(), Arc::default(), || Err(String::new()))
        };
        let trace =
            Trace { programs: [(7, "first"), (8, "other"), (7, "second")].map(program).to_vec(), ..Trace::default() };
        assert_eq!([7, 8].map(|id| trace.programs_by_id()[&id].name.clone()), ["first", "other"]);
    }
}
