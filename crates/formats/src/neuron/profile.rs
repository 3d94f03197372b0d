//! The `system_profile.json` of `neuron-explorer view --output-format json`.
//!
//! Any id may be a number or text. An `instance_id` names a cloud account's machine, so it only tells processes apart.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexSet;
use steplens_model::neuron::{Call, Core, Execution, Usage};
use steplens_model::words::counted;
use steplens_model::{Diagnostics, Interval, PS_PER_NS, Ps, TIME_LIMIT, Trace, WidePs, clamp_time};
use steplens_neuron::trace::kind_of;
use steplens_recording::NeuronEventKind;

use super::join::{Handover, Unjoined, is_execute, join};
use super::members::{Read, walk};
use crate::input::{Seekable, Stream};
use crate::json::{Cursor, Scan, Token, Within};
use crate::limits::MAX_CODE_TEXT;
use crate::read::Decoded;
use crate::{Cause, finish};

/// As the files have it, and as the documentation has it.
pub const EVENT_LISTS: [&str; 2] = ["trace_event", "trace_events"];

#[derive(Default)]
struct Event {
    name: Option<Arc<str>>,
    subject: Option<Arc<str>>,
    start_ns: Option<u64>,
    duration_ns: Option<u64>,
    instance: Option<Arc<str>>,
    pid: Option<u32>,
    thread: Option<u64>,
    execution: Option<u64>,
    core: Core,
    bytes: Option<u64>,
}

#[derive(Default)]
struct Texts(HashSet<Arc<str>>);

pub fn read_seekable(file: &Seekable) -> Result<Decoded, Cause> {
    let mut at = 0;
    read(&mut |length, block| {
        file.read(at..at + length as u64, block)?;
        at += block.len() as u64;
        file.advance(block.len());
        Ok(())
    })
}

pub fn read_stream(stream: &mut Stream) -> Result<Decoded, Cause> {
    read(&mut |length, block| stream.read(length, block))
}

fn read(input: &mut Read<'_>) -> Result<Decoded, Cause> {
    let (mut events, mut texts) = (Vec::new(), Texts::default());
    let walked = walk(input, &EVENT_LISTS, |cursor| {
        let mut event = Event::default();
        event.scan(cursor, &mut texts, true).map(|()| events.push(event))
    })?;
    if !walked.has_list {
        return Err(Cause::NotATrace("it is JSON without events"));
    }
    let records = events.len() as u64;
    let mut starts: Vec<u64> = events.iter().filter_map(|event| event.start_ns).filter(|&start| start > 0).collect();
    let middle = starts.len() / 2;
    let origin_ns = if starts.is_empty() { 0 } else { *starts.select_nth_unstable(middle).1 };
    let (usages, invalid, unjoined) = by_process(events, origin_ns);

    let faults = [
        (walked.is_cut, "the file is cut short; its whole events are kept".to_owned()),
        (walked.damaged > 0, format!("skipped invalid JSON in {}", counted(walked.damaged, "place"))),
        (invalid > 0, format!("dropped {} without a name or a possible time", counted(invalid, "event"))),
    ];
    let warnings: Vec<_> = faults.into_iter().filter_map(|(is_there, warning)| is_there.then_some(warning)).collect();
    if invalid == records && !warnings.is_empty() {
        return Err(Cause::Unusable(warnings.join("; ")));
    }
    let (repaired, dropped) = (walked.is_cut.into(), walked.damaged + invalid);
    let mut diagnostics = Diagnostics { repaired, dropped, warnings, ..Diagnostics::default() };
    unjoined.report(&mut diagnostics);

    let origin = WidePs::from(origin_ns) * WidePs::from(PS_PER_NS);
    let mut trace = Trace { origin, ..Trace::default() };
    super::draw(&mut trace, usages);
    let launches = finish::settle(&mut trace, clamp_time(-origin), &mut diagnostics);
    finish::steps::find_unmarked(&mut trace, &launches);
    Ok(Decoded { traces: vec![trace], records, diagnostics, ..Decoded::default() })
}

impl Texts {
    fn of(&mut self, token: Token<'_>) -> Option<Arc<str>> {
        let text = token.text();
        let text = Some(&text[..text.floor_char_boundary(MAX_CODE_TEXT)]).filter(|text| !text.is_empty())?;
        Some(self.0.get(text).cloned().unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            self.0.insert(Arc::clone(&text));
            text
        }))
    }
}

impl Event {
    fn scan(&mut self, cursor: &mut Cursor<'_, false>, texts: &mut Texts, is_outer: bool) -> Scan<()> {
        fn number<T: TryFrom<i128>>(token: Token<'_>) -> Option<T> {
            token.integer()?.try_into().ok()
        }
        cursor.object(|cursor, key| {
            if is_outer && key.bytes == b"args" && cursor.peek()? == b'{' {
                return self.scan(cursor, texts, false);
            }
            let value = cursor.value(Within::Object)?;
            match key.bytes {
                _ if !value.is_present() => {}
                b"exec_id" => self.execution = number(value),
                b"device_core_idx" => self.core.physical = number(value),
                b"lnc_idx" => self.core.logical = number(value),
                b"model_name" | b"tensor_name" => self.subject = texts.of(value).filter(|it| &**it != "_unknown_"),
                b"size" => self.bytes = number(value),
                _ if !is_outer => {}
                b"name" => self.name = texts.of(value),
                b"timestamp" => self.start_ns = number(value),
                // A negative one must not pass for none, which is an instant.
                b"duration" => self.duration_ns = number(value).or(Some(u64::MAX)),
                b"instance_id" => self.instance = texts.of(value),
                b"process_id" => self.pid = number(value),
                b"thread_id" => self.thread = number(value),
                _ => {}
            }
            Ok(())
        })
    }

    fn time(&self, origin_ns: u64) -> Option<Interval> {
        let within = |ns: i128| Ps::try_from(ns * WidePs::from(PS_PER_NS)).ok().filter(|it| it.abs() <= TIME_LIMIT / 2);
        let start = within(i128::from(self.start_ns?) - i128::from(origin_ns))?;
        Some(Interval { start, end: start + within(self.duration_ns.unwrap_or(0).into())? })
    }
}

/// Also gives the number of events that are of no use.
fn by_process(events: Vec<Event>, origin_ns: u64) -> (Vec<Usage>, u64, Unjoined) {
    let (mut processes, mut instances) = (BTreeMap::<_, (Usage, Vec<Handover>)>::new(), IndexSet::new());
    let mut invalid = 0;
    for event in events {
        let (Some(time), Some(name)) = (event.time(origin_ns), event.name) else {
            invalid += 1;
            continue;
        };
        let Event { subject, thread, core, execution: id, bytes, .. } = event;
        // An event that does not tell its machine is taken to be of the first.
        let instance = event.instance.map_or(0, |instance| instances.insert_full(instance).0);
        let (usage, handovers) = processes.entry((instance, event.pid)).or_default();
        let execution = |name| Execution { name, time, core, id, call: None };
        match kind_of(&name) {
            Some(NeuronEventKind::Execution) => usage.executions.push(execution(subject.unwrap_or(name))),
            Some(NeuronEventKind::Collective) => usage.collectives.push(execution(name)),
            kind => {
                let id = id.filter(|_| kind.is_some() || is_execute(&name));
                handovers.extend(id.map(|id| Handover { id, time: time.start, thread, logical_core: core.logical }));
                usage.others.push(Call { name, time, thread, stack: None, subject, bytes, failure: None });
            }
        }
    }
    let mut unjoined = Unjoined::default();
    let finish = |((_, pid), (mut usage, handovers)): (_, (Usage, Vec<Handover>))| {
        usage.calls = take_outermost(&mut usage.others);
        // A filter may have left the hardware's events out.
        usage.watched_until = (!usage.executions.is_empty()).then_some(Ps::MAX);
        join(&mut usage, handovers, &mut unjoined);
        Usage { pid, ..usage }
    };
    (processes.into_iter().map(finish).collect(), invalid, unjoined)
}

/// The calls of the runtime that lie within no other on their thread.
fn take_outermost(spans: &mut Vec<Call>) -> Vec<Call> {
    spans.sort_by_key(|span| (span.thread, span.time.start, -span.time.end));
    let mut last: Option<(Option<u64>, Ps)> = None;
    let is_outermost = |span: &mut Call| {
        let is_inside = last.is_some_and(|(thread, end)| thread == span.thread && span.time.end <= end);
        let is_call = !is_inside && (span.name.starts_with("nrt_") || span.name.starts_with("nrta_"));
        last = if is_call { Some((span.thread, span.time.end)) } else { last };
        is_call
    };
    spans.extract_if(.., is_outermost).collect()
}
