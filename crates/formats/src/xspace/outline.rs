//! The first pass: finds planes and lines, and cuts each line into blocks of whole events, which it counts.
//!
//! With the counts known, columns are allocated once at their final size, and all blocks, even those of one line,
//! are decoded in parallel straight into place.

use std::ops::Range;

use rayon::prelude::*;

use super::metadata::Metadata;
use crate::Cause;
use crate::input::Seekable;
use crate::limits::MAX_TRACK_SPANS;
use crate::wire::{self, Value, Walker};

/// Read-ahead where fields are mostly skipped rather than read.
const SPARSE: usize = 16 << 10;

/// An event with a name and a time takes more bytes than this.
const MIN_EVENT_BYTES: u64 = 4;

#[derive(Debug, Default)]
pub struct Space {
    pub planes: Vec<Plane>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub hostnames: Vec<String>,
    pub is_cut: bool,
}

#[derive(Debug, Default)]
pub struct Plane {
    pub name: String,
    pub lines: Vec<Line>,
    pub metadata: Metadata,
    pub is_cut: bool,
}

#[derive(Debug, Default)]
pub struct Line {
    pub id: i64,
    pub name: String,
    pub display_name: String,
    pub timestamp_ns: i64,
    pub blocks: Vec<Block>,
    pub is_cut: bool,
}

/// Whole fields of a line, of which `events` are events.
#[derive(Clone, Debug)]
pub struct Block {
    pub bytes: Range<u64>,
    pub events: usize,
}

impl Line {
    pub fn events(&self) -> usize {
        self.blocks.iter().map(|block| block.events).sum()
    }
}

/// Planes of more than `largest_plane` bytes are passed over.
pub fn outline(file: &Seekable, block_bytes: usize, largest_plane: u64) -> Result<Space, Cause> {
    let (mut space, mut planes) = (Space::default(), Vec::new());
    let mut walker = Walker::new(file, 0..file.len(), SPARSE);
    while let Some(field) = walker.next()? {
        match field {
            (1, Value::Payload(plane)) if (1..=largest_plane).contains(&(plane.end - plane.start)) => {
                planes.push(plane)
            }
            (number @ 2..=4, Value::Payload(text)) if !walker.is_cut && !text.is_empty() => {
                let lists = [&mut space.errors, &mut space.warnings, &mut space.hostnames];
                lists[number as usize - 2].push(wire::text(walker.bytes(text)?));
            }
            _ => {}
        }
    }
    space.planes = planes.into_par_iter().map(|bytes| plane(file, bytes, block_bytes)).collect::<Result<_, _>>()?;
    space.is_cut = walker.is_cut || space.planes.iter().any(|plane| plane.is_cut);
    Ok(space)
}

fn plane(file: &Seekable, bytes: Range<u64>, block_bytes: usize) -> Result<Plane, Cause> {
    let (mut plane, mut lines) = (Plane::default(), Vec::new());
    let mut walker = Walker::new(file, bytes, SPARSE);
    while let Some(field) = walker.next()? {
        match field {
            (3, Value::Payload(line)) if !line.is_empty() => lines.push(line),
            _ if walker.is_cut => {}
            (2, Value::Payload(name)) => plane.name = wire::text(walker.bytes(name)?),
            (4, Value::Payload(entry)) => plane.metadata.add_event(walker.bytes(entry)?),
            (5, Value::Payload(entry)) => plane.metadata.add_stat_name(walker.bytes(entry)?),
            (6, Value::Payload(stat)) => plane.metadata.plane_stats.push(walker.bytes(stat)?.into()),
            _ => {}
        }
    }
    let lines = lines.into_par_iter().with_max_len(1).map(|bytes| line(file, bytes, block_bytes));
    plane.lines = lines.collect::<Result<_, _>>()?;
    plane.is_cut = walker.is_cut || plane.lines.iter().any(|line| line.is_cut);
    Ok(plane)
}

fn line(file: &Seekable, bytes: Range<u64>, block_bytes: usize) -> Result<Line, Cause> {
    let mut line = Line::default();
    let mut walker = Walker::new(file, bytes.clone(), block_bytes);
    loop {
        let start = walker.at;
        let (len, events) = whole_events(walker.ahead()?);
        if events > 0 {
            walker.at += len as u64;
            line.blocks.push(Block { bytes: start..walker.at, events });
            continue;
        }
        match walker.next()? {
            None => break,
            Some(_) if walker.is_cut => {}
            Some((1, Value::Number(id))) => line.id = id as i64,
            Some((2, Value::Payload(name))) => line.name = wire::text(walker.bytes(name)?),
            Some((3, Value::Number(timestamp))) => line.timestamp_ns = timestamp as i64,
            Some((4, Value::Payload(_))) => line.blocks.push(Block { bytes: start..walker.at, events: 1 }),
            Some((11, Value::Payload(name))) => line.display_name = wire::text(walker.bytes(name)?),
            Some(_) => {}
        }
    }
    line.is_cut = walker.is_cut;
    let events = line.events() as u64;
    if events > MAX_TRACK_SPANS || events > (1 << 20) + (bytes.end - bytes.start) / MIN_EVENT_BYTES {
        return Err(Cause::Unusable(format!("line {} claims {events} events, more than it can hold", line.id)));
    }
    Ok(line)
}

/// The length and number of the whole events at the start of `bytes`.
fn whole_events(bytes: &[u8]) -> (usize, usize) {
    const EVENT: u8 = 4 << 3 | 2;
    let (mut at, mut events) = (0, 0);
    loop {
        let next = match bytes[at..] {
            [EVENT, len @ ..0x80, ..] => at + 2 + usize::from(len),
            [EVENT, ..] => {
                let mut rest = &bytes[at..];
                wire::field(&mut rest).map_or(usize::MAX, |_| bytes.len() - rest.len())
            }
            _ => usize::MAX,
        };
        if next > bytes.len() {
            return (at, events);
        }
        (at, events) = (next, events + 1);
    }
}
