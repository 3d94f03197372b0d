//! Decodes the stats of events, on demand.

use std::io;

use serde_json::Value as Json;
use steplens_model::{ArgumentSink, ArgumentSource, Arguments, Attribute, Datum};

use super::dictionary::IdMap;
use super::listing::Lister;
use super::metadata::{Metadata, StatValue, decode_stat};
use crate::Cause;
use crate::attributes::{self, Place, recycle};
use crate::input::Seekable;
use crate::json::exact_integer;
use crate::wire::{Value, Walker, field, fields, varint};

const READ_AHEAD: u64 = 64 << 10;

/// Copying this much takes about as long as one more call of the system.
const WIDEST_GAP: u64 = 4 << 10;

/// Few events are longer, and those cost a second read.
const USUAL_EVENT: u64 = 512;

#[derive(Debug)]
pub struct EventStats {
    pub file: Seekable,
    /// Each plane that has events, after the place of its first, in file order.
    pub planes: Vec<(u64, Metadata)>,
}

impl EventStats {
    fn plane_at(&self, source: u64) -> io::Result<&Metadata> {
        let plane = self.planes[..self.planes.partition_point(|&(first, _)| first <= source)].last();
        plane.map(|(_, metadata)| metadata).ok_or_else(|| io::Error::other(Cause::Changed))
    }

    /// The plane of the first of `sources`, which are in order, and those that are of it. They are taken off.
    fn take_plane<'s>(&self, sources: &mut &'s [u64]) -> io::Result<Option<(&Metadata, &'s [u64])>> {
        let Some(&first) = sources.first() else { return Ok(None) };
        let next_plane = self.planes.iter().map(|&(start, _)| start).find(|&start| start > first);
        let of_plane;
        (of_plane, *sources) = sources.split_at(sources.partition_point(|&at| next_plane.is_none_or(|next| at < next)));
        Ok(Some((self.plane_at(first)?, of_plane)))
    }
}

fn event_at<'w>(walker: &'w mut Walker<'_>, source: u64) -> io::Result<&'w [u8]> {
    walker.at = source;
    match walker.next().map_err(io::Error::other)? {
        Some((4, Value::Payload(event))) => walker.bytes(event).map_err(io::Error::other),
        _ => Err(io::Error::other(Cause::Changed)),
    }
}

/// How much to read at the first of `sources`, which are in order, so as to have those that follow it closely too.
fn reach(sources: &[u64]) -> usize {
    let is_close = |pair: &&[u64]| pair[1] - pair[0] <= WIDEST_GAP && pair[1] - sources[0] < READ_AHEAD;
    (sources.windows(2).take_while(is_close).last().map_or(0, |pair| pair[1] - sources[0]) + USUAL_EVENT) as usize
}

/// The next stat of an event, up to the first field that is broken.
#[inline(always)]
fn next_stat<'a>(event: &mut &'a [u8]) -> Option<&'a [u8]> {
    if let [0x22, len @ ..0x80, ref rest @ ..] = **event {
        let stat;
        (stat, *event) = rest.split_at_checked(len.into())?;
        return Some(stat);
    }
    loop {
        if let (4, Value::Payload(stat)) = field(event).ok()? {
            return Some(stat);
        }
    }
}

/// For each stat that is wanted, the first and the last of `places`, which are in order of their keys.
fn places_by_stat(metadata: &Metadata, places: &[Place]) -> IdMap<(usize, usize)> {
    let entries = metadata.stat_names.iter().filter_map(|(&id, name)| {
        let is_named = |place: &Place| place.key == name;
        Some((id, (places.iter().position(is_named)?, places.iter().rposition(is_named)?)))
    });
    IdMap::new(entries.collect(), metadata.stat_names.len())
}

impl ArgumentSource for EventStats {
    fn heap_bytes(&self) -> usize {
        self.planes.iter().map(|(_, metadata)| metadata.heap_bytes()).sum()
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let mut places = attributes::places(wanted);
        places.sort_by_key(|place| place.key);
        let mut walker = Walker::new(&self.file, 0..self.file.len(), 0);
        let (mut rest, mut spare) = (sources, vec![Datum::<'static>::Missing; wanted.len()]);
        while let Some((metadata, of_plane)) = self.take_plane(&mut rest)? {
            let by_stat = places_by_stat(metadata, &places);
            for (position, &source) in of_plane.iter().enumerate() {
                if !walker.holds(source) {
                    walker.read_ahead = reach(&of_plane[position..]);
                }
                let mut event = event_at(&mut walker, source)?;
                let mut values: Vec<Datum<'_>> = spare;
                let id =
                    fields(event).find_map(|field| if let (1, Value::Number(id)) = field { Some(id) } else { None });
                let mut shared = metadata.events.get(&id.unwrap_or(0)).map_or(&[][..], |shared| &shared.stats).iter();
                while let Some(stat) = shared.next().map(|stat| &stat[..]).or_else(|| next_stat(&mut event)) {
                    // Most stats are not wanted, and their id, which comes first, shows it.
                    if let [0x08, id @ ..] = stat
                        && varint(&mut { id }).is_ok_and(|id| by_stat.get(id).is_none())
                    {
                        continue;
                    }
                    if let Ok((id, value)) = decode_stat(stat)
                        && let Some((first, last)) = by_stat.get(id)
                    {
                        let value = metadata.datum(value);
                        places[first..=last].iter().for_each(|place| place.fill(&value, &mut values));
                    }
                }
                each(&values);
                spare = recycle(values);
            }
        }
        Ok(())
    }

    fn list(&self, mut sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        let mut walker = Walker::new(&self.file, 0..self.file.len(), 0);
        while let Some((metadata, of_plane)) = self.take_plane(&mut sources)? {
            let mut lister = Lister::new(metadata);
            for (position, &source) in of_plane.iter().enumerate() {
                if !walker.holds(source) {
                    walker.read_ahead = reach(&of_plane[position..]);
                }
                if !lister.list(event_at(&mut walker, source)?, sink) {
                    sink.add_all(&self.arguments(source)?);
                }
                sink.end();
            }
        }
        Ok(())
    }

    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let (metadata, mut walker) = (self.plane_at(source)?, Walker::new(&self.file, 0..self.file.len(), 512));
        let (mut shared, mut own, mut arguments) = (metadata.events.get(&0), Vec::new(), Arguments::new());
        for field in fields(event_at(&mut walker, source)?) {
            match field {
                (1, Value::Number(id)) => shared = metadata.events.get(&id),
                (4, Value::Payload(stat)) => own.push(stat.into()),
                (5, Value::Number(count)) => {
                    drop(arguments.insert("occurrences".to_owned(), exact_integer(count.into())))
                }
                _ => {}
            }
        }
        if let Some(shared) = shared.filter(|shared| !shared.display_name.is_empty()) {
            arguments.insert("long_name".to_owned(), shared.name.as_str().into());
        }
        let stats = shared.into_iter().flat_map(|shared| metadata.named(&shared.stats)).chain(metadata.named(&own));
        arguments.extend(stats.map(|(name, value)| (name.to_owned(), to_json(metadata, value))));
        Ok(arguments)
    }
}

fn to_json(metadata: &Metadata, value: StatValue<'_>) -> Json {
    match value {
        StatValue::Double(number) => number.into(),
        StatValue::Unsigned(number) => exact_integer(number.into()),
        StatValue::Signed(number) => exact_integer(number.into()),
        StatValue::Bytes(bytes) => format!("({} bytes)", bytes.len()).into(),
        _ => metadata.text(value).into(),
    }
}
