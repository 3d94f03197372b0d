//! Decodes the arguments of records, on demand.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use steplens_activity::{Api, Fields, Kernel, Marker, MarkerData, Memcpy, Memset, Overhead, Record, Table};
use steplens_model::{ArgumentSink, ArgumentSource, Arguments, Attribute, Datum, heap};

use super::collect::Index;
use super::facts::Facts;
use super::item::{Annotation, Argument, Extent, Item};
use super::naming::{Place, text};
use crate::attributes;
use crate::beside::Beside;
use crate::error::changed;
use crate::input::Seekable;
use crate::json::exact_integer;

/// Tells our sources from those that a trace had before.
const OURS: u64 = 1 << 63;
const KIND_BITS: u32 = 4;

/// A record may point to anywhere in its frame, so frames are read whole, and the latest are kept.
const CACHED_BYTES: usize = 64 << 20;
const CACHED_FRAMES: usize = 64;

/// The source of a record in the frame at `frame`: its place, and below that its kind.
#[inline]
pub fn source<'a, R: Record<'a>>(frame: u64, table: &Table<'a>) -> u64 {
    OURS | (frame + table.position() as u64) << KIND_BITS | u64::from(R::SLOT)
}

fn place_of(source: u64) -> u64 {
    (source & !OURS) >> KIND_BITS
}

#[derive(Debug)]
pub enum Store {
    File(Seekable),
    Memory(Vec<u8>),
}

/// The frames of one process.
#[derive(Debug)]
pub struct Segment {
    pub first_source: u64,
    pub store: Store,
    pub index: Index,
    pub facts: Facts,
}

/// A frame, after its place among the sources.
type Loaded = (u64, Arc<Vec<u8>>);

#[derive(Debug)]
pub struct RecordArguments {
    segments: Vec<Segment>,
    recent: Mutex<VecDeque<Loaded>>,
}

fn holds((start, bytes): &Loaded, place: u64) -> bool {
    (*start..start + bytes.len() as u64).contains(&place)
}

fn table((start, bytes): &Loaded, source: u64) -> io::Result<Table<'_>> {
    Table::at(bytes, (place_of(source) - start) as usize).map_err(changed)
}

impl RecordArguments {
    /// `segments` are in order.
    pub fn new(segments: Vec<Segment>) -> Self {
        Self { segments, recent: Mutex::default() }
    }

    fn segment(&self, source: u64) -> io::Result<&Segment> {
        let begun = self.segments.partition_point(|segment| segment.first_source <= place_of(source));
        self.segments[..begun].last().ok_or(()).map_err(changed)
    }

    fn frame(&self, source: u64) -> io::Result<Loaded> {
        let (place, recent) = (place_of(source), || self.recent.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(frame) = recent().iter().find(|frame| holds(frame, place)) {
            return Ok(frame.clone());
        }
        let Segment { first_source, store, index, .. } = self.segment(source)?;
        let frame = index.frames.get(index.frames.partition_point(|frame| frame.end <= place));
        let frame = frame.filter(|frame| frame.start <= place).ok_or(()).map_err(changed)?;
        let (stored, mut bytes) = (frame.start - first_source..frame.end - first_source, Vec::new());
        match store {
            Store::File(file) => file.read(stored, &mut bytes).map_err(io::Error::other)?,
            Store::Memory(all) => bytes.extend_from_slice(&all[stored.start as usize..stored.end as usize]),
        }
        let (loaded, mut recent) = ((frame.start, Arc::new(bytes)), recent());
        let mut size = 0;
        recent.retain(|(_, bytes)| {
            size += bytes.len();
            size <= CACHED_BYTES
        });
        recent.truncate(CACHED_FRAMES);
        recent.push_front(loaded.clone());
        Ok(loaded)
    }

    /// Ids can come again, so the one that lies nearest to the marker is taken.
    fn marker_data(&self, segment: &Segment, id: i32, source: u64) -> io::Result<Option<MarkerData>> {
        let all = &segment.index.marker_data;
        let after = all.partition_point(|&entry| entry < (id, source));
        let around = all[after.saturating_sub(1)..all.len().min(after + 1)].iter().filter(|entry| entry.0 == id);
        let frames = &segment.index.frames;
        let frame_of = |source: u64| frames.partition_point(|frame| frame.end <= place_of(source));
        let Some(&(_, data)) = around.min_by_key(|entry| frame_of(entry.1).abs_diff(frame_of(source))) else {
            return Ok(None);
        };
        MarkerData::read(&table(&self.frame(data)?, data)?).map(Some).map_err(changed)
    }

    fn visit(&self, frame: &Loaded, source: u64, visit: &mut dyn FnMut(&'static str, Argument<'_>)) -> io::Result<()> {
        let (table, domain) = (table(frame, source)?, &mut Default::default());
        let item = match (source % (1 << KIND_BITS)) as u16 {
            Api::SLOT => Api::read(&table).map(Item::Call),
            Kernel::SLOT => Kernel::read(&table).map(Item::Kernel),
            Memcpy::SLOT => Memcpy::read(&table).map(Item::Copy),
            Memset::SLOT => Memset::read(&table).map(Item::Fill),
            Overhead::SLOT => Overhead::read(&table).map(Item::Overhead),
            _ => {
                let (marker, segment) = (Marker::read(&table).map_err(changed)?, self.segment(source)?);
                let data = self.marker_data(segment, marker.id, source)?;
                *domain = text(marker.domain);
                let category_name = data.and_then(|data| segment.facts.category_name(domain, data.category));
                // The span knows its name and times.
                let (name, start, end, extent, place) = ("", 0, 0, Extent::Mark, Place::of(marker.object_id));
                Ok(Item::Annotation(Annotation { name, domain, place, start, end, extent, data, category_name }))
            }
        };
        item.map_err(changed)?.arguments(&mut |name, value| visit(name, value));
        Ok(())
    }
}

impl ArgumentSource for RecordArguments {
    fn heap_bytes(&self) -> usize {
        let of_segment = |Segment { store, index, .. }: &Segment| {
            let stored = if let Store::Memory(bytes) = store { heap::of_list(bytes) } else { 0 };
            stored + heap::of_list(&index.frames) + heap::of_list(&index.marker_data)
        };
        self.segments.iter().map(of_segment).sum()
    }

    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let mut arguments = Arguments::new();
        self.visit(&self.frame(source)?, source, &mut |name, value| {
            let value = match value {
                Argument::Integer(integer) => exact_integer(integer),
                Argument::Real(real) => real.into(),
                Argument::Text(text) => text.into(),
                Argument::Dimensions(dimensions) => dimensions.into(),
            };
            arguments.insert(name.to_owned(), value);
        })?;
        Ok(arguments)
    }

    fn list(&self, sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        let (mut frame, mut text) = (Loaded::default(), Vec::new());
        for &source in sources {
            if !holds(&frame, place_of(source)) {
                frame = self.frame(source)?;
            }
            self.visit(&frame, source, &mut |name, value| sink.add(name, value.general(&mut text)))?;
            sink.end();
        }
        Ok(())
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let (places, mut values) = (attributes::places(wanted), vec![Datum::Missing; wanted.len()]);
        let mut frame = Loaded::default();
        for &source in sources {
            if !holds(&frame, place_of(source)) {
                frame = self.frame(source)?;
            }
            values.fill(Datum::Missing);
            self.visit(&frame, source, &mut |name, value| {
                let mut places = places.iter().filter(|place| place.key == name).peekable();
                let datum = match value {
                    _ if places.peek().is_none() => return,
                    Argument::Integer(integer) => Datum::Integer(integer),
                    Argument::Real(real) => Datum::Real(real),
                    Argument::Text(text) => Datum::Text(text.into_owned().into()),
                    Argument::Dimensions([x, y, z]) => Datum::Text(format!("[{x},{y},{z}]").into()),
                };
                places.for_each(|place| place.fill(&datum, &mut values));
            })?;
            each(&values);
        }
        Ok(())
    }
}

/// The arguments of a trace that has records and other spans too.
pub fn beside(records: Arc<dyn ArgumentSource>, others: Option<Arc<dyn ArgumentSource>>) -> Arc<dyn ArgumentSource> {
    Arc::new(Beside { first: OURS, added: records, others })
}
