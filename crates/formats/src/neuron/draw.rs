//! Draws the use of Neuron: calls on their threads, transfers beside them, executions on their cores, and counters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::neuron::{Call, Core, Execution, Reading, Usage};
use steplens_model::profile::{Code, StackId};
use steplens_model::{
    Counter, Cutoff, Device, DeviceKind, Interval, Kind, Label, LabelId, Layout, Link, LinkSide, LinkSpace, Mark,
    Process, Span, Spans, ThreadId, Trace, Track,
};

use super::arguments::{List, beside, source};
use super::join::{HIGHEST_TID, is_execute};
use crate::finish::survey;

/// Adds `usages` to a trace, with their tracks and counters.
pub fn draw(trace: &mut Trace, usages: Vec<Usage>) {
    if usages.is_empty() {
        return;
    }
    let code = trace.profile.as_ref().map(|profile| Arc::clone(&profile.code));
    let are_several = usages.iter().filter(|usage| !usage.executions.is_empty()).count() > 1;
    let after = trace.processes.iter().map(|process| process.sort_index).max().unwrap_or(0);
    for (usage, number) in usages.iter().zip(trace.neuron.len()..) {
        let (code, labels) = (code.as_deref(), HashMap::default());
        let mut painter = Painter { trace: &mut *trace, code, usage, number, after, labels };
        let pid = usage.pid.map(|pid| format!(" (pid {pid})")).unwrap_or_default();
        let process = painter.process(format!("Neuron runtime{pid}"));
        painter.threads(process);
        painter.cores(if are_several { &pid } else { "" });
        trace.counters.extend(counters(&usage.readings, process));
        usage.extent().into_iter().for_each(|extent| extent.add_to(&mut trace.extent));
    }
    Arc::make_mut(&mut trace.neuron).extend(usages);
    trace.arguments = Some(beside(Arc::clone(&trace.neuron), trace.arguments.take()));
}

struct Painter<'a> {
    trace: &'a mut Trace,
    code: Option<&'a Code>,
    usage: &'a Usage,
    /// Its position among the usages.
    number: usize,
    /// The last place among the processes that the trace had.
    after: i64,
    labels: HashMap<(&'a str, Kind, Option<StackId>), LabelId>,
}

impl<'a> Painter<'a> {
    fn process(&mut self, name: String) -> usize {
        let position = self.trace.processes.len();
        let sort_index = self.after.saturating_add(position as i64);
        self.trace.processes.push(Process { name, sort_index, properties: Vec::new() });
        position
    }

    fn label(&mut self, name: &'a str, kind: Kind, stack: Option<StackId>) -> LabelId {
        let statement = self.code.zip(stack).and_then(|(code, stack)| code[stack].user);
        *self.labels.entry((name, kind, statement)).or_insert_with(|| {
            let catalog = Arc::make_mut(&mut self.trace.catalog);
            let frame = self.code.zip(statement).map(|(code, statement)| code.frame(statement));
            let stack = frame.map(|it| catalog.text(&format!("{}({}): {}", it.file, it.line, it.function)));
            let (name, category) = (catalog.text(name), Some(catalog.text("neuron")));
            catalog.label(Label { category, stack, ..Label::new(name, kind) })
        })
    }

    /// `link` has the position of the call that a launch is or began with.
    fn push(&self, spans: &mut Spans, label: LabelId, time: Interval, source: u64, link: Option<(LinkSide, usize)>) {
        let span = spans.push(Span { start: time.start, duration: time.duration(), label, source, mark: Mark::Sound });
        let id = |call| self::source(self.number, List::Calls, call);
        spans.links.extend(link.map(|(side, call)| Link { span, side, space: LinkSpace::LAUNCH, id: id(call) }));
    }

    fn add(&mut self, mut track: Track) {
        track.spans.sort();
        survey(&mut track, &self.trace.catalog);
        self.trace.tracks.extend(track.extent.map(|_| track));
    }

    fn threads(&mut self, process: usize) {
        let (mut threads, mut transfers) = (BTreeMap::<Option<u64>, Spans>::new(), Spans::default());
        let is_watched = |call: &Call| Some(call.time.end) <= self.usage.watched_until;
        let launches: Vec<bool> =
            self.usage.calls.iter().map(|it| is_execute(&it.name) && it.failure.is_none() && is_watched(it)).collect();
        for (position, (call, is_launch)) in self.usage.calls.iter().zip(launches).enumerate() {
            let label = self.label(&call.name, if is_launch { Kind::Launch } else { Kind::Runtime }, call.stack);
            let source = source(self.number, List::Calls, position);
            let link = is_launch.then_some((LinkSide::Cause, position));
            self.push(threads.entry(call.thread).or_default(), label, call.time, source, link);
            if let Some(direction) = direction(call) {
                let label = self.label(direction, Kind::Copy, call.stack);
                self.push(&mut transfers, label, call.time, source, None);
            }
        }
        for (position, span) in self.usage.others.iter().enumerate() {
            let is_runtimes = ["nrt", "kbl_"].iter().any(|start| span.name.starts_with(start));
            let label = self.label(&span.name, if is_runtimes { Kind::Runtime } else { Kind::Other }, None);
            let source = source(self.number, List::Others, position);
            self.push(threads.entry(span.thread).or_default(), label, span.time, source, None);
        }
        for (id, spans) in threads {
            let tid = id.filter(|&id| id <= HIGHEST_TID).map(|id| id as u32);
            let (pid, is_main) = (self.usage.pid, tid.is_some() && tid == self.usage.pid);
            let name =
                id.map_or(
                    "thread".to_owned(),
                    |id| if is_main { "main thread".to_owned() } else { format!("thread {id}") },
                );
            let (thread, sort_index) = (tid.map(|tid| ThreadId { pid, tid }), i64::from(!is_main));
            self.add(Track { thread, sort_index, spans, ..Track::new(name, process, Layout::Nested) });
        }
        // A transfer is timed on the host, with any wait for the model before it. So it does not count as a core's work.
        self.add(Track {
            sort_index: 2,
            spans: transfers,
            ..Track::new("transfers".to_owned(), process, Layout::Async)
        });
    }

    fn cores(&mut self, suffix: &str) {
        let (usage, mut cores) = (self.usage, BTreeMap::<Core, [Spans; 2]>::new());
        for (row, (list, work)) in
            [(List::Executions, &usage.executions), (List::Collectives, &usage.collectives)].into_iter().enumerate()
        {
            for (position, Execution { name, time, core, call, .. }) in work.iter().enumerate() {
                let (label, link) = (self.label(name, Kind::Kernel, None), call.map(|call| (LinkSide::Effect, call)));
                self.push(
                    &mut cores.entry(*core).or_default()[row],
                    label,
                    *time,
                    source(self.number, list, position),
                    link,
                );
            }
        }
        let are_distinct = cores.keys().map(|core| core.physical).collect::<BTreeSet<_>>().len() == cores.len();
        for (core, rows) in cores {
            let number = match (core.logical, core.physical) {
                (Some(logical), Some(physical)) if !are_distinct => format!(" {logical}.{physical}"),
                (_, Some(number)) | (Some(number), _) => format!(" {number}"),
                (None, None) => String::new(),
            };
            let (name, device) = (format!("NeuronCore{number}{suffix}"), Some(self.trace.devices.len()));
            let process = self.process(name.clone());
            let model = usage.device_type.clone();
            self.trace.devices.push(Device { kind: DeviceKind::NeuronCore, name, model, cutoff: cutoff(usage) });
            for ((spans, name), sort_index) in rows.into_iter().zip(["executions", "collectives"]).zip(0..) {
                self.add(Track { device, sort_index, spans, ..Track::new(name.to_owned(), process, Layout::Stream) });
            }
        }
    }
}

fn cutoff(usage: &Usage) -> Option<Cutoff> {
    let until = usage.watched_until.filter(|&until| usage.calls.last().is_some_and(|call| call.time.end > until))?;
    Some(Cutoff { last_work: until, first_lost_launch: until })
}

fn direction(call: &Call) -> Option<&'static str> {
    match call.name.split_once("_tensor_").filter(|_| call.failure.is_none())?.1 {
        "read" | "read_batch" => Some("device to host"),
        "write" | "write_batch" => Some("host to device"),
        "copy" => Some("tensor to tensor"),
        _ => None,
    }
}

fn counters(readings: &[Reading], process: usize) -> impl Iterator<Item = Counter> {
    let mut series: BTreeMap<(Option<u32>, &str), Vec<_>> = BTreeMap::new();
    for reading in readings {
        let whole = [
            ("device bytes", reading.device_bytes),
            ("host bytes", reading.host_bytes),
            ("executions", reading.completed),
            ("failed executions", reading.failed),
        ];
        let whole = whole.into_iter().filter_map(|(name, count)| Some(((None, name), count? as f64)));
        let busy = reading
            .utilization
            .iter()
            .map(|&(core, share)| ((Some(core), "utilization %"), (share * 1e6).round() / 1e4));
        let used = reading.core_bytes.iter().map(|&(core, bytes)| ((Some(core), "bytes"), bytes as f64));
        whole
            .chain(busy)
            .chain(used)
            .for_each(|(key, value)| series.entry(key).or_default().push((reading.time, value)));
    }
    series.into_iter().map(move |((core, what), samples)| {
        let name = core.map_or_else(|| format!("Neuron {what}"), |core| format!("NeuronCore {core} {what}"));
        Counter { name, process, samples }
    })
}
