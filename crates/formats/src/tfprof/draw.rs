//! Lays the executions of nodes out as spans. Threads and streams are not recorded, so each takes the first free lane
//! of its device.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::graph::{Graph, Node};
use steplens_model::words::counted;
use steplens_model::{
    Catalog, Device, DeviceKind, Diagnostics, FlowPhase, FlowPoint, Interval, Kind, Label, Layout, Mark, PS_PER_US,
    Process, Ps, Span, StepId, StrId, TIME_LIMIT, Trace, Track, WidePs,
};

use super::{messages, steps};
use crate::finish::survey;
use crate::limits::MAX_STACK_TEXTS;
use crate::wire::text;

/// The furthest that an execution may be from the middle one, and the longest that it may last.
const REACH_US: u64 = (TIME_LIMIT / PS_PER_US / 4) as u64;

/// Turns the file's microseconds into the trace's time.
#[derive(Clone, Copy)]
pub struct Clock {
    middle: i64,
    origin: i64,
}

impl Clock {
    fn of(mut starts: Vec<i64>) -> Self {
        starts.retain(|&start| start > 0);
        let half = starts.len() / 2;
        let middle = if starts.is_empty() { 0 } else { *starts.select_nth_unstable(half).1 };
        let origin = starts.into_iter().filter(|start| start.abs_diff(middle) <= REACH_US).min().unwrap_or(middle);
        Self { middle, origin }
    }

    pub fn time(self, micros: i64) -> Option<Ps> {
        (micros > 0 && micros.abs_diff(self.middle) <= REACH_US).then(|| (micros - self.origin) * PS_PER_US)
    }
}

/// One execution of a node.
#[derive(Clone, Copy)]
pub struct Placed {
    pub time: Interval,
    pub node: u32,
    pub step: i64,
}

/// What else is laid out by.
pub struct Drawn {
    pub clock: Clock,
    /// The number and the time of each of the trace's steps.
    pub steps: Vec<(i64, Interval)>,
}

pub fn draw(graph: &Graph, nodes: &[messages::Node<'_>], trace: &mut Trace, diagnostics: &mut Diagnostics) -> Drawn {
    let executions = || {
        let steps = nodes.iter().zip(0..).flat_map(|(it, node)| it.steps.iter().map(move |step| (node, step)));
        steps.flat_map(|(node, step)| step.executions.iter().map(move |it| (node, step.usage.step, it)))
    };
    let clock = Clock::of(executions().map(|(.., it)| it.start).collect());
    let (mut devices, mut lost) = (BTreeMap::<_, Vec<Placed>>::new(), 0);
    for (node, step, it) in executions() {
        let Some(start) = clock.time(it.start).filter(|_| it.duration <= REACH_US) else {
            lost += 1;
            continue;
        };
        let time = Interval { start, end: start + it.duration as Ps * PS_PER_US };
        devices.entry((it.is_kernel, it.device)).or_default().push(Placed { time, node, step });
    }
    if lost > 0 {
        diagnostics.suspect += lost;
        let lost = counted(lost, "execution");
        diagnostics.warnings.push(format!("{lost} at time 0 or off the clock; only the `tfprof` tables count them"));
    }

    trace.origin = WidePs::from(clock.origin) * WidePs::from(PS_PER_US);
    let mut catalog = Catalog::default();
    let all = devices.iter().flat_map(|(&(is_kernel, _), placed)| placed.iter().map(move |it| (is_kernel, it)));
    let steps = steps::mark(graph, all, &mut catalog, trace);
    let step_ids: HashMap<_, _> =
        steps.iter().enumerate().map(|(at, &(number, _))| (number, StepId::new(at))).collect();
    let labels = labels(graph, &mut catalog);
    let mut firsts = Firsts::default();
    for ((is_kernel, name), mut placed) in devices {
        placed.sort_unstable_by_key(|it| (it.time.start, Reverse(it.time.end), it.node));
        let (kind, layout) = if is_kernel { (Kind::Kernel, Layout::Stream) } else { (Kind::Op, Layout::Nested) };
        let (process, first_track) = (trace.processes.len(), trace.tracks.len());
        let device = is_kernel.then(|| add_device(trace, &text(name)));
        trace.processes.push(Process { name: text(name), sort_index: process as i64, ..Process::default() });
        for (Placed { time, node, step }, lane) in placed.iter().copied().zip(lanes(&placed)) {
            if first_track + lane == trace.tracks.len() {
                let track = Track::new(format!("lane {lane}"), process, layout);
                trace.tracks.push(Track { device, sort_index: lane as i64, ..track });
            }
            let (track, label) = (&mut trace.tracks[first_track + lane], Label { kind, ..labels[node as usize] });
            let (label, source) = (catalog.label(label), node.into());
            track.spans.push(Span { start: time.start, duration: time.duration(), label, source, mark: Mark::Sound });
            track.steps.push(step_ids.get(&step).copied());
            firsts.entry((node, step)).or_insert(((first_track + lane) as u32, time.start));
        }
    }
    trace.flows = flows(graph, &firsts, catalog.text("tensor"));
    trace.tracks.iter_mut().for_each(|track| survey(track, &catalog));
    trace.extent = trace.tracks.iter().filter_map(|track| track.extent).reduce(Interval::hull);
    trace.catalog = Arc::new(catalog);
    Drawn { clock, steps }
}

/// The lane of each of `placed`, which are in start order.
fn lanes(placed: &[Placed]) -> impl Iterator<Item = usize> {
    let (mut busy, mut free) = (BinaryHeap::<Reverse<(Ps, usize)>>::new(), BinaryHeap::new());
    placed.iter().map(move |it| {
        while let Some(&Reverse((_, lane))) = busy.peek().filter(|Reverse((end, _))| *end <= it.time.start) {
            busy.pop();
            free.push(Reverse(lane));
        }
        let lane = free.pop().map_or(busy.len(), |Reverse(lane)| lane);
        busy.push(Reverse((it.time.end, lane)));
        lane
    })
}

fn add_device(trace: &mut Trace, recorded: &str) -> usize {
    let name = device_name(recorded.split("/stream:").next().unwrap_or(recorded));
    trace.devices.push(Device { kind: DeviceKind::Gpu, name, model: None, cutoff: None });
    trace.devices.len() - 1
}

/// `GPU 0` for `/device:gpu:0`. A job with several tasks has a GPU 0 in each, so there the task follows.
pub fn device_name(recorded: &str) -> String {
    match recorded.rsplit_once("gpu:").map(|(task, number)| (task.trim_end_matches("device:"), number)) {
        Some((task, number)) if task == "/" || task.starts_with("/job:localhost/") => format!("GPU {number}"),
        Some((task, number)) => format!("GPU {number} of {}", task.trim_end_matches('/')),
        None => recorded.to_owned(),
    }
}

/// A label for each node, but for its kind.
fn labels(graph: &Graph, catalog: &mut Catalog) -> Vec<Label> {
    let (mut stacks, mut room) = (HashMap::<*const u32, Option<StrId>>::default(), MAX_STACK_TEXTS);
    let label = |node: &Node| {
        // The nodes that the runtime adds have their name for a type.
        let is_typed = node.op != node.name && !node.op.is_empty();
        let name = catalog.text(&if is_typed { format!("{}:{}", node.name, node.op) } else { node.name.clone() });
        let written = || {
            let mut stack = String::new();
            for frame in graph.stack(node).rev() {
                let before = stack.len();
                let _ = write!(stack, "{}({}): {};", frame.file, frame.line, frame.function);
                room = room.saturating_sub(stack.len() - before);
                if room == 0 {
                    return None;
                }
            }
            stack.pop().map(|_| catalog.text(&stack))
        };
        let stack =
            if node.usage.is_empty() { None } else { *stacks.entry(node.stack.as_ptr()).or_insert_with(written) };
        Label { op: Some(name), stack, ..Label::new(name, Kind::Op) }
    };
    graph.nodes.iter().map(label).collect()
}

/// By node and step, the track and the start of its first span.
type Firsts = HashMap<(u32, i64), (u32, Ps)>;

/// An arrow for each tensor that goes from one device to another.
fn flows(graph: &Graph, firsts: &Firsts, category: StrId) -> Vec<FlowPoint> {
    /// Keeps the work in proportion to the file, whatever a node's inputs and steps multiply to.
    const EDGES_A_SPAN: usize = 16;
    let edges = graph.nodes.iter().zip(0..).flat_map(|(node, to)| {
        let is_elsewhere = |from: &Node| from.device.is_some() && from.device != node.device;
        let sources = node.inputs.iter().filter(move |input| is_elsewhere(&graph.nodes[input.node as usize]));
        sources.flat_map(move |input| node.usage.iter().map(move |usage| (input.node, to, usage.step)))
    });
    let ends = |(from, to, step)| Some((*firsts.get(&(from, step))?, *firsts.get(&(to, step))?));
    let arrows = edges.take(EDGES_A_SPAN * firsts.len()).filter_map(ends).filter(|(from, to)| from.1 <= to.1);
    let points = |((from, to), id)| {
        [(FlowPhase::Start, from), (FlowPhase::End, to)].map(|(phase, (track, time))| FlowPoint {
            category,
            id,
            phase,
            track,
            time,
        })
    };
    arrows.zip(0..).flat_map(points).collect()
}
