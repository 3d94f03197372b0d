//! The arguments of an event, and the interned texts that they refer to.

use foldhash::HashMap;
use serde_json::Value as Json;
use steplens_model::{Arguments, StrId, Strings, heap};

use super::collect::Stamped;
use crate::json::exact_integer;
use crate::json::parse_tree;
use crate::limits::MAX_JSON_DEPTH;
use crate::wire::{self, Value, number, payload, payloads};

/// Fields of the interned data.
const NAMES: u8 = 3;
const VALUES: u8 = 29;

/// The text that one event's arguments may repeat, since any number of them may refer to one huge text.
const MOST_BYTES: usize = 16 << 20;

/// The names and values of arguments that were interned. A number can be given again once the state is cleared.
#[derive(Debug, Default)]
pub struct Texts {
    /// Whether arguments will be asked for once the file is read.
    pub keeps_all: bool,
    strings: Strings,
    /// By sequence, field and number: from which position on it is which text.
    meanings: HashMap<(u32, u8, u64), Vec<(u64, StrId)>>,
}

impl Texts {
    pub fn heap_bytes(&self) -> usize {
        self.strings.heap_bytes()
            + heap::of_map(&self.meanings)
            + self.meanings.values().map(heap::of_list).sum::<usize>()
    }

    pub fn intern(&mut self, data: &[u8], sequence: u32, position: u64) {
        for field in [NAMES, VALUES].into_iter().take(1 + usize::from(self.keeps_all)) {
            for entry in payloads(data, field.into()) {
                let text = self.strings.intern(&String::from_utf8_lossy(payload(entry, 2)));
                let key = (sequence, field, number(entry, 1).unwrap_or(0));
                let meanings = self.meanings.entry(key).or_insert_with(|| Vec::with_capacity(1));
                if meanings.last().is_none_or(|&(_, last)| last != text) {
                    meanings.truncate(if self.keeps_all { usize::MAX } else { 0 });
                    meanings.push((position, text));
                }
            }
        }
    }

    pub fn of_event(&self, stamped: &Stamped<'_>) -> Arguments {
        self.at(stamped.sequence, stamped.source).arguments(stamped.event.bytes, &|_| true)
    }

    /// What joins a launch to its work, in Kineto's words.
    pub fn correlation(&self, stamped: &Stamped<'_>) -> Option<u64> {
        let mut scope = self.at(stamped.sequence, stamped.source);
        let annotation = payloads(stamped.event.bytes, 4).find(|it| scope.name(it) == "correlation")?;
        scope.value(annotation, 0).as_u64().filter(|&id| id != 0)
    }

    pub fn at(&self, sequence: u32, position: u64) -> Scope<'_> {
        Scope { texts: self, sequence, position, room: MOST_BYTES }
    }
}

/// The texts as one packet sees them.
pub struct Scope<'a> {
    texts: &'a Texts,
    sequence: u32,
    position: u64,
    room: usize,
}

impl<'a> Scope<'a> {
    fn text(&mut self, field: u8, iid: u64) -> Option<&'a str> {
        let meanings = self.texts.meanings.get(&(self.sequence, field, iid))?;
        let &(_, text) = meanings[..meanings.partition_point(|&(from, _)| from <= self.position)].last()?;
        let text = &self.texts.strings[text];
        self.room = self.room.checked_sub(text.len())?;
        Some(text)
    }

    fn name<'b>(&mut self, annotation: &'b [u8]) -> std::borrow::Cow<'b, str>
    where
        'a: 'b,
    {
        let interned = number(annotation, 1).and_then(|iid| self.text(NAMES, iid));
        interned.map_or_else(|| String::from_utf8_lossy(payload(annotation, 10)), Into::into)
    }

    pub fn arguments(&mut self, event: &[u8], is_wanted: &dyn Fn(&str) -> bool) -> Arguments {
        let member = |annotation| {
            let name = Some(self.name(annotation)).filter(|name| is_wanted(name))?;
            Some((name.into_owned(), self.value(annotation, 0)))
        };
        payloads(event, 4).filter_map(member).collect()
    }

    fn value(&mut self, annotation: &[u8], depth: usize) -> Json {
        let (mut members, mut items) = (Arguments::new(), Vec::new());
        for field in wire::fields(annotation).take_while(|_| depth < MAX_JSON_DEPTH) {
            match field {
                (2, Value::Number(flag)) => return (flag != 0).into(),
                (3, Value::Number(unsigned)) => return exact_integer(unsigned.into()),
                (4, Value::Number(integer)) => return exact_integer((integer as i64).into()),
                (5, Value::Number(bits)) => return f64::from_bits(bits).into(),
                (6, Value::Payload(text)) => return wire::text(text).into(),
                (7, Value::Number(pointer)) => return format!("{pointer:#x}").into(),
                (8, Value::Payload(value)) => return nested(value, depth),
                (9, Value::Payload(json)) => return parse_tree(json, true).unwrap_or_else(|_| wire::text(json).into()),
                (17, Value::Number(iid)) => return self.text(VALUES, iid).into(),
                (11, Value::Payload(it)) => drop(members.insert(self.name(it).into_owned(), self.value(it, depth + 1))),
                (12, Value::Payload(item)) => items.push(self.value(item, depth + 1)),
                _ => {}
            }
        }
        match (members.is_empty(), items.is_empty()) {
            (true, true) => Json::Null,
            (true, false) => items.into(),
            (false, _) => members.into(),
        }
    }
}

/// The older form of lists and objects.
fn nested(value: &[u8], depth: usize) -> Json {
    let within = |field| payloads(value, field).take_while(|_| depth < MAX_JSON_DEPTH).map(|it| nested(it, depth + 1));
    let plain = |field| match field {
        (5, Value::Number(integer)) => Some(Json::from(integer as i64)),
        (6, Value::Number(bits)) => Some(f64::from_bits(bits).into()),
        (7, Value::Number(flag)) => Some((flag != 0).into()),
        (8, Value::Payload(text)) => Some(wire::text(text).into()),
        _ => None,
    };
    match number(value, 1) {
        Some(1) => Json::Object(payloads(value, 2).map(wire::text).zip(within(3)).collect()),
        Some(2) => within(4).collect(),
        _ => wire::fields(value).find_map(plain).unwrap_or_default(),
    }
}
