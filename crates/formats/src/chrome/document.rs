//! Reads the document from front to back, in whatever pieces it is fed.
//!
//! This alone defines the result. Threads scan stretches of the event list ahead of it, and it takes a stretch
//! only when it arrives, by its own reading, exactly at that stretch's first event.

use serde_json::{Map, Value};

use super::collect::Collector;
use super::event::Event;
use super::records::Records;
use crate::Cause;
use crate::json::{ByteIndex, Cursor, Repair, Repairs, Scan, Stop, Within, parse_tree};
use crate::limits::{MAX_JSON_RECORD, MAX_LEADING_NON_EVENTS};

/// The top-level members that are of use. Others can hold a whole environment, secrets included, and are not kept.
pub type Header = Map<String, Value>;

const HEADER_KEYS: [&str; 16] = [
    super::export::MEMBER,
    "cuda_driver_version",
    "cuda_runtime_version",
    "cupti_version",
    "hip_driver_version",
    "hip_runtime_version",
    "roctracer_version",
    "baseTimeNanoseconds",
    "distributedInfo",
    "deviceProperties",
    "computeProperties",
    "host_name",
    "schemaVersion",
    "ERROR",
    "WARNING",
    "INFO",
];

/// What holds the events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Shape {
    #[default]
    Object,
    Array,
    /// Nothing: one event follows another.
    Lines,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Start,
    /// Among the members of the top-level object.
    Members,
    /// After the list's `[`.
    FirstEvent,
    AfterComma,
    AfterEvent,
    /// In damage, looking for the next whole event.
    Lost,
    End,
}

/// What was beyond repair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    /// Stretches that were skipped, each of at least one record.
    pub gaps: u64,
    pub first_gap: u64,
    pub is_too_deep: bool,
    /// Whether the file ends before the document does, and whether within a record.
    pub is_cut: bool,
    pub is_cut_in_record: bool,
}

#[derive(Debug, Default)]
pub struct Document {
    pub records: Records,
    pub header: Header,
    pub damage: Damage,
    progress: Progress,
    /// Bytes that begin something whose end has not come yet.
    pending: Vec<u8>,
    /// How long `pending` must be before it is worth scanning again.
    retry_at: usize,
    index: ByteIndex,
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    state: State,
    shape: Shape,
    has_list: bool,
    /// The place of `pending` in the file.
    offset: u64,
}

impl Progress {
    /// Damage before the list is read past, but not for the whole length of a file that is something else.
    fn is_hopeless(self) -> bool {
        !self.has_list && self.state == State::Lost && (self.shape != Shape::Object || self.offset > 16 << 20)
    }
}

impl Document {
    /// Reads the next bytes of the file.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= self.retry_at { self.scan(false) } else { Ok(()) }
    }

    /// Whether all that is unread is the `{` of an event in the list.
    pub fn is_at_event(&self) -> bool {
        self.pending == b"{" && matches!(self.progress.state, State::FirstEvent | State::AfterComma)
    }

    /// Takes the records of the `len` bytes that begin with that `{` and end with an event's `}`.
    pub fn take_stretch(&mut self, records: Records, len: usize) -> Result<(), Cause> {
        self.records.append(records);
        self.pending.clear();
        self.progress.offset += len as u64;
        self.progress.state = State::AfterEvent;
        self.check_is_trace(false)
    }

    /// Reads what is left, now that nothing will follow.
    pub fn finish(&mut self) -> Result<(), Cause> {
        self.scan(true)?;
        let Progress { state, shape, .. } = self.progress;
        let is_in_list = matches!(state, State::FirstEvent | State::AfterComma | State::AfterEvent);
        self.damage.is_cut_in_record = is_in_list && !self.pending.is_empty();
        self.damage.is_cut =
            self.damage.is_cut_in_record || (shape == Shape::Object && state != State::End && state != State::Lost);
        self.check_is_trace(true)
    }

    fn check_is_trace(&self, is_last: bool) -> Result<(), Cause> {
        let (tally, Progress { shape, has_list, .. }) = (&self.records.tally, self.progress);
        let is_named_list = shape == Shape::Object && has_list;
        if tally.events > 0 || (is_named_list && tally.entries < MAX_LEADING_NON_EVENTS) {
            Ok(())
        } else if !has_list && is_last && self.damage.is_cut {
            Err(Cause::NotATrace("it is JSON that ends before any `traceEvents`"))
        } else if !has_list && (is_last || self.progress.is_hopeless()) {
            Err(Cause::NotATrace("it is JSON without a `traceEvents` list"))
        } else if has_list && self.damage.is_too_deep {
            Err(Cause::NotATrace("it is JSON that nests without end"))
        } else if is_last || tally.entries >= MAX_LEADING_NON_EVENTS || (has_list && self.damage.gaps > 0) {
            Err(Cause::NotATrace("it is a list, but of no trace events"))
        } else {
            Ok(())
        }
    }

    fn scan(&mut self, is_last: bool) -> Result<(), Cause> {
        let mut reader = Reader {
            cursor: Cursor::new(&self.pending, self.index.build(&self.pending), is_last),
            collector: Collector::new(&mut self.records),
            event: Event::default(),
            progress: &mut self.progress,
            header: &mut self.header,
            damage: &mut self.damage,
        };
        let consumed = reader.read();
        self.pending.drain(..consumed);
        self.progress.offset += consumed as u64;
        if self.pending.len() > MAX_JSON_RECORD {
            let (offset, limit) = (self.progress.offset, MAX_JSON_RECORD >> 20);
            return Err(Cause::Unusable(format!("the JSON value at byte {offset} is larger than {limit} MiB")));
        }
        // Waiting for a long value to double keeps the total work linear.
        self.retry_at =
            if self.pending.len() > 1 << 16 { (self.pending.len() * 2).min(MAX_JSON_RECORD + 1) } else { 0 };
        self.check_is_trace(false)
    }
}

/// One scan of the pending bytes.
struct Reader<'a, 'r> {
    cursor: Cursor<'a, false>,
    collector: Collector<'a, 'r>,
    event: Event<'a>,
    progress: &'r mut Progress,
    header: &'r mut Header,
    damage: &'r mut Damage,
}

impl Reader<'_, '_> {
    /// Gives how many bytes were used up.
    fn read(&mut self) -> usize {
        while let Ok(byte) = self.cursor.peek() {
            let start = self.cursor.at;
            match self.step(byte) {
                Ok(state) => self.progress.state = state,
                Err(Stop::Incomplete) => return start,
                Err(stop) => {
                    self.damage.is_too_deep |= stop == Stop::TooDeep;
                    if self.progress.state != State::Lost {
                        self.damage.gaps += 1;
                        self.damage.first_gap =
                            if self.damage.gaps == 1 { self.source(start) } else { self.damage.first_gap };
                    }
                    // Going on from where the scan gave up, not from its start, keeps the work linear.
                    self.cursor.at = self.cursor.at.max(start + 1);
                    self.progress.state = State::Lost;
                }
            }
            if self.progress.is_hopeless() {
                break;
            }
        }
        self.cursor.at.min(self.cursor.bytes().len())
    }

    fn source(&self, at: usize) -> u64 {
        self.progress.offset + at as u64
    }

    fn skip(&mut self, len: usize, next: State) -> Scan<State> {
        self.cursor.at += len;
        Ok(next)
    }

    fn repair_comma(&mut self) {
        let mut repairs = Repairs::default();
        repairs.add(Repair::Comma);
        self.collector.records().tally.add_repairs(repairs);
    }

    /// Reads one thing, which begins with `byte`, and gives the state after it.
    fn step(&mut self, byte: u8) -> Scan<State> {
        let Progress { state, shape, .. } = *self.progress;
        let after_list = if shape == Shape::Object { State::Members } else { State::End };
        match (state, byte) {
            (State::Start, _) => self.start(byte),
            (State::Members, b',') => self.skip(1, State::Members),
            (State::Members, b'}') => self.skip(1, State::End),
            (State::Members, _) => self.member(),
            (State::AfterEvent, b',') => self.skip(1, State::AfterComma),
            (State::FirstEvent | State::AfterEvent, b']') => self.skip(1, after_list),
            (State::AfterEvent, b'{') => {
                if shape != Shape::Lines {
                    self.repair_comma();
                }
                Ok(State::AfterComma)
            }
            (State::FirstEvent | State::AfterComma, b',' | b']') => {
                self.repair_comma();
                self.skip(1, if byte == b',' { state } else { after_list })
            }
            (State::FirstEvent | State::AfterComma, b'{') => {
                let source = self.source(self.cursor.at);
                let repairs = self.event.scan(&mut self.cursor)?;
                self.collector.add(&self.event, repairs, source);
                Ok(State::AfterEvent)
            }
            (State::FirstEvent | State::AfterComma, _) => {
                self.cursor.value(Within::Array)?;
                let tally = &mut self.collector.records().tally;
                (tally.entries, tally.incomplete) = (tally.entries + 1, tally.incomplete + 1);
                Ok(State::AfterEvent)
            }
            (State::Lost, _) => self.find_event(byte),
            (State::End, b'{') if !self.progress.has_list => {
                self.progress.shape = Shape::Lines;
                Err(Stop::Malformed)
            }
            (State::AfterEvent | State::End, _) => Err(Stop::Malformed),
        }
    }

    fn start(&mut self, byte: u8) -> Scan<State> {
        let (shape, len) = match byte {
            0xef if self.cursor.bytes().len() < self.cursor.at + 3 => return Err(Stop::Incomplete),
            0xef => return self.skip(3, State::Start),
            b'[' => (Shape::Array, 1),
            b'{' if self.begins_with_event()? => (Shape::Lines, 0),
            b'{' => return self.skip(1, State::Members),
            _ => return Err(Stop::Malformed),
        };
        (self.progress.shape, self.progress.has_list) = (shape, true);
        self.skip(len, State::FirstEvent)
    }

    /// Whether the top-level object is itself an event: it has `ph`, and before any member that is a list.
    fn begins_with_event(&self) -> Scan<bool> {
        let (mut cursor, mut has_phase) = (self.cursor, false);
        let scanned = cursor.object(|cursor, key| {
            has_phase = key.bytes == b"ph";
            if has_phase || cursor.peek()? == b'[' {
                Err(Stop::Malformed)
            } else {
                cursor.value(Within::Object).map(drop)
            }
        });
        if scanned == Err(Stop::Incomplete) { Err(Stop::Incomplete) } else { Ok(has_phase) }
    }

    fn member(&mut self) -> Scan<State> {
        let key = self.cursor.key()?.text();
        if key == "traceEvents" && self.cursor.peek()? == b'[' {
            self.progress.has_list = true;
            return self.skip(1, State::FirstEvent);
        }
        let start = self.cursor.at;
        let mut lenient = self.cursor.lenient(start);
        // A value such as `"C:\new"dir"` looks whole until what follows it is read.
        match self.cursor.value(Within::Object).and_then(|_| self.cursor.peek()) {
            Ok(b',' | b'}') => {}
            Ok(_) | Err(Stop::Malformed) => {
                let scanned = lenient.value(Within::Object);
                self.cursor.at = lenient.at;
                scanned?;
                self.collector.records().tally.add_repairs(lenient.repairs);
            }
            Err(stop) => return Err(stop),
        }
        if HEADER_KEYS.contains(&&*key) {
            let text = [&self.cursor.bytes()[start..self.cursor.at], b"}"].concat();
            self.header.insert(key.into_owned(), parse_tree(&text, true).unwrap_or_default());
        }
        Ok(State::Members)
    }

    /// Skips to the next object that is an event, or to the next useful member.
    fn find_event(&mut self, byte: u8) -> Scan<State> {
        let start = self.cursor.at;
        let rest = &self.cursor.bytes()[start..];
        match byte {
            b'{' if self.progress.has_list => {
                self.event.scan(&mut self.cursor)?;
                if self.event.fields.phase.is_none() {
                    return Ok(State::Lost);
                }
                self.cursor.at = start;
                Ok(State::AfterComma)
            }
            b'"' if self.progress.shape == Shape::Object => {
                let key = self.cursor.key();
                self.cursor.at = start;
                let key = key?.text();
                if key == "traceEvents" || HEADER_KEYS.contains(&&*key) {
                    Ok(State::Members)
                } else {
                    self.skip(1, State::Lost)
                }
            }
            _ => self.skip(memchr::memchr2(b'{', b'"', &rest[1..]).map_or(rest.len(), |at| at + 1), State::Lost),
        }
    }
}
