//! Decodes the `args` of events, on demand.

use std::io;

use serde_json::Value;
use steplens_model::{ArgumentSink, ArgumentSource, Arguments, Attribute, Datum, heap};

use super::listing::Lister;
use crate::Cause;
use crate::attributes::{self, Place, recycle};
use crate::input::Seekable;
use crate::json::{ByteIndex, Cursor, Form, Scan, Stop, Token, Within, parse_tree};

/// Events are read together while they are this near to each other, up to a block that stays in the cache.
const NEAR: u64 = 16 << 10;
const BLOCK: u64 = 256 << 10;

/// Room for the last event of a block. One that needs more is read on its own.
const TAIL: u64 = 4 << 10;

#[derive(Debug)]
pub struct EventArguments {
    pub file: Seekable,
    /// Where the two events of a pair lie, in order of the first.
    pub pairs: Vec<(u64, u64)>,
}

impl ArgumentSource for EventArguments {
    fn heap_bytes(&self) -> usize {
        heap::of_list(&self.pairs)
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let (places, mut spare) = (attributes::places(wanted), vec![Datum::Missing; wanted.len()]);
        self.visit(sources, |source, cursor| {
            let mut values = recycle(std::mem::take(&mut spare));
            if self.is_pair(source) || pick(cursor, &places, &mut values).is_err() {
                values = attributes::among(&self.arguments(source)?, &places, wanted.len());
            }
            each(&values);
            spare = recycle(values);
            Ok(())
        })
    }

    fn list(&self, sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        let mut lister = Lister::default();
        self.visit(sources, |source, cursor| {
            if self.is_pair(source) || lister.list(cursor, sink).is_err() {
                sink.add_all(&self.arguments(source)?);
            }
            sink.end();
            Ok(())
        })
    }

    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let mut arguments = self.of_event(source).map_err(io::Error::other)?;
        if let Ok(pair) = self.pairs.binary_search_by_key(&source, |&(begin, _)| begin) {
            arguments.extend(self.of_event(self.pairs[pair].1).map_err(io::Error::other)?);
        }
        Ok(arguments)
    }
}

impl EventArguments {
    /// Gives `each` a cursor at each of `sources`, which are in order. The buffer may end before a long event does.
    #[inline]
    fn visit(
        &self,
        sources: &[u64],
        mut each: impl FnMut(u64, &mut Cursor<'_, false>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut rest, mut buffer, mut index) = (sources, Vec::new(), ByteIndex::default());
        while let Some(&first) = rest.first() {
            let more = rest.windows(2).take_while(|pair| pair[1] - pair[0] <= NEAR && pair[1] - first <= BLOCK).count();
            let together;
            (together, rest) = rest.split_at(1 + more);
            self.file.read(first..together[more] + TAIL, &mut buffer).map_err(io::Error::other)?;
            let mut cursor = Cursor::new(&buffer, index.build(&buffer), false);
            for &source in together {
                cursor.at = (source - first) as usize;
                each(source, &mut cursor)?;
            }
        }
        Ok(())
    }

    fn is_pair(&self, source: u64) -> bool {
        self.pairs.binary_search_by_key(&source, |&(begin, _)| begin).is_ok()
    }

    fn of_event(&self, source: u64) -> Result<Arguments, Cause> {
        let (mut buffer, mut len) = (Vec::new(), 1024);
        loop {
            self.file.read(source..source + len, &mut buffer)?;
            let is_last = source + len >= self.file.len();
            match parse_tree(&buffer, is_last) {
                Ok(mut event) => {
                    return Ok(if let Some(Value::Object(args)) = event.get_mut("args") {
                        std::mem::take(args)
                    } else {
                        Arguments::new()
                    });
                }
                Err(Stop::Incomplete) if !is_last => len *= 4,
                Err(Stop::TooMany) => return Ok(Arguments::new()),
                Err(_) => return Err(Cause::Changed),
            }
        }
    }
}

/// Scans the event at the cursor for `places`, without repairs.
fn pick<'a>(cursor: &mut Cursor<'a, false>, places: &[Place], values: &mut [Datum<'a>]) -> Scan<()> {
    each_argument(cursor, |key, value| {
        for place in places.iter().filter(|place| place.key.as_bytes() == key.bytes) {
            place.fill(&of_token(value), values);
        }
    })
}

/// Scans the event at the cursor, and gives `each` the name and the value of each member of its `args`.
#[inline(always)]
pub fn each_argument<'a>(cursor: &mut Cursor<'a, false>, mut each: impl FnMut(Token<'a>, Token<'a>)) -> Scan<()> {
    cursor.object(|cursor, key| {
        if key.bytes != b"args" || cursor.peek()? != b'{' {
            return cursor.value(Within::Object).map(drop);
        }
        cursor.object(|cursor, key| cursor.value(Within::Object).map(|value| each(key, value)))
    })
}

fn of_token(token: Token<'_>) -> Datum<'_> {
    match token.form {
        Form::Absent => Datum::Missing,
        Form::Number if token.bytes.iter().any(|byte| b".eE".contains(byte)) => {
            token.float().map_or(Datum::Missing, Datum::Real)
        }
        Form::Number => token.integer().map_or(Datum::Missing, Datum::Integer),
        _ => Datum::Text(token.text()),
    }
}
