//! Scans one entry of the event list into the few fields that decide what it is. Nothing is decoded yet.

use steplens_model::Mark;

use crate::json::{Cursor, Form, Repairs, Scan, Stop, Token, Within};
use crate::xla::Stat;

const SUSPECT: &[u8] = super::export::SUSPECT.as_bytes();

/// The fields of an event. Any can be missing.
#[derive(Debug, Default)]
pub struct Event<'a> {
    pub fields: Fields<'a>,
    /// The arguments that XLA's profiler gives meaning to.
    pub stats: Vec<(Stat, Token<'a>)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Fields<'a> {
    pub phase: Option<u8>,
    pub name: Token<'a>,
    pub category: Token<'a>,
    pub pid: Token<'a>,
    pub tid: Token<'a>,
    pub ts: &'a [u8],
    pub dur: &'a [u8],
    pub id: &'a [u8],
    /// Whether `id` holds only within the process.
    pub id_is_local: bool,
    /// Whether the end of a flow binds to the span around it rather than to the next.
    pub binds_around: bool,
    /// The id of a flow that touches this span, and whether it enters and leaves.
    pub bind_id: &'a [u8],
    pub flows: [bool; 2],
    /// The text of `args`.
    pub args: &'a [u8],
    pub correlation: &'a [u8],
    pub device: &'a [u8],
    pub stream: &'a [u8],
    pub stack: Token<'a>,
    /// The name and the ranks of a collective's process group.
    pub group: [&'a [u8]; 2],
    /// Kineto closes an op that outlasts the recording, and says so.
    pub is_unfinished: bool,
    /// What steplens knew of its times when it wrote it.
    pub mark: Mark,
}

impl<'a> Event<'a> {
    /// Scans the object whose `{` is at the cursor, again with repairs if it is not valid, and gives the repairs.
    /// On failure the cursor is where the scan gave up.
    #[inline]
    pub fn scan(&mut self, cursor: &mut Cursor<'a, false>) -> Scan<Repairs> {
        let start = cursor.at;
        match self.scan_as(cursor) {
            Err(Stop::Malformed) => {
                let mut lenient = cursor.lenient(start);
                let scanned = self.scan_as(&mut lenient);
                cursor.at = lenient.at;
                scanned.map(|()| lenient.repairs)
            }
            scanned => scanned.map(|()| Repairs::default()),
        }
    }

    #[inline(never)]
    pub fn scan_as<const LENIENT: bool>(&mut self, outer: &mut Cursor<'a, LENIENT>) -> Scan<()> {
        let Self { fields, stats } = self;
        *fields = Fields::default();
        stats.clear();
        // A local cursor can live in registers.
        let mut cursor = *outer;
        let scanned = cursor.object(
            #[inline(always)]
            |cursor, key| {
                if key.bytes == b"args" && cursor.peek()? == b'{' {
                    let start = cursor.at;
                    arguments(cursor, fields, stats)?;
                    fields.args = &cursor.bytes()[start..cursor.at];
                    return Ok(());
                }
                let value = cursor.value(Within::Object)?;
                match key.bytes {
                    b"ph" => fields.phase = value.bytes.first().copied(),
                    b"ts" => fields.ts = value.bytes,
                    b"id" => fields.id = value.bytes,
                    b"bp" => fields.binds_around = value.bytes == b"e",
                    b"cat" => fields.category = value,
                    b"pid" => fields.pid = value,
                    b"tid" => fields.tid = value,
                    b"dur" => fields.dur = value.bytes,
                    b"name" => fields.name = value,
                    b"id2" if value.form == Form::Container => (fields.id, fields.id_is_local) = scoped_id(value.bytes),
                    b"bind_id" => fields.bind_id = value.bytes,
                    b"flow_in" => fields.flows[0] = value.bytes == b"true",
                    b"flow_out" => fields.flows[1] = value.bytes == b"true",
                    _ => {}
                }
                Ok(())
            },
        );
        *outer = cursor;
        scanned
    }
}

#[inline(always)]
fn arguments<'a, const LENIENT: bool>(
    cursor: &mut Cursor<'a, LENIENT>,
    fields: &mut Fields<'a>,
    stats: &mut Vec<(Stat, Token<'a>)>,
) -> Scan<()> {
    cursor.object(
        #[inline(always)]
        |cursor, key| {
            let value = cursor.value(Within::Object)?;
            match key.bytes {
                b"correlation" => fields.correlation = value.bytes,
                b"device" => fields.device = value.bytes,
                b"stream" => fields.stream = value.bytes,
                b"Call stack" | b"stack" | b"stack_trace" => fields.stack = value,
                b"Process Group Name" => fields.group[0] = value.bytes,
                b"Process Group Ranks" => fields.group[1] = value.bytes,
                b"finished" => fields.is_unfinished = value.bytes == b"false",
                SUSPECT => fields.mark = Mark::named(value.bytes),
                // All of XLA's names begin this way, and few of Kineto's do.
                [b'_' | b'a'..=b'z', ..] => stats.extend(Stat::from_name(key.bytes).map(|stat| (stat, value))),
                _ => {}
            }
            Ok(())
        },
    )
}

/// The id in `{"local": id}` or `{"global": id}`, and whether it is local.
fn scoped_id(object: &[u8]) -> (&[u8], bool) {
    let (scope, id) = object.split_at(memchr::memchr(b':', object).unwrap_or(0));
    let id = id.split(|byte| b":\"} \t\r\n".contains(byte)).find(|part| !part.is_empty());
    (id.unwrap_or_default(), memchr::memmem::find(scope, b"local").is_some())
}
