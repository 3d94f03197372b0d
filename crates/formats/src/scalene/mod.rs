//! Scalene's JSON: sums for each line, with the source, some stacks and some points of memory.

mod fields;
mod files;
mod measures;
mod recognise;
mod stacks;
mod timeline;

use std::sync::Arc;

use serde_json::Value;
use steplens_model::code::file_name;
use steplens_model::profile::{Footprint, Measures, Process, Profile, Recorder, Totals};
use steplens_model::{Diagnostics, Interval, PS_PER_US, Ps, Trace, WidePs};

use self::fields::{amount, bytes, list, memory_points, time};
use self::files::Files;
use self::measures::Scale;
pub use self::recognise::recognises;
use crate::Cause;
use crate::input::{Seekable, Stream};
use crate::json::{Stop, parse_tree};
use crate::limits::{MAX_BLANK_LINES, MAX_JSON_RECORD, MAX_JSON_VALUES};
use crate::read::Decoded;
use crate::recording::draw;
use crate::text::without_mark;

const TOO_LARGE: Cause = Cause::NotATrace("it begins like a Scalene profile, but is larger than 256 MiB");

pub fn read_seekable(file: &Seekable) -> Result<Decoded, Cause> {
    if file.len() > MAX_JSON_RECORD as u64 { Err(TOO_LARGE) } else { read(&file.read_all()?) }
}

pub fn read_stream(stream: &mut Stream) -> Result<Decoded, Cause> {
    let mut text = Vec::new();
    stream.read(MAX_JSON_RECORD + 1, &mut text)?;
    if text.len() > MAX_JSON_RECORD { Err(TOO_LARGE) } else { read(&text) }
}

fn read(text: &[u8]) -> Result<Decoded, Cause> {
    let document = parse(text)?;
    let listed = document["files"].as_object().into_iter().flatten().filter(|(_, file)| file["lines"].is_array());
    let (scale, mut files) = (Scale::of(&document), Files::default());
    listed.clone().for_each(|(path, file)| files.add(path, file, &scale));
    if listed.count() == 0 && (scale.seconds.is_none() || !document["files"].is_object()) {
        return Err(Cause::NotATrace("it is JSON without events, and without the files of a Scalene profile"));
    }

    let duration = scale.seconds.map(time);
    let end = duration.unwrap_or(0);
    files.totals.stacks = stacks::totals(&mut files, &document, scale.seconds);
    files.totals.unplaced = unplaced(&document);
    files.totals.lines.iter_mut().flat_map(|line| &mut line.memory).for_each(|(time, _)| *time = end.min(*time));
    let (threads, diagnostics) =
        (timeline::threads(&document, &mut files, end), diagnostics(&document, &files, &scale));

    let name = file_name(document["program"].as_str().unwrap_or("python")).to_owned();
    let footprints = if scale.has_memory { footprints(&document, &files.totals, end) } else { Vec::new() };
    let process = Process { name, has_memory: scale.has_memory, threads, footprints, ..Process::default() };
    let command = list(&document["args"]).iter().filter_map(Value::as_str).map(str::to_owned).collect();
    let profile = Profile {
        code: Arc::new(files.code),
        recorder: Arc::new(Recorder { name: "Scalene".to_owned(), command, duration, ..Recorder::default() }),
        processes: vec![process],
        totals: Some(files.totals),
    };
    let started_us = amount(&document["start_time_absolute"]).map_or(0, |seconds| (seconds * 1e6) as u64);
    let mut trace = Trace {
        origin: WidePs::from(started_us) * WidePs::from(PS_PER_US),
        extent: Some(Interval { start: 0, end }),
        profile: Some(Arc::new(profile)),
        ..Trace::default()
    };
    draw(&mut trace);
    // Their states are made up, so no analysis may see them.
    trace.profile.iter_mut().for_each(|profile| Arc::make_mut(profile).processes[0].threads.clear());
    Ok(Decoded { traces: vec![trace], records: files.entries, diagnostics, ..Decoded::default() })
}

fn parse(text: &[u8]) -> Result<Value, Cause> {
    parse_tree(without_mark(text), true).map_err(|stop| {
        let fault = match stop {
            Stop::Incomplete => "is cut short",
            Stop::Malformed => "is not valid JSON",
            Stop::TooDeep => "nests too deeply",
            Stop::TooMany => &format!("has more than {MAX_JSON_VALUES} values"),
        };
        Cause::Unusable(format!("it begins like a Scalene profile, but {fault}"))
    })
}

/// What threads without a Python frame allocated.
fn unplaced(document: &Value) -> Measures {
    let alloc_bytes = amount(&document["native_allocations_mb"]).map(bytes).filter(|&bytes| bytes > 0).map(i128::from);
    Measures { alloc_bytes, python_alloc_bytes: alloc_bytes.map(|_| 0), ..Measures::default() }
}

/// Each line's points are of the whole process too. All are drawn by chance, so they may miss the peak, whose time is
/// not given: it goes to the highest of them.
fn footprints(document: &Value, totals: &Totals, end: Ps) -> Vec<Footprint> {
    let mut points = memory_points(&document["samples"]);
    points.extend(totals.lines.iter().flat_map(|line| &line.memory));
    points.sort_by_key(|&(time, _)| time);
    let peak = amount(&document["max_footprint_mb"]).map_or(0, bytes);
    match points.iter_mut().max_by_key(|(_, bytes)| *bytes) {
        Some((_, highest)) => *highest = peak.max(*highest),
        None => points.extend(Some((end, peak)).filter(|_| peak > 0)),
    }
    let footprint =
        |(time, bytes): (Ps, u64)| Footprint { time: time.min(end), resident_bytes: None, live_bytes: Some(bytes) };
    points.into_iter().map(footprint).collect()
}

fn diagnostics(document: &Value, files: &Files, scale: &Scale) -> Diagnostics {
    let (mut warnings, mut notes) = (Vec::new(), Vec::new());
    match scale.seconds {
        Some(_) => notes.push(
            "Scalene's times are rough shares of the elapsed time, and its system time mixes kernel work with waiting"
                .to_owned(),
        ),
        None => warnings.push("the profile has no `elapsed_time_sec`, so its times and copies are unknown".to_owned()),
    }
    if scale.has_memory {
        let note = "Scalene counts only allocations that move the footprint; a line's peak is that of one execution, \
                    and its memory over time is the whole process's";
        notes.push(note.to_owned());
    }
    if scale.has_gpu && document["gpu_device"] == "Neuron" {
        notes.push("the GPU figures are those of the machine's NeuronCores, read once a second".to_owned());
    }
    match files.blank_lines {
        0 => {}
        1..=MAX_BLANK_LINES => notes.push("the profile holds only some lines, and the others are blank".to_owned()),
        _ => notes.push("the profile lacks too many lines for all of its source to be shown".to_owned()),
    }
    if files.dropped > 0 {
        warnings.push(format!("lines without a number of their own are left out: {}", files.dropped));
    }
    Diagnostics { dropped: files.dropped, warnings, notes, ..Diagnostics::default() }
}
