//! Perfetto's own protobuf, of track events. Each rank is a sequence of packets that interns its texts once.

mod annotations;
mod arrows;
mod lanes;
mod plan;
mod tracks;
mod wire;

use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prost::Message;
use steplens_analysis::{demangle, timeline};
use steplens_formats::perfetto::own;
use steplens_formats::perfetto::proto::{self, Clock, ClockSnapshot, Interned, InternedData, TracePacket};
use steplens_formats::rapids::ConvertError;
use steplens_model::{
    Counter, Label, LabelId, LinkSpace, PS_PER_NS, PS_PER_S, Ps, Run, SpanRef, Trace, WidePs, clamp_time,
    partition_near,
};

use self::annotations::{Annotations, push_suspect};
use self::arrows::{Arrows, Near};
use self::plan::{Block, Plan};
use self::tracks::{Numbering, Tracks};
use self::wire::{Event, push_fixed, push_interned, push_number, push_packet};
use super::arguments::Spelled;
use super::relay::relay;
use super::{base_before, drain, each_trace, only_rank};

/// Writes the spans, arguments, flows and counters of every rank, and what steplens needs to read them back.
pub fn of_run(run: &Run, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (start, second) = (run.start().unwrap_or(0), WidePs::from(PS_PER_S));
    // Times have no sign.
    let base = if start < 0 { (start / second - 1) * second } else { base_before(start) };
    let (mut bytes, mut numbering, mut position, only_rank) = (Vec::new(), Numbering::new(), 0, only_rank(run));
    push_packet(&mut bytes, &clocks(base));
    each_trace(run, |trace, rank, file| {
        let writer = TraceWriter::new(trace, position, base);
        let own = own::Rank::of(position, trace, rank.or(only_rank), file, writer.origin_ns, writer.extra_ps);
        push_packet(&mut bytes, &writer.opening(own));
        let mut tracks = Tracks::new(trace, position, rank, &mut numbering, &mut bytes);
        out.write_all(&std::mem::take(&mut bytes))?;
        let seat = |number| {
            let mut spelled = Spelled::<Annotations>::default();
            spelled.spelling.seat = number;
            spelled
        };
        let plan = Plan::new(trace, &mut tracks, clamp_time(base - trace.origin));
        let encode = |block, spelled: &mut _, out: &mut _| writer.block(&block, spelled, out);
        // Much of the decoding of allocators is serial, so it fills the pauses between the rounds of blocks.
        let mut memory = Vec::new();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| memory = allocator_counters(trace));
            relay(plan, seat, Annotations::pool, encode, file, out)
        })?;
        position += 1;
        Ok(writer.counters(&memory, &mut tracks, &mut bytes, out)?)
    })?;
    Ok(out.write_all(&bytes)?)
}

/// Sequence 1 is that of Perfetto's own service.
fn sequence(trace: u32) -> u32 {
    trace + 2
}

/// Times are of the default clock, which reads 0 at `base`.
fn clocks(base: WidePs) -> TracePacket {
    let clock = |id, time: WidePs| Clock { id, timestamp: Some((time / 1000) as u64), ..Default::default() };
    let date = (base > 0).then(|| clock(proto::REAL_TIME, base));
    let clocks = [clock(proto::BOOT_TIME, 0)].into_iter().chain(date).collect();
    let clock_snapshot = Some(ClockSnapshot { clocks, primary: Some(proto::BOOT_TIME) });
    TracePacket { clock_snapshot, sequence_id: Some(1), ..Default::default() }
}

/// Those that the timeline shows.
fn allocator_counters(trace: &Trace) -> Vec<Counter> {
    let mut counters = timeline::allocator_counters(trace);
    // A snapshot of memory tells of more than a trace that was cut from its process.
    if let Some(extent) = trace.extent.filter(|_| !trace.tracks.is_empty()) {
        counters.iter_mut().for_each(|it| it.samples.retain(|(time, _)| (extent.start..=extent.end).contains(time)));
    }
    counters
}

struct TraceWriter<'a> {
    trace: &'a Trace,
    sequence: u32,
    /// With `extra_ps`, the trace's time 0 in the file.
    origin_ns: i64,
    extra_ps: Ps,
    categories: IndexSet<&'a str, RandomState>,
    /// The interned category of each label.
    category_ids: Vec<u64>,
    arrows: Arrows,
}

impl<'a> TraceWriter<'a> {
    fn new(trace: &'a Trace, position: u32, base: WidePs) -> Self {
        let (origin, per_ns, mut categories) = (trace.origin - base, WidePs::from(PS_PER_NS), IndexSet::default());
        let category = |label: &Label| trace.catalog.optional(label.category).unwrap_or(label.kind.name());
        let labels = trace.catalog.labels().iter();
        Self {
            trace,
            sequence: sequence(position),
            origin_ns: origin.div_euclid(per_ns).clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            extra_ps: origin.rem_euclid(per_ns) as Ps,
            category_ids: labels.map(|label| categories.insert_full(category(label)).0 as u64 + 1).collect(),
            categories,
            arrows: Arrows::new(trace, position),
        }
    }

    fn opening(&self, rank: own::Rank) -> TracePacket {
        let category = |(text, iid): (&&str, u64)| Interned { iid, text: text.as_bytes().into(), label: None };
        let categories = self.categories.iter().zip(1..).map(category).collect();
        TracePacket {
            sequence_id: Some(self.sequence),
            sequence_flags: Some(proto::STATE_CLEARED),
            interned_data: Some(InternedData { categories, ..Default::default() }),
            rank: Some(rank),
            ..Default::default()
        }
    }

    #[inline]
    fn event(&self, phase: i32, track: u64, time: Ps) -> Event {
        let time = time + self.extra_ps;
        let time_ns = self.origin_ns.saturating_add(time.div_euclid(PS_PER_NS)).max(0) as u64;
        let own = own::Span { extra_ps: time.rem_euclid(PS_PER_NS) as u32, ..Default::default() };
        Event { sequence: self.sequence, time_ns, phase, track, own }
    }

    fn name(&self, id: LabelId) -> Interned {
        let (catalog, shown) = (&*self.trace.catalog, demangle(self.trace.catalog.name(id)));
        let label = Some(own::Label::of(&catalog[id], catalog, &shown));
        Interned { iid: u64::from(id) + 1, text: shown.into_owned().into(), label }
    }

    fn block(&self, block: &Block, spelled: &mut Spelled<Annotations>, out: &mut Vec<u8>) -> io::Result<()> {
        let track = &self.trace.tracks[block.track];
        let begins = block.edges.iter().filter(|edge| edge.phase != proto::END);
        spelled.load(self.trace.arguments_on(track), begins.map(|edge| track.spans.source.get(edge.span as usize)))?;
        let names = block.labels.iter().map(|&label| self.name(label)).collect();
        let mut interned = InternedData { names, ..Default::default() }.encode_to_vec();
        interned.append(&mut spelled.spelling.fresh);
        out.extend_from_slice(&block.descriptors);
        push_interned(out, self.sequence, &interned);

        let (mut begun, mut near, mut flows) = (0, Near::default(), Vec::new());
        let mut later_links = &track.spans.links[..];
        for edge in &block.edges {
            let (mut event, index) = (self.event(edge.phase, edge.uuid, edge.time), edge.span as usize);
            if edge.phase == proto::END {
                event.push(out, |_| {});
                continue;
            }
            let (label, mark) = (track.spans.label[index], track.spans.mark[index]);
            event.own.mark = own::MARKS.iter().position(|&other| other == mark).unwrap_or(0) as u32;
            event.own.step = track.linked_step(index).map_or(0, |step| step.position() as u32 + 1);
            later_links = &later_links[partition_near(later_links, 0, |link| link.span < edge.span)..];
            let links = &later_links[..later_links.iter().take_while(|link| link.span == edge.span).count()];
            event.own.launch = links.iter().find(|link| link.space == LinkSpace::LAUNCH).map(|link| link.id);
            flows.clear();
            if mark.has_start() {
                let span = SpanRef { track: block.track as u32, span: edge.span };
                event.own.launch_flows = self.arrows.push(span, links, event.own.launch, &mut near, &mut flows);
            }
            event.push(out, |out| {
                push_number(out, 10, u64::from(label) + 1);
                push_number(out, 3, self.category_ids[label as usize]);
                out.extend_from_slice(spelled.of(begun).0);
                mark.name().into_iter().for_each(|why| push_suspect(out, why));
                out.extend_from_slice(&flows);
            });
            begun += 1;
        }
        Ok(())
    }

    /// The trace's own, and then `more`.
    fn counters(
        &self,
        more: &[Counter],
        tracks: &mut Tracks<'_>,
        bytes: &mut Vec<u8>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        for counter in self.trace.counters.iter().chain(more).filter(|counter| !counter.samples.is_empty()) {
            let uuid = tracks.counter(counter, bytes);
            for &(time, value) in counter.samples.iter().filter(|(_, value)| value.is_finite()) {
                self.event(proto::COUNTER, uuid, time).push(bytes, |out| push_fixed(out, 44, value.to_bits()));
                drain(bytes, out)?;
            }
        }
        Ok(())
    }
}
