//! A plane's dictionaries: the names of its events and stats, and the stats that equal events share.

use crate::wire::{self, Broken, Value, field, fields, varint};
use foldhash::HashMap;
use steplens_model::{Datum, heap};

/// Ids are local to their plane.
#[derive(Debug, Default)]
pub struct Metadata {
    pub events: HashMap<u64, EventMetadata>,
    pub stat_names: HashMap<u64, String>,
    /// Encoded stats of the plane itself.
    pub plane_stats: Vec<Box<[u8]>>,
}

#[derive(Debug, Default)]
pub struct EventMetadata {
    pub name: String,
    pub display_name: String,
    /// Encoded.
    pub stats: Vec<Box<[u8]>>,
}

/// The value of a stat. One stat can have different types in different files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatValue<'a> {
    Missing,
    Double(f64),
    Unsigned(u64),
    Signed(i64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// The id of a stat name that serves as the text.
    Reference(u64),
}

/// The id and the value of an encoded stat.
#[inline(always)]
pub fn decode_stat(mut bytes: &[u8]) -> Result<(u64, StatValue<'_>), Broken> {
    // Most stats are a small id and one integer.
    if let [0x08, id @ ..0x80, tag @ (0x18 | 0x20 | 0x38), ref rest @ ..] = *bytes {
        let mut rest = rest;
        let value = match (tag, varint(&mut rest)?) {
            (0x18, number) => StatValue::Unsigned(number),
            (0x20, number) => StatValue::Signed(number as i64),
            (_, number) => StatValue::Reference(number),
        };
        if rest.is_empty() {
            return Ok((id.into(), value));
        }
    }
    let (mut id, mut value) = (0, StatValue::Missing);
    while !bytes.is_empty() {
        match field(&mut bytes)? {
            (1, Value::Number(number)) => id = number,
            (2, Value::Number(bits)) => value = StatValue::Double(f64::from_bits(bits)),
            (3, Value::Number(number)) => value = StatValue::Unsigned(number),
            (4, Value::Number(number)) => value = StatValue::Signed(number as i64),
            (5, Value::Payload(text)) => value = StatValue::Text(text),
            (6, Value::Payload(bytes)) => value = StatValue::Bytes(bytes),
            (7, Value::Number(number)) => value = StatValue::Reference(number),
            _ => {}
        }
    }
    Ok((id, value))
}

impl Metadata {
    pub fn heap_bytes(&self) -> usize {
        let of_stats = |stats: &Vec<Box<[u8]>>| {
            heap::of_list(stats) + stats.iter().map(|it| heap::of_block(it.len())).sum::<usize>()
        };
        let of_event = |it: &EventMetadata| heap::of_texts([&it.name, &it.display_name]) + of_stats(&it.stats);
        let events = heap::of_map(&self.events) + self.events.values().map(of_event).sum::<usize>();
        events + heap::of_map(&self.stat_names) + heap::of_texts(self.stat_names.values()) + of_stats(&self.plane_stats)
    }

    pub fn add_event(&mut self, entry: &[u8]) {
        let (id, message) = map_entry(entry);
        let mut event = EventMetadata::default();
        for field in fields(message) {
            match field {
                (2, Value::Payload(name)) => event.name = wire::text(name),
                (4, Value::Payload(name)) => event.display_name = wire::text(name),
                (5, Value::Payload(stat)) => event.stats.push(stat.into()),
                _ => {}
            }
        }
        self.events.insert(id, event);
    }

    pub fn add_stat_name(&mut self, entry: &[u8]) {
        let (id, message) = map_entry(entry);
        self.stat_names.insert(id, wire::text(map_entry(message).1));
    }

    /// The name and the value of each of `stats` that can be decoded.
    pub fn named<'a>(&'a self, stats: &'a [Box<[u8]>]) -> impl Iterator<Item = (&'a str, StatValue<'a>)> {
        let decoded = stats.iter().filter_map(|stat| decode_stat(stat).ok());
        decoded.filter_map(|(id, value)| Some((self.stat_names.get(&id)?.as_str(), value)))
    }

    pub fn plane_stat(&self, name: &str) -> Option<StatValue<'_>> {
        self.named(&self.plane_stats).find(|&(other, _)| other == name).map(|(_, value)| value)
    }

    pub fn text(&self, value: StatValue<'_>) -> Option<String> {
        match value {
            StatValue::Missing | StatValue::Bytes(_) => None,
            StatValue::Double(number) => Some(number.to_string()),
            StatValue::Unsigned(number) => Some(number.to_string()),
            StatValue::Signed(number) => Some(number.to_string()),
            StatValue::Text(text) => Some(wire::text(text)),
            StatValue::Reference(id) => self.stat_names.get(&id).cloned(),
        }
    }

    #[inline(always)]
    pub fn datum<'a>(&'a self, value: StatValue<'a>) -> Datum<'a> {
        match value {
            StatValue::Missing => Datum::Missing,
            StatValue::Double(number) => Datum::Real(number),
            StatValue::Unsigned(number) => Datum::Integer(number.into()),
            StatValue::Signed(number) => Datum::Integer(number.into()),
            StatValue::Text(text) => {
                Datum::Text(str::from_utf8(text).map_or_else(|_| wire::text(text).into(), Into::into))
            }
            StatValue::Bytes(bytes) => Datum::Bytes(bytes.into()),
            StatValue::Reference(id) => {
                self.stat_names.get(&id).map_or(Datum::Missing, |text| Datum::Text(text.into()))
            }
        }
    }

    /// An integer's 64 bits, signed or not.
    #[inline(always)]
    pub fn integer(&self, value: StatValue<'_>) -> Option<u64> {
        match value {
            StatValue::Unsigned(number) => Some(number),
            StatValue::Signed(number) => Some(number as u64),
            StatValue::Double(number) => Some(number as i64 as u64),
            _ => self.text(value)?.parse::<i128>().ok().map(|number| number as u64),
        }
    }
}

/// Fields 1 and 2: the key and the value of a map's entry, or the id and the name of a stat.
fn map_entry(entry: &[u8]) -> (u64, &[u8]) {
    fields(entry).fold((0, &[]), |(key, value), field| match field {
        (1, Value::Number(key)) => (key, value),
        (2, Value::Payload(value)) => (key, value),
        _ => (key, value),
    })
}
