//! NVTXT, the text that Nsight Systems' `ImportNvtxt` makes a report of. One bad line fails a whole import.

mod run;
mod streams;

use std::io::{self, Write};

use steplens_activity::Payload;

pub use self::run::of_run;
pub use self::streams::of_streams;
use super::ids::{Ids, Row};
use super::{drain, push_number};

/// A larger id of a process or a thread is an error.
const MOST_ID: u32 = (1 << 24) - 1;

/// The lines that spark-rapids' converter begins with, around the one that names its GPU.
const OPENING: [&str; 2] = [
    "@NameProcess,ProcessId,Name\n",
    "@NameOsThread,ProcessId,ThreadId,Name\n\
     @RangePush,Time,ProcessId,ThreadId,CategoryId,Color,Message\n\
     @RangePop,Time,ProcessId,ThreadId\n\
     TimeBase=Relative\n\
     Payload=0\n",
];

#[derive(Clone, Copy, Debug)]
enum Color {
    Named(&'static str),
    Argb(u32),
}

impl Color {
    const CALL: Self = Self::Named("PaleGreen");
    const KERNEL: Self = Self::Named("Blue");
    const COPY: Self = Self::Named("Gold");
    const FILL: Self = Self::Named("Olive");
    const OVERHEAD: Self = Self::Named("OrangeRed");
    const RANGE: Self = Self::Argb(0x44_4444);
}

/// A range, or without an end a mark.
struct Event<'a> {
    row: Row,
    start: u64,
    end: Option<u64>,
    category: u32,
    color: Color,
    payload: Option<Payload>,
    /// From [`quoted`].
    message: &'a [u8],
}

/// A string has no escapes, and can hold no line break or quote, nor end in a backslash.
fn quoted(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() + 3);
    bytes.push(b'"');
    bytes.extend(text.bytes().map(|byte| match byte {
        b'"' => b'\'',
        b'\t' => byte,
        ..b' ' => b' ',
        _ => byte,
    }));
    bytes.extend(text.ends_with('\\').then_some(b' '));
    bytes.push(b'"');
    bytes
}

struct Writer<'a> {
    text: Vec<u8>,
    out: &'a mut dyn Write,
    ids: Ids,
    /// Commands beyond the opening are declared when they are first used, so that a file without them is upstream's.
    declared: Vec<&'static str>,
}

impl<'a> Writer<'a> {
    /// `first_process` is the name of process 0, if that is known beforehand.
    fn new(out: &'a mut dyn Write, first_process: Option<&str>) -> Self {
        let mut writer = Self { text: OPENING[0].into(), out, ids: Ids::up_to(MOST_ID), declared: Vec::new() };
        first_process.into_iter().for_each(|name| writer.name_process(0, name));
        writer.text.extend(OPENING[1].bytes());
        writer
    }

    fn name_process(&mut self, pid: u32, name: &str) {
        self.name("NameProcess", &[pid], name);
    }

    fn name_thread(&mut self, row: Row, name: &str) {
        self.name("NameOsThread", &[row.pid, row.tid], name);
    }

    fn name_category(&mut self, id: u32, name: &str) {
        self.declare("@NameCategory,CategoryId,Name\n");
        self.name("NameCategory", &[id], name);
    }

    fn name(&mut self, command: &str, ids: &[u32], name: &str) {
        self.text.extend(command.bytes());
        ids.iter().for_each(|&id| self.number(id));
        self.text.push(b',');
        self.text.extend(quoted(name));
        self.text.push(b'\n');
    }

    fn declare(&mut self, line: &'static str) {
        if !self.declared.contains(&line) {
            self.declared.push(line);
            self.text.extend(line.bytes());
        }
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) {
        self.text.push(b',');
        push_number(&mut self.text, number);
    }

    #[inline]
    fn command(&mut self, name: &str, time: u64, row: Row) {
        self.text.extend_from_slice(name.as_bytes());
        // A number that does not fit 63 bits does not parse.
        self.number(time.min(i64::MAX as u64));
        self.number(row.pid);
        self.number(row.tid);
    }

    fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        let payload = match event.payload {
            Some(Payload::Unsigned(number)) => i64::try_from(number).ok(),
            Some(Payload::Signed(number)) => Some(number),
            Some(Payload::Float(_)) | None => None,
        };
        self.text.extend(payload.iter().flat_map(|payload| format!("Payload={payload}\n").into_bytes()));
        if event.end.is_none() {
            self.declare("@Marker,Time,ProcessId,ThreadId,CategoryId,Color,Message\n");
        }
        self.command(if event.end.is_some() { "RangePush" } else { "Marker" }, event.start, event.row);
        self.number(event.category);
        self.text.push(b',');
        match event.color {
            Color::Named(name) => self.text.extend_from_slice(name.as_bytes()),
            Color::Argb(argb) => push_number(&mut self.text, argb),
        }
        self.text.push(b',');
        self.text.extend_from_slice(event.message);
        self.text.push(b'\n');
        if let Some(end) = event.end {
            self.command("RangePop", end.max(event.start), event.row);
            self.text.push(b'\n');
        }
        if payload.is_some() {
            self.text.extend_from_slice(b"Payload=0\n");
        }
        drain(&mut self.text, self.out)
    }

    fn finish(self) -> io::Result<()> {
        self.out.write_all(&self.text)
    }
}
