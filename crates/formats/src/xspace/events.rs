//! The second pass: decodes a block of events into its place in a track's columns.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use steplens_model::{Catalog, LabelId, Link, Mark, Ps, SourceRows, TIME_LIMIT};

use super::dictionary::{Dictionary, Entry};
use super::metadata::{StatValue, decode_stat};
use super::outline::Block;
use crate::Cause;
use crate::input::Seekable;
use crate::wire::{Broken, Value, field, fields, header, varint};
use crate::xla::{Hint, Labeller, Numbers, PlaneKind, Role, Stat, StatSet};

/// A block, and the rows that are its to fill.
pub struct Job<'a> {
    pub block: &'a Block,
    pub plane: usize,
    pub role: Role,
    /// The time from which the line's offsets count.
    pub base: Ps,
    /// On a TPU, the time from which offsets on the device's own clock count.
    pub device_base: Option<Ps>,
    /// The position of the first row on its track.
    pub first: u32,
    pub start: &'a mut [Ps],
    pub duration: &'a mut [Ps],
    pub label: &'a mut [LabelId],
    pub source: SourceRows<'a>,
    pub mark: &'a mut [Mark],
}

/// What all jobs share.
pub struct Shared<'a> {
    pub file: &'a Seekable,
    pub dictionaries: &'a [Dictionary<'a>],
    pub labeller: &'a Labeller<'a>,
    pub catalog: Mutex<Catalog>,
}

/// What a thread keeps from job to job. It is written for every event, so it shares no cache line with another's.
#[derive(Default)]
#[repr(align(128))]
pub struct Decoder {
    buffer: Vec<u8>,
    /// Labels of events whose own stats describe them, by all that goes into the label.
    variants: HashMap<Box<[u8]>, LabelId>,
    /// The descriptive stats of the event at hand, as encoded.
    key: Vec<u8>,
    numbers: Numbers,
}

#[derive(Default)]
struct Event {
    metadata_id: u64,
    offset: i64,
    duration: i64,
    is_aggregate: bool,
}

impl Decoder {
    /// Fills the job's rows and gives their links.
    pub fn decode(&mut self, shared: &Shared<'_>, job: Job<'_>) -> Result<Vec<Link>, Cause> {
        let mut buffer = std::mem::take(&mut self.buffer);
        shared.file.read(job.block.bytes.clone(), &mut buffer)?;
        let dictionary = &shared.dictionaries[job.plane];
        let entries = dictionary.entries.get(&job.role).ok_or(Cause::Changed)?;
        let ordinal = if let PlaneKind::Device(_, ordinal) = dictionary.kind { ordinal } else { 0 };
        let (mut rest, mut links) = (&buffer[..], Vec::new());

        // Columns of one known length need no checks.
        let rows = job.block.events;
        let (starts, durations) = (&mut job.start[..rows], &mut job.duration[..rows]);
        let (labels, mut sources) = (&mut job.label[..rows], job.source);
        for row in 0..rows {
            let span = job.first + row as u32;
            sources.set(row, job.block.bytes.end - rest.len() as u64);
            let (bytes, len) = match *rest {
                [EVENT, len @ ..0x80, ref bytes @ ..] => (bytes, len.into()),
                _ => match header(&mut rest) {
                    Ok((4, Value::Payload(len))) => (rest, usize::try_from(len).map_err(|_| Cause::Changed)?),
                    _ => return Err(Cause::Changed),
                },
            };
            rest = bytes.get(len..).ok_or(Cause::Changed)?;
            let Ok(event) = self.event(dictionary, bytes, len) else {
                links.push(Hint::Damaged.link(span, 0));
                continue;
            };
            let entry = entries.get(event.metadata_id);
            if entry.is_some_and(|entry| entry.has_numbers) {
                dictionary.shared_numbers(event.metadata_id, &mut self.numbers);
            }
            let wants_context =
                entry.is_some_and(|entry| entry.wants_context) || self.numbers.present.0 & NAMES_STEP != 0;
            labels[row] = match (entry, self.numbers.traits()) {
                (Some(Entry { label, .. }), traits) if self.key.is_empty() && traits.is_empty() => label,
                (_, traits) => self.variant(shared, (job.plane, job.role), event.metadata_id, traits),
            };
            self.numbers.emit(job.role, ordinal, wants_context, span, &mut links);

            let (start, duration) =
                match (job.device_base, self.numbers.get(Stat::DeviceOffset), self.numbers.get(Stat::DeviceDuration)) {
                    (Some(base), Some(offset), Some(duration)) => (base.saturating_add(offset as i64), duration as i64),
                    _ => (job.base.saturating_add(event.offset), event.duration),
                };
            starts[row] = start.clamp(-TIME_LIMIT, TIME_LIMIT);
            durations[row] = duration.clamp(0, TIME_LIMIT);
            if event.is_aggregate {
                job.mark[row] = Mark::Aggregate;
            } else if !(0..TIME_LIMIT).contains(&duration) {
                job.mark[row] = Mark::LeftOpen;
            }
        }
        shared.file.advance(buffer.len());
        self.buffer = buffer;
        Ok(links)
    }

    /// Decodes the event in the first `len` of `bytes`. The rest lets a varint be loaded as one word.
    #[inline(always)]
    fn event(&mut self, dictionary: &Dictionary<'_>, mut bytes: &[u8], len: usize) -> Result<Event, Broken> {
        let (mut event, after) = (Event::default(), bytes.len() - len);
        self.numbers.present = StatSet::default();
        self.key.clear();
        // Serializers write fields in the order of their numbers, so these come first unless they are 0.
        let mut leading = [0; 3];
        for (value, tag) in leading.iter_mut().zip([1 << 3, 2 << 3, 3 << 3]) {
            if bytes.len() > after && bytes[0] == tag {
                bytes = &bytes[1..];
                *value = varint(&mut bytes)?;
            }
        }
        (event.metadata_id, event.offset, event.duration) = (leading[0], leading[1] as i64, leading[2] as i64);

        while bytes.len() > after {
            // Most stats are of no use here, and their id, which comes first, shows it.
            if let [STAT, len @ 2..0x80, 0x08, ref stat @ ..] = *bytes
                && let Some((whole, next)) = bytes.split_at_checked(2 + usize::from(len))
                && next.len() >= after
            {
                let mut value = stat;
                match (dictionary.stats.get(varint(&mut value)?), value) {
                    (None, _) => {}
                    (Some(stat), [0x18 | 0x20, number @ ..])
                        if stat < Stat::CounterValue && value.len() > next.len() =>
                    {
                        value = number;
                        self.numbers.set(stat, varint(&mut value)?);
                    }
                    _ => self.stat(dictionary, &whole[2..], whole)?,
                }
                if value.len() < next.len() {
                    return Err(Broken);
                }
                bytes = next;
                continue;
            }
            let mut own = &bytes[..bytes.len() - after];
            let (parsed, whole) = (field(&mut own)?, &bytes[..bytes.len() - after - own.len()]);
            match parsed {
                (1, Value::Number(id)) => event.metadata_id = id,
                (2, Value::Number(offset)) => event.offset = offset as i64,
                (3, Value::Number(duration)) => event.duration = duration as i64,
                (4, Value::Payload(stat)) => self.stat(dictionary, stat, whole)?,
                (5, Value::Number(_)) => event.is_aggregate = true,
                _ => {}
            }
            bytes = &bytes[whole.len()..];
        }
        if bytes.len() == after { Ok(event) } else { Err(Broken) }
    }

    /// Takes in one stat, given both alone and as the field that holds it.
    #[inline(never)]
    fn stat(&mut self, dictionary: &Dictionary<'_>, stat: &[u8], as_field: &[u8]) -> Result<(), Broken> {
        let (id, value) = decode_stat(stat)?;
        match dictionary.stats.get(id) {
            Some(stat) if stat.is_descriptive() => {
                self.key.extend_from_slice(as_field);
                self.numbers.present.0 |= if stat == Stat::StepName { NAMES_STEP } else { 0 };
            }
            Some(stat @ (Stat::KernelDetails | Stat::CopyDetails | Stat::FillDetails)) => self.numbers.set(stat, 0),
            Some(Stat::CounterValue) => self.numbers.set(Stat::CounterValue, as_double(value).to_bits()),
            Some(stat) => {
                dictionary.metadata.integer(value).into_iter().for_each(|number| self.numbers.set(stat, number))
            }
            None => {}
        }
        Ok(())
    }

    #[inline(never)]
    fn variant(
        &mut self,
        shared: &Shared<'_>,
        (plane, role): (usize, Role),
        metadata_id: u64,
        traits: StatSet,
    ) -> LabelId {
        let stats = self.key.len();
        self.key.extend(metadata_id.to_le_bytes());
        self.key.extend(((plane as u64) << 40 | (role as u64) << 32 | u64::from(traits.0)).to_le_bytes());
        if let Some(&label) = self.variants.get(&self.key[..]) {
            return label;
        }
        let dictionary = &shared.dictionaries[plane];
        let mut facts = dictionary.facts(metadata_id);
        facts.traits = traits;
        for (_, value) in fields(&self.key[..stats]) {
            if let Value::Payload(stat) = value {
                dictionary.describe(stat, &mut facts);
            }
        }
        let label =
            shared.labeller.label(role, &facts, &mut shared.catalog.lock().unwrap_or_else(PoisonError::into_inner));
        self.variants.insert(self.key[..].into(), label);
        label
    }
}

/// The tag of an event within a line.
const EVENT: u8 = 4 << 3 | 2;

/// The tag of a stat within an event.
const STAT: u8 = 4 << 3 | 2;

const NAMES_STEP: u32 = StatSet::of(&[Stat::StepName]).0;

fn as_double(value: StatValue<'_>) -> f64 {
    match value {
        StatValue::Double(number) => number,
        StatValue::Unsigned(number) => number as f64,
        StatValue::Signed(number) => number as f64,
        _ => f64::NAN,
    }
}
