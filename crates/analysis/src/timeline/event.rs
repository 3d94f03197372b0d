//! One event: finding it under the pointer, and all that is known of it.

use std::fmt;
use std::str::FromStr;

use steplens_model::code::Frame;
use steplens_model::{Arguments, Kind, Ps, SpanRef, Spans, StepIndex, WidePs};

use super::links::{self, Relation};
use super::row::drawn;
use super::{Rank, Source, Timeline};
use crate::{Error, Value, demangle};

/// A graph launch can have thousands.
const MAX_LINKS: usize = 200;

/// The address of an event, which holds for as long as the run's files stay the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventId {
    pub(super) track: usize,
    pub(super) span: u32,
}

impl fmt::Display for EventId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.track, self.span)
    }
}

impl FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(track, span): (&str, &str)| Some(Self { track: track.parse().ok()?, span: span.parse().ok()? });
        text.split_once(':').and_then(parse).ok_or("expected an event's id, such as 3:17")
    }
}

/// An event and its place on the timeline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Event {
    pub id: EventId,
    pub name: String,
    pub kind: Kind,
    pub track: usize,
    pub row: usize,
    /// After the start of the run.
    pub start: WidePs,
    /// As drawn, so 0 if its end is suspect.
    pub duration: Ps,
}

/// All that is known of an event.
#[derive(Clone, Debug)]
pub struct Details {
    /// The event.
    pub event: Event,
    /// What the model knows, by name. Unknown facts are left out.
    pub facts: Vec<(&'static str, Value<'static>)>,
    /// What the producer recorded.
    pub arguments: Arguments,
    /// The first events that it is linked to.
    pub links: Vec<(Relation, Event)>,
    /// How many there are in all.
    pub total_links: usize,
}

impl Timeline {
    /// The event of a row that is nearest to `time`, if it is at most `within` away.
    pub fn event_at(&self, track: usize, row: usize, time: WidePs, within: WidePs) -> Result<Option<EventId>, Error> {
        let (rank, source) = self.lane(track)?;
        let Some((spans, row)) = rank.row(source, row) else { return Ok(None) };
        let time = rank.local(time);
        let next = row.begun(spans, time);
        let distance = |&span: &u32| {
            let interval = drawn(spans, span as usize);
            (interval.start - time).max(time - interval.end).max(0)
        };
        let around = &row.spans[next.saturating_sub(1)..row.spans.len().min(next + 1)];
        let nearest =
            around.iter().rev().copied().min_by_key(distance).filter(|span| WidePs::from(distance(span)) <= within);
        let track = if let Source::Derived(source, ..) = *source { rank.tracks[source].id } else { track };
        Ok(nearest.map(|span| EventId { track, span }))
    }

    /// The event with `id`.
    pub fn event(&self, id: EventId) -> Result<Event, Error> {
        let (rank, source) = self.lane(id.track)?;
        let rows = (0..).map_while(|row| rank.row(source, row)).enumerate();
        let holder = rows
            .filter(|_| !matches!(source, Source::Derived(..)))
            .find(|(_, (_, row))| row.spans.binary_search(&id.span).is_ok());
        let (row, (spans, _)): (_, (&Spans, _)) =
            holder.ok_or_else(|| Error::Request(format!("there is no event {id}")))?;
        let (trace, label, time) = (rank.trace(), spans.label[id.span as usize], drawn(spans, id.span as usize));
        let (name, kind) = match source {
            Source::Steps(_) => (trace.steps[label as usize].name.clone(), Kind::Step),
            _ => (demangle(trace.catalog.name(label)).into_owned(), trace.catalog[label].kind),
        };
        Ok(Event {
            id,
            name,
            kind,
            track: id.track,
            row,
            start: rank.offset + WidePs::from(time.start),
            duration: time.duration(),
        })
    }

    /// All that is known of the event with `id`.
    pub fn details(&self, id: EventId) -> Result<Details, Error> {
        let (event, (rank, source)) = (self.event(id)?, self.lane(id.track)?);
        let mut details =
            Details { event, facts: Vec::new(), arguments: Arguments::new(), links: Vec::new(), total_links: 0 };
        let trace = rank.trace();
        if let Source::Track(track) = *source {
            let span = SpanRef { track: track as u32, span: id.span };
            let arguments = trace
                .arguments_on(trace.track_of(span))
                .map(|file| file.arguments(trace.tracks[track].spans.source.get(id.span as usize)));
            details.arguments = arguments.transpose().map_err(Error::Input)?.unwrap_or_default();
            details.facts = span_facts(rank, span);
            let links = links::of(trace, span);
            details.total_links = links.len();
            for (relation, other) in links.into_iter().take(MAX_LINKS) {
                details.links.push((
                    relation,
                    self.event(EventId { track: rank.tracks[other.track as usize].id, span: other.span })?,
                ));
            }
        } else {
            let position = rank.steps.label[id.span as usize];
            let step = &trace.steps[position as usize];
            let host = Value::time(step.host.map(|host| host.duration()));
            details.facts = vec![
                ("step", Value::Integer(position.into())),
                ("host_us", host),
                ("device_us", Value::time(step.device_duration)),
            ];
        }
        details.facts.insert(0, ("rank", Value::Integer(rank.number.into())));
        details.facts.retain(|(_, value)| *value != Value::Null);
        Ok(details)
    }
}

fn span_facts(rank: &Rank, span: SpanRef) -> Vec<(&'static str, Value<'static>)> {
    let (trace, index) = (rank.trace(), span.span as usize);
    let (track, catalog) = (trace.track_of(span), &*trace.catalog);
    let (label, mark) = (catalog[track.spans.label[index]], track.spans.mark[index]);
    let hlo = label.hlo.map(|hlo| catalog[hlo]);
    let sampled = catalog.optional(label.stack).filter(|_| label.kind == Kind::Sample).and_then(Frame::parse);
    let text = sampled.zip(trace.profile.as_ref()).and_then(|(at, profile)| profile.code.line_text(at.file, at.line));
    let source = catalog.optional(hlo.and_then(|hlo| hlo.source)).map(str::to_owned).or(sampled.map(|at| at.source()));
    let facts = [
        ("device", Value::text(track.device.map(|device| trace.devices[device].name.as_str()))),
        ("track", Value::text(Some(track.name.as_str()))),
        ("step", Value::integer(StepIndex::new(&trace.steps).step_of(track, index).map(|step| step.position() as u64))),
        ("category", Value::text(catalog.optional(label.category.or(hlo.and_then(|hlo| hlo.category))))),
        ("op", Value::text(catalog.optional(label.op))),
        ("hlo_op", Value::text(catalog.optional(hlo.map(|hlo| hlo.name)))),
        ("module", Value::text(catalog.optional(hlo.and_then(|hlo| hlo.module)))),
        ("source", Value::text(source)),
        ("code", Value::text(text)),
        ("suspect", Value::text(mark.name())),
        ("recorded_us", Value::time(mark.name().map(|_| track.spans.duration[index]))),
    ];
    facts.into_iter().map(|(name, value)| (name, value.into_owned())).collect()
}
