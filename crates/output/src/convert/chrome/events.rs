//! Spells out events, one to a line.

use steplens_analysis::{Value, demangle};
use steplens_formats::export;
use steplens_model::{Argument, FlowPhase, Kind, Layout, LinkSide, Mark, Ps, WidePs};

use crate::convert::ids::Row;
use crate::convert::{is_point, push_number};

/// Kineto's category for the arrow from a launch to its work.
const LAUNCH_FLOW: &str = "ac2g";

/// A run of events, each after a comma.
#[derive(Default)]
pub struct Events {
    pub text: Vec<u8>,
}

/// Something on a track.
pub struct Span<'a> {
    pub row: Row,
    pub layout: Layout,
    /// From [`title`].
    pub title: &'a [u8],
    pub kind: Kind,
    pub start: WidePs,
    pub duration: Ps,
    pub mark: Mark,
    /// Unique in the file.
    pub serial: u64,
    /// Members of an object, each after a comma, in two parts.
    pub arguments: [&'a [u8]; 2],
}

#[inline]
fn push_string(text: &mut Vec<u8>, string: &str) {
    // Without an early exit, this is done many bytes at a time.
    if string.bytes().fold(true, |all, byte| all & (byte >= b' ') & (byte != b'"') & (byte != b'\\')) {
        text.push(b'"');
        text.extend_from_slice(string.as_bytes());
        text.push(b'"');
    } else {
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(text, string);
    }
}

/// Adds `,"name":value` to the members of an object. An integer that a double cannot hold goes as text.
#[inline]
pub fn push_argument(text: &mut Vec<u8>, name: &str, value: Argument<'_>) {
    text.push(b',');
    push_string(text, name);
    text.push(b':');
    match value {
        Argument::Null => text.extend_from_slice(b"null"),
        Argument::Flag(flag) => text.extend_from_slice(if flag { b"true" } else { b"false" }),
        Argument::Integer(integer) if integer.unsigned_abs() <= 1 << 53 => push_number(text, integer as i64),
        Argument::Integer(integer) => push_string(text, itoa::Buffer::new().format(integer)),
        Argument::Real(real) => drop(serde_json::to_writer(text, &real)),
        Argument::Text(string) => push_string(text, string),
        Argument::Json(json) => text.extend_from_slice(json),
    }
}

/// The members that all events of one name and category share.
pub fn title(name: &str, category: Option<&str>) -> Vec<u8> {
    let mut text = Vec::with_capacity(name.len() + 40);
    for (key, value) in [("name", Some(&*demangle(name))), ("cat", category)] {
        if let Some(value) = value {
            push_argument(&mut text, key, Argument::Text(value));
        }
    }
    text
}

/// Whether the call is one that causes work on a device. The others have a correlation id too, but get no arrow.
pub fn causes_work(kind: Kind, name: &str) -> bool {
    kind != Kind::Runtime || name.contains("Memcpy") || name.contains("Memset")
}

/// An id that is unique among the traces of a file, if it is within the one at `position`.
pub fn scoped(id: u64, position: u64) -> u64 {
    id ^ position << 40
}

impl Events {
    #[inline]
    fn begin(&mut self, phase: u8, row: Row, time: Option<WidePs>) {
        self.text.extend_from_slice(b",\n{\"ph\":\"");
        self.text.push(phase);
        self.number("\",\"pid\":", row.pid);
        self.number(",\"tid\":", row.tid);
        if let Some(time) = time {
            self.time(",\"ts\":", time);
        }
    }

    #[inline]
    fn add(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn number(&mut self, before: &str, number: impl itoa::Integer) {
        self.add(before);
        push_number(&mut self.text, number);
    }

    #[inline]
    fn time(&mut self, before: &str, time: WidePs) {
        self.add(before);
        crate::push_plain(&Value::Time(time), &mut self.text);
    }

    /// An id that a double cannot hold goes as text.
    fn id(&mut self, id: u64) {
        if id < 1 << 53 { self.number(",\"id\":", id) } else { self.add(&format!(",\"id\":\"{id:#x}\"")) }
    }

    /// Names a process or a thread, as `subject` says, and gives its place among the others.
    pub fn name(&mut self, subject: &str, row: Row, name: &str, sort_index: i64) {
        self.begin(b'M', row, None);
        self.add(&format!(r#","name":"{subject}_name","args":{{"name":"#));
        push_string(&mut self.text, name);
        self.add("}}");
        self.begin(b'M', row, None);
        self.add(&format!(r#","name":"{subject}_sort_index","args":{{"sort_index":{sort_index}}}}}"#));
    }

    pub fn span(&mut self, span: &Span<'_>) {
        let is_async = span.layout == Layout::Async && matches!(span.mark, Mark::Sound | Mark::LeftOpen);
        let phase = match is_point(span.kind, span.duration) {
            true => b'i',
            false if is_async => b'b',
            false => b'X',
        };
        self.begin(phase, span.row, Some(span.start));
        match phase {
            b'i' => self.add(",\"s\":\"t\""),
            b'b' => self.id(span.serial),
            _ => self.time(",\"dur\":", span.duration.into()),
        }
        self.text.extend_from_slice(span.title);
        self.add(",\"args\":");
        let first = self.text.len();
        span.arguments.iter().for_each(|members| self.text.extend_from_slice(members));
        if let Some(mark) = span.mark.name() {
            push_argument(&mut self.text, export::SUSPECT, Argument::Text(mark));
        }
        match self.text.get_mut(first) {
            Some(comma) => *comma = b'{',
            None => self.text.push(b'{'),
        }
        self.add("}}");
        if phase == b'b' && span.mark == Mark::Sound {
            self.begin(b'e', span.row, Some(span.start + WidePs::from(span.duration)));
            self.id(span.serial);
            self.text.extend_from_slice(span.title);
            self.text.push(b'}');
        }
    }

    /// One end of the arrow of a launch, or of another link.
    pub fn link(&mut self, span: &Span<'_>, is_launch: bool, side: LinkSide, id: u64) {
        let phase = if side == LinkSide::Cause { FlowPhase::Start } else { FlowPhase::End };
        if span.mark.has_start() && span.layout != Layout::Async {
            self.flow(span.row, span.start, if is_launch { LAUNCH_FLOW } else { export::LINK_FLOW }, phase, id);
        }
    }

    pub fn flow(&mut self, row: Row, time: WidePs, category: &str, phase: FlowPhase, id: u64) {
        let (letter, binding) = match phase {
            FlowPhase::Start => (b's', "}"),
            FlowPhase::Step => (b't', "}"),
            FlowPhase::End => (b'f', ",\"bp\":\"e\"}"),
            FlowPhase::EndAtNext => (b'f', "}"),
        };
        self.begin(letter, row, Some(time));
        self.id(id);
        for key in [",\"name\":", ",\"cat\":"] {
            self.add(key);
            push_string(&mut self.text, category);
        }
        self.add(binding);
    }

    /// A viewer shows a counter under its name and its argument's, so that has none.
    pub fn sample(&mut self, pid: u32, time: WidePs, name: &str, value: f64) {
        self.begin(b'C', Row { pid, tid: 0 }, Some(time));
        self.add(",\"name\":");
        push_string(&mut self.text, name);
        self.add(&format!(r#","args":{{"":{}}}}}"#, serde_json::Value::from(value)));
    }
}
