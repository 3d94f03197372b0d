//! What is kept of one rank to compare it with the others: its calls of collectives, and its steps.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use steplens_model::{Catalog, Interval, Kind, Label, LabelId, Layout, Ps, SpanRef, StepId, Trace, Track, WidePs};

use super::Operation;
use super::issuers::{DISPATCH, Issuers};
use crate::activity::Activity;
use crate::demangle;
use crate::rules::Class;
use crate::view::View;

/// One member's part in one collective.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Call {
    /// Of a start and its done, the start.
    pub span: SpanRef,
    /// Of a start and its done, the done, in which the member waits. Otherwise `span`.
    pub last_span: SpanRef,
    pub time: Interval,
    /// The part in which the member computed nothing.
    pub exposed: Ps,
    pub step: Option<StepId>,
    pub is_selected: bool,
}

/// What the calls of one collective have in common on every rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// As in [`Label::group`].
    pub group: Option<String>,
    pub operation: Operation,
    /// XLA's instruction, a TensorFlow op, or the kernel of an unknown operation.
    pub detail: Option<String>,
    pub is_on_host: bool,
}

/// What takes part in a collective, within a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Member {
    Process,
    Device(usize),
    /// XLA runs each of its CPU devices on whichever thread is free.
    Thread(u32),
}

/// Calls that one member makes in turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Queue {
    pub key: Key,
    pub member: Member,
    /// Whether a call ends when its data has arrived, rather than when the member gets round to it.
    pub ends_promptly: bool,
    /// In start order.
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StepOutline {
    pub window: Interval,
    /// A hash of its marker's name, which is the same on every rank.
    pub marker: Option<u64>,
    pub is_selected: bool,
}

/// Holds every call whatever is selected, since clocks and matches must not depend on that.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub rank: u32,
    pub host: Option<String>,
    pub world_size: Option<u32>,
    /// The trace's time 0, after the start of the run.
    pub origin: WidePs,
    /// The selected part of the trace.
    pub extent: Option<Interval>,
    /// The starts of the recording and of its first call.
    pub began: Option<Ps>,
    pub first_call: Option<Ps>,
    /// Whether the job is known to have no subgroups.
    pub has_one_group: bool,
    pub queues: Vec<Queue>,
    pub steps: Vec<StepOutline>,
    /// For a rank that sends or receives, a hash of the names of what it computes: stages of a pipeline differ in it.
    pub stage: Option<u64>,
}

impl Summary {
    pub fn of(view: &View<'_>) -> Self {
        Self::with_activities(view, &Activity::of_rank(view))
    }

    /// The same, for a caller that has the rank's activities already.
    pub fn with_activities(view: &View<'_>, activities: &[Activity]) -> Self {
        let mut summary = Self::without_exposure(view);
        summary.measure_exposure(activities);
        summary
    }

    /// Enough for clocks and matches. Every call counts as wholly exposed.
    pub fn without_exposure(view: &View<'_>) -> Self {
        let trace = view.trace;
        let outline = |step: &steplens_model::Step| StepOutline {
            window: step.window,
            marker: (!step.inferred).then(|| FixedState::default().hash_one(&step.name)),
            is_selected: false,
        };
        let mut steps: Vec<_> = trace.steps.iter().map(outline).collect();
        view.steps().for_each(|(position, step)| steps[position].is_selected = step.is_whole);
        let queues = queues(view);
        Self {
            rank: view.rank,
            host: view.file.host.clone(),
            world_size: view.file.world_size,
            origin: view.since_start(0),
            extent: trace.extent.map(|extent| view.clipped(extent)),
            began: trace.extent.map(|extent| extent.start),
            first_call: queues.iter().filter_map(|queue| Some(queue.calls.first()?.time.start)).min(),
            has_one_group: trace.processes.iter().any(|process| process.property("pg_count").integer() == Some(1)),
            stage: queues.iter().any(|queue| queue.key.operation.is_point_to_point()).then(|| stage(trace)),
            queues,
            steps,
        }
    }

    fn measure_exposure(&mut self, activities: &[Activity]) {
        for queue in &mut self.queues {
            let activity = activities.iter().find(|activity| match queue.member {
                Member::Device(device) => activity.device == Some(device),
                Member::Process => true,
                Member::Thread(_) => false,
            });
            let Some(activity) = activity else { continue };
            for call in &mut queue.calls {
                call.exposed = call.time.duration() - activity.breakdown([call.time]).compute as Ps;
            }
        }
    }
}

fn is_collective(view: &View<'_>, label: LabelId) -> bool {
    view.class(label) == Some(Class::Communication) && !view.trace.catalog.name(label).starts_with(DISPATCH)
}

fn queues(view: &View<'_>) -> Vec<Queue> {
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    let chosen = view.per_label(|label| is_collective(view, label));
    if !chosen.contains(&true) {
        return Vec::new();
    }
    let tracks = trace.tracks.iter().zip(0..).filter(|(track, _)| track.layout != Layout::Async);
    let found: Vec<_> = tracks.flat_map(|(track, position)| of_track(trace, track, position, &chosen)).collect();
    let issuers = Issuers::new(trace, found.iter().map(|&(span, ..)| span));

    let (mut positions, mut queues) = (BTreeMap::new(), Vec::new());
    let mut known = HashMap::default();
    for (span, time, last_span) in found {
        let (track, label) = (trace.track_of(span), trace.label(span));
        let group = issuers.parameters(span).and_then(|op| trace.label(op).group).or(label.group);
        let annotation = issuers.annotation(span).map(|range| trace.label(range).name);
        let queue = *known.entry((span.track, label, group, annotation)).or_insert_with(|| {
            let key = key(catalog, label, catalog.optional(group), catalog.optional(annotation), track);
            let member = match track.device {
                Some(device) => Member::Device(device),
                None if label.kind == Kind::HloOp => Member::Thread(span.track),
                None => Member::Process,
            };
            // Streams keep an order each, while worker threads take their work from one queue.
            let stream = track.device.map(|_| span.track);
            *positions.entry((key.clone(), member, stream)).or_insert_with(|| {
                queues.push(Queue { key, member, ends_promptly: half(label, catalog).is_none(), calls: Vec::new() });
                queues.len() - 1
            })
        });
        let step = view.step_index.step_of(track, span.span as usize);
        let is_selected = view.has_span(track, span.span as usize);
        queues[queue].calls.push(Call { span, last_span, time, exposed: time.duration(), step, is_selected });
    }
    queues.iter_mut().for_each(|queue| queue.calls.sort_by_key(|call| call.time.start));
    queues
}

fn key(catalog: &Catalog, label: &Label, group: Option<&str>, annotation: Option<&str>, track: &Track) -> Key {
    let (name, hlo) = (demangle(&catalog[label.name]), label.hlo.map(|hlo| catalog[hlo]));
    let hlo_names = hlo.iter().flat_map(|hlo| hlo.category.into_iter().chain([hlo.name])).map(|text| &catalog[text]);
    // A kernel's name comes last: all-to-all runs as `SendRecv`, and RCCL has one kernel for everything.
    let names = annotation.into_iter().chain(hlo_names).chain(name.rsplit(':').next()).chain([&*name]);
    let operation = names.map(Operation::of).find(|&it| it != Operation::Unknown).unwrap_or(Operation::Unknown);
    let detail = match hlo {
        Some(hlo) => {
            // A program's id differs from host to host.
            let module = catalog.optional(hlo.module).and_then(|module| module.split('(').next());
            Some(module.into_iter().chain([&catalog[hlo.name]]).collect::<Vec<_>>().join("/"))
        }
        None if operation == Operation::Unknown || label.is_scoped_op() => Some(name.into_owned()),
        None => None,
    };
    Key { group: group.map(str::to_owned), operation, detail, is_on_host: track.device.is_none() }
}

/// For an op that starts or awaits an asynchronous collective: whether it is the start, and the collective's opcode.
fn half<'a>(label: &Label, catalog: &'a Catalog) -> Option<(bool, &'a str)> {
    let hlo = catalog[label.hlo.filter(|_| label.kind == Kind::HloOp)?];
    [hlo.name].into_iter().chain(hlo.category).find_map(|text| {
        let stem = catalog[text].split('.').next()?;
        stem.strip_suffix("-start").map(|opcode| (true, opcode)).or_else(|| Some((false, stem.strip_suffix("-done")?)))
    })
}

/// The first span, the time and the last span of each call on one track.
fn of_track(trace: &Trace, track: &Track, position: u32, chosen: &[bool]) -> Vec<(SpanRef, Interval, SpanRef)> {
    /// More than are ever in flight.
    const LOOK_AHEAD: usize = 64;
    let catalog = &*trace.catalog;
    let number = |span: SpanRef| trace.name(span).split_once('.').map(|(_, number)| number);
    let mut found: Vec<(SpanRef, Interval, SpanRef)> = Vec::new();
    let mut started: HashMap<&str, VecDeque<usize>> = HashMap::default();
    for (index, label, time) in track.spans.sound_where(|label| chosen[label as usize]) {
        let span = SpanRef { track: position, span: index as u32 };
        match half(&catalog[label], catalog) {
            Some((true, opcode)) => started.entry(opcode).or_default().push_back(found.len()),
            Some((false, opcode)) => {
                let open = started.entry(opcode).or_default();
                let own = open.iter().take(LOOK_AHEAD).position(|&start| number(found[start].0) == number(span));
                if let Some(start) = open.remove(own.unwrap_or(0)) {
                    found[start] = (found[start].0, found[start].1.hull(time), span);
                    continue;
                }
            }
            None => {}
        }
        found.push((span, time, span));
    }
    found
}

fn stage(trace: &Trace) -> u64 {
    let kind = if trace.has_device_work() { Kind::Kernel } else { Kind::Op };
    let work = trace.catalog.labels().iter().filter(|label| label.kind == kind || label.kind == Kind::HloOp);
    let mut names: Vec<&str> = work.map(|label| &trace.catalog[label.name]).collect();
    names.sort_unstable();
    names.dedup();
    FixedState::default().hash_one(names)
}
