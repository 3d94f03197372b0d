//! The spans at the other ends of a span's links and flows.

use steplens_model::{FlowPhase, FlowPoint, LinkSide, LinkSpace, SpanRef, Trace};

/// How a linked span relates to the one that was asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Relation {
    LaunchedBy,
    Launches,
    FlowsFrom,
    FlowsTo,
}

impl Relation {
    /// The words that go between the two spans' names.
    pub fn name(self) -> &'static str {
        match self {
            Self::LaunchedBy => "launched by",
            Self::Launches => "launches",
            Self::FlowsFrom => "flows from",
            Self::FlowsTo => "flows to",
        }
    }
}

/// Links are looked up one event at a time, so a scan is cheaper than keeping an index of them all.
pub fn of(trace: &Trace, span: SpanRef) -> Vec<(Relation, SpanRef)> {
    let mut found = Vec::new();
    for end in trace.track_of(span).spans.links_of(span.span as usize) {
        let relation = match (end.space, end.side) {
            (LinkSpace::LAUNCH, LinkSide::Cause) => Relation::Launches,
            (LinkSpace::LAUNCH, LinkSide::Effect) => Relation::LaunchedBy,
            (_, LinkSide::Cause) => Relation::FlowsTo,
            (_, LinkSide::Effect) => Relation::FlowsFrom,
        };
        for (track, position) in trace.tracks.iter().zip(0..) {
            let others = track
                .spans
                .links
                .iter()
                .filter(|other| other.id == end.id && other.space == end.space && other.side != end.side);
            found.extend(others.map(|other| (relation, SpanRef { track: position, span: other.span })));
        }
    }
    found.extend(flows(trace, span));
    found.retain(|&(_, other)| other != span && trace.track_of(other).spans.mark[other.span as usize].has_start());
    found.sort_by_key(|&(relation, other)| (relation, trace.interval(other).start, other));
    found.dedup();
    found
}

fn flows(trace: &Trace, span: SpanRef) -> Vec<(Relation, SpanRef)> {
    let (time, mut found) = (trace.interval(span), Vec::new());
    let is_near = |point: &&FlowPoint| {
        point.track == span.track
            && point.time <= time.end
            && (point.time >= time.start || point.phase == FlowPhase::EndAtNext)
    };
    for point in trace.flows.iter().filter(is_near).filter(|point| holder(trace, point) == Some(span)) {
        let mut flow: Vec<_> =
            trace.flows.iter().filter(|other| (other.id, other.category) == (point.id, point.category)).collect();
        flow.sort_by_key(|other| (other.time, other.phase != FlowPhase::Start));
        // An id can be used again once its flow has ended.
        let goes_on = |pair: &&[&FlowPoint]| {
            matches!(pair[0].phase, FlowPhase::Start | FlowPhase::Step) && pair[1].phase != FlowPhase::Start
        };
        for pair in flow.windows(2).filter(goes_on) {
            for (this, other, relation) in
                [(pair[0], pair[1], Relation::FlowsTo), (pair[1], pair[0], Relation::FlowsFrom)]
            {
                found.extend(std::ptr::eq(this, point).then(|| Some((relation, holder(trace, other)?))).flatten());
            }
        }
    }
    found
}

/// The span that a point of a flow binds to.
fn holder(trace: &Trace, point: &FlowPoint) -> Option<SpanRef> {
    /// A point lies near the start of its span, so one that is further on than this has none.
    const LOOK_BACK: usize = 1024;
    let spans = &trace.tracks[point.track as usize].spans;
    let span = match point.phase {
        FlowPhase::EndAtNext => {
            Some(spans.start.partition_point(|&start| start < point.time)).filter(|&next| next < spans.len())
        }
        _ => (0..spans.start.partition_point(|&start| start <= point.time))
            .rev()
            .take(LOOK_BACK)
            .find(|&span| spans.interval(span).end >= point.time),
    };
    Some(SpanRef { track: point.track, span: span? as u32 })
}
