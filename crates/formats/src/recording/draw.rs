//! Draws a profile for the timeline: each thread's state and frames as tracks, and each footprint as counters.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::profile::{
    self, Code, Footprint, FunctionId, Gpu, GpuReading, Profile, Role, Sample, StackId, State, Thread,
};
use steplens_model::{
    Catalog, Counter, Interval, Kind, KindSet, Label, LabelId, Layout, Mark, Process, Span, Spans, ThreadId, Trace,
    Track,
};

use crate::limits::{MAX_DRAWN_DEPTH, MAX_DRAWN_FRAMES};

/// Adds the tracks and counters of a trace's profile to it.
pub fn draw(trace: &mut Trace) {
    draw_every(stride(trace.profile.as_deref().into_iter()), trace);
}

/// How many samples must be drawn as one for the frames to fit into [`MAX_DRAWN_FRAMES`].
pub fn stride<'a>(profiles: impl Iterator<Item = &'a Profile>) -> usize {
    const PROBES: usize = 1000;
    let of_thread = |code: &Code, samples: &[Sample]| {
        let skip = samples.len() / PROBES + 1;
        let before =
            |sample: usize| samples[..sample].last().filter(|it| it.time.end == samples[sample].time.start)?.stack;
        let changes =
            (0..samples.len()).step_by(skip).map(|sample| new_frames(code, before(sample), samples[sample].stack));
        changes.sum::<usize>() * skip
    };
    let frames = profiles.flat_map(|profile| {
        profile.processes.iter().flat_map(|it| &it.threads).map(|thread| of_thread(&profile.code, &thread.samples))
    });
    frames.sum::<usize>() / MAX_DRAWN_FRAMES + 1
}

fn new_frames(code: &Code, mut before: Option<StackId>, mut after: Option<StackId>) -> usize {
    let mut count = 0;
    for _ in 0..2 * MAX_DRAWN_DEPTH {
        match (before, after) {
            (Some(old), _) if before > after => before = code[old].parent,
            (_, Some(new)) if before < after => (after, count) = (code[new].parent, count + 1),
            _ => return count,
        }
    }
    MAX_DRAWN_DEPTH
}

pub fn draw_every(stride: usize, trace: &mut Trace) {
    let Some(profile) = trace.profile.clone() else { return };
    let (is_joined, catalog) = (!trace.processes.is_empty(), Arc::make_mut(&mut trace.catalog));
    let mut painter = Painter { code: &profile.code, catalog, frames: HashMap::default(), shallow: HashMap::default() };
    let after = trace.processes.iter().map(|process| process.sort_index).max().unwrap_or(0);
    for process in &profile.processes {
        let (position, name) = (trace.processes.len(), process_name(process, is_joined));
        trace.processes.push(Process {
            name,
            sort_index: after.saturating_add(position as i64),
            properties: Vec::new(),
        });
        for thread in &process.threads {
            let name = thread_name(process, thread);
            // A profile of sums may tell where a thread was, but not in what state.
            let states = painter.states(if profile.totals.is_some() { &[] } else { &thread.samples });
            let frames = painter.frames(&thread.samples, stride);
            for (name, spans) in [(format!("{name}, state"), states), (name, frames)] {
                let extent = spans.sound().map(|(.., time)| time).reduce(Interval::hull);
                trace.tracks.extend(extent.map(|_| Track {
                    thread: thread.tid.map(|tid| ThreadId { pid: process.pid, tid }),
                    sort_index: i64::from(thread.tid != process.pid) + i64::from(!thread.runs_python),
                    kinds: KindSet::of(&[Kind::Sample]),
                    extent,
                    spans,
                    ..Track::new(name, position, Layout::Nested)
                }));
            }
        }
        let counter = |name: &str, bytes: fn(&Footprint) -> Option<u64>| {
            let samples = process.footprints.iter().filter_map(|it| Some((it.time, bytes(it)? as f64))).collect();
            Some(Counter { name: name.to_owned(), process: position, samples }).filter(|it| !it.samples.is_empty())
        };
        trace.counters.extend(counter("resident bytes", |it| it.resident_bytes));
        trace.counters.extend(counter("live bytes", |it| it.live_bytes));
        trace.counters.extend(process.gpus.iter().flat_map(|gpu| gpu_counters(gpu, position)));
    }
}

fn gpu_counters(gpu: &Gpu, process: usize) -> impl Iterator<Item = Counter> {
    let model = gpu.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let counter = |what: &str, value: fn(&GpuReading) -> Option<f64>| {
        let samples = gpu.readings.iter().filter_map(|it| Some((it.time, value(it)?))).collect();
        Counter { name: format!("GPU {}{model} {what}", gpu.index), process, samples }
    };
    let counters = [
        counter("utilisation %", |it| Some((it.busy_fraction? * 100.0).round())),
        counter("used bytes", |it| Some(it.used_bytes? as f64)),
        counter("bytes of this process", |it| Some(it.own_bytes? as f64)),
        counter("watts", |it| it.watts),
    ];
    counters.into_iter().filter(|counter| !counter.samples.is_empty())
}

fn process_name(process: &profile::Process, is_joined: bool) -> String {
    let role = (process.role != Role::Main).then(|| process.role.name().to_owned());
    let facts = [role, process.pid.map(|pid| format!("pid {pid}")), is_joined.then(|| "sampled".to_owned())];
    let name = if process.name.is_empty() { "python" } else { &process.name };
    match facts.into_iter().flatten().collect::<Vec<_>>().join(", ") {
        facts if facts.is_empty() => name.to_owned(),
        facts => format!("{name} ({facts})"),
    }
}

fn thread_name(process: &profile::Process, thread: &Thread) -> String {
    match (thread.tid, thread.name.as_str()) {
        (None, "") => "thread".to_owned(),
        (None, name) => name.to_owned(),
        _ if thread.tid == process.pid => "main thread".to_owned(),
        (Some(tid), "") => format!("thread {tid}"),
        (Some(tid), name) => format!("{name} {tid}"),
    }
}

struct Painter<'a> {
    code: &'a Code,
    catalog: &'a mut Catalog,
    frames: HashMap<(FunctionId, u32), LabelId>,
    /// For the stacks that are too deep to draw, their deepest caller that is not.
    shallow: HashMap<StackId, StackId>,
}

impl Painter<'_> {
    fn label(&mut self, name: &str, category: &str, place: Option<String>) -> LabelId {
        let (name, category) = (self.catalog.text(name), Some(self.catalog.text(category)));
        let stack = place.map(|place| self.catalog.text(&place));
        self.catalog.label(Label { category, stack, ..Label::new(name, Kind::Sample) })
    }

    fn states(&mut self, samples: &[Sample]) -> Spans {
        let (labels, mut spans) = (State::ALL.map(|state| self.label(state.name(), "state", None)), Spans::default());
        for run in samples.chunk_by(|a, b| a.state == b.state && a.time.end == b.time.start) {
            spans.push(span(run[0].time.hull(run[run.len() - 1].time), labels[run[0].state as usize]));
        }
        spans
    }

    fn frame(&mut self, stack: StackId) -> LabelId {
        let (code, key) = (self.code, self.code.shown(stack));
        self.frames.get(&key).copied().unwrap_or_else(|| {
            let function = &code[key.0];
            let (whose, place) = (if function.is_user { "user" } else { "library" }, code.frame(stack));
            let place = format!("{}({}): {}", place.file, key.1, place.function);
            let label = self.label(&code.name(stack), whose, Some(place));
            self.frames.insert(key, label);
            label
        })
    }

    fn drawn(&mut self, stack: StackId) -> StackId {
        let (code, mut path) = (self.code, Vec::new());
        let drawn = code.callers(stack).find_map(|stack| {
            let is_shallow = (code[stack].depth as usize) < MAX_DRAWN_DEPTH;
            let drawn = if is_shallow { Some(stack) } else { self.shallow.get(&stack).copied() };
            path.extend(drawn.is_none().then_some(stack));
            drawn
        });
        self.shallow.extend(path.into_iter().zip(std::iter::repeat(drawn.unwrap_or(stack))));
        drawn.unwrap_or(stack)
    }

    /// A span for each stretch in which a frame stays, and for one of the user's, stays on its line.
    fn frames(&mut self, samples: &[Sample], stride: usize) -> Spans {
        let (code, mut spans, mut path) = (self.code, Spans::default(), Vec::new());
        let (mut open, mut reached) = (Vec::<(StackId, usize)>::new(), 0);
        let close = |spans: &mut Spans, open: &mut Vec<(StackId, usize)>, depth: usize, end| {
            open.drain(depth..).for_each(|(_, span)| spans.duration[span] = end - spans.start[span]);
        };
        for group in samples.chunks_exact(stride) {
            let time = group[0].time.hull(group[group.len() - 1].time);
            if time.start > reached {
                close(&mut spans, &mut open, 0, reached);
            }
            let longest = group.iter().max_by_key(|sample| sample.time.duration()).and_then(|sample| sample.stack);
            let is_open = |stack: &StackId| open.get(code[*stack].depth as usize).is_some_and(|it| it.0 == *stack);
            let mut callers =
                longest.map(|stack| self.drawn(stack)).into_iter().flat_map(|it| code.callers(it)).peekable();
            path.extend(std::iter::from_fn(|| callers.next_if(|stack| !is_open(stack))));
            let mut depth = callers.next().map_or(0, |shared| code[shared].depth as usize + 1);
            while let Some(stack) = path.pop() {
                match open.get_mut(depth) {
                    Some((before, _)) if code.shown(*before) == code.shown(stack) => *before = stack,
                    _ => {
                        close(&mut spans, &mut open, depth, reached);
                        open.push((stack, spans.push(span(time, self.frame(stack))) as usize));
                    }
                }
                depth += 1;
            }
            close(&mut spans, &mut open, depth, reached);
            reached = time.end;
        }
        close(&mut spans, &mut open, 0, reached);
        spans
    }
}

fn span(time: Interval, label: LabelId) -> Span {
    Span { start: time.start, duration: time.duration(), label, source: 0, mark: Mark::Sound }
}
