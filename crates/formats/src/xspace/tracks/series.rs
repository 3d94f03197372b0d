//! The lines whose events are values rather than work: meters, hardware counters and TensorFlow's metrics.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use steplens_model::{Counter, Link, Mark, Ps, Spans, Trace, clamp_time};

use crate::Cause;
use crate::input::Seekable;
use crate::wire::{Value, fields, payloads};
use crate::xla::{Hint, PlaneKind, Stat, split_off};
use crate::xspace::metadata::{Metadata, StatValue, decode_stat};
use crate::xspace::outline::{Block, Line, Plane};

/// What a line's values are.
#[derive(Debug, Default)]
pub enum Series {
    /// Its events with a `counter_value`, if any.
    #[default]
    Counters,
    /// Events with one number each, under any name. The series has the line's name if that tells the unit.
    Meter(Option<String>),
    /// As `Counters`, in a plane that describes its hardware counters.
    Hardware,
    /// The sizes and means of the distributions among TensorFlow's metrics, each with its span and its name.
    Distributions(Vec<(u32, String, f64)>),
}

impl Series {
    /// Reads the line again if its values are under names that the decoder does not know.
    pub fn of(file: &Seekable, plane: &Plane, line: &Line, links: &mut Vec<Link>) -> Result<Self, Cause> {
        let metadata = &plane.metadata;
        let has_unit = ["(W)", "(C)", "(%)"].iter().any(|unit| line.name.ends_with(unit));
        Ok(if PlaneKind::of(&plane.name) == PlaneKind::Host {
            Self::Counters
        } else if has_unit || line.name == "_counters_" {
            let sample = |span, event: &[u8]| Some(Hint::Counter.link(span, only_number(metadata, event)?.to_bits()));
            links.extend(map_events(file, line, sample)?);
            links.sort_by_key(|link| link.span);
            Self::Meter(has_unit.then(|| line.name.clone()))
        } else if plane.name.contains("tfstreamz") {
            Self::Distributions(map_events(file, line, |span, event| distributions(metadata, span, event))?)
        } else if links.iter().any(is_sample) && describes_counters(metadata) {
            Self::Hardware
        } else {
            Self::Counters
        })
    }

    /// Moves the values among `spans` into counters of `process`. Comes before anything else is taken from `spans`.
    pub fn move_into(self, trace: &mut Trace, process: usize, spans: &mut Spans) {
        let catalog = &*trace.catalog;
        let mut series: HashMap<&str, (usize, Ps)> = HashMap::default();
        let mut add = |name, time, duration, value: f64| {
            let (position, last_duration) = series.entry(name).or_insert_with(|| {
                trace.counters.push(Counter { name: str::to_owned(name), process, samples: Vec::new() });
                (trace.counters.len() - 1, 0)
            });
            *last_duration = duration;
            trace.counters[*position].samples.push((time, value));
        };
        match &self {
            Self::Hardware if keep_as_totals(spans) => return,
            Self::Distributions(values) => {
                values.iter().for_each(|(span, name, value)| add(name, spans.start[*span as usize], 0, *value))
            }
            _ => {}
        }
        let samples = split_off(spans, Hint::Counter);
        for (span, bits) in Hint::Counter.all(&samples).filter(|&(_, bits)| f64::from_bits(bits).is_finite()) {
            let span = span as usize;
            let name = if let Self::Meter(Some(name)) = &self { name } else { catalog.name(samples.label[span]) };
            add(name, samples.start[span], samples.duration[span], f64::from_bits(bits));
        }
        // A meter's event lasts while its value holds, so the end of the last one is a sample too.
        for (position, duration) in series.into_values().filter(|&(_, duration)| duration > 0) {
            let samples = &mut trace.counters[position].samples;
            let last = samples.last().filter(|_| matches!(self, Self::Meter(_)));
            samples.extend(last.map(|&(time, value)| (clamp_time((time + duration).into()), value)));
        }
    }
}

fn describes_counters(metadata: &Metadata) -> bool {
    metadata.stat_names.values().any(|name| name.starts_with("performance_counter_"))
}

/// A line that has each counter once is one reading of them all: tens of thousands of totals, not as many series.
/// They stay spans, so that their ids and descriptions can be read when they are wanted.
fn keep_as_totals(spans: &mut Spans) -> bool {
    let counters: Vec<usize> = Hint::Counter.all(spans).map(|(span, _)| span as usize).collect();
    let mut labels = HashSet::default();
    let is_reading = counters.iter().all(|&span| labels.insert(spans.label[span]));
    if is_reading {
        counters.into_iter().for_each(|span| spans.mark[span] = Mark::Aggregate);
        spans.links.retain(|link| !is_sample(link));
    }
    is_reading
}

fn is_sample(link: &Link) -> bool {
    link.space == Hint::Counter.space()
}

/// What `make` makes of each event of `line`, given its position.
fn map_events<Made: IntoIterator<Item: Send>>(
    file: &Seekable,
    line: &Line,
    make: impl Fn(u32, &[u8]) -> Made + Sync,
) -> Result<Vec<Made::Item>, Cause> {
    let firsts = line.blocks.iter().scan(0, |first, block| Some(std::mem::replace(first, *first + block.events)));
    let of_block = |(block, first): (&Block, usize)| {
        let mut buffer = Vec::new();
        file.read(block.bytes.clone(), &mut buffer)?;
        let events = payloads(&buffer, 4).take(block.events).zip(first as u32..);
        Ok(events.flat_map(|(event, span)| make(span, event)).collect())
    };
    let blocks: Result<Vec<Vec<_>>, Cause> = line.blocks.par_iter().zip(Vec::from_iter(firsts)).map(of_block).collect();
    Ok(blocks?.into_iter().flatten().collect())
}

fn stats<'a>(metadata: &'a Metadata, event: &'a [u8]) -> impl Iterator<Item = (&'a str, StatValue<'a>)> {
    let decoded = payloads(event, 4).filter_map(|stat| decode_stat(stat).ok());
    decoded.filter_map(|(id, value)| Some((metadata.stat_names.get(&id)?.as_str(), value)))
}

/// The event's value, if it has one number besides its times and ids, and that is not yet known as its value.
fn only_number(metadata: &Metadata, event: &[u8]) -> Option<f64> {
    let mut only = None;
    for (name, value) in stats(metadata, event).filter(|&(name, _)| name != "Time Scale Multiplier") {
        match (Stat::from_name(name.as_bytes()), value) {
            (Some(Stat::CounterValue), _) => return None,
            (None, StatValue::Double(_) | StatValue::Signed(_) | StatValue::Unsigned(_)) => {
                only = Some(metadata.datum(value).real().filter(|_| only.is_none())?);
            }
            _ => {}
        }
    }
    only
}

fn distributions(metadata: &Metadata, span: u32, event: &[u8]) -> Vec<(u32, String, f64)> {
    let mut values = Vec::new();
    for (name, value) in stats(metadata, event) {
        if let StatValue::Bytes(message) = value {
            let (count, mean) = count_and_mean(message);
            let figures = [("count", count), ("mean", mean)].into_iter().filter(|(_, figure)| figure.is_finite());
            values.extend(figures.map(|(what, figure)| (span, format!("{name} {what}"), figure)));
        }
    }
    values
}

/// Of a `HistogramProto` or a `Percentiles` message. Only the first has its buckets in fields 6 and 7.
fn count_and_mean(message: &[u8]) -> (f64, f64) {
    let bits = |number| {
        let value = fields(message).find(|&(other, _)| other == number);
        if let Some((_, Value::Number(bits))) = value { bits } else { 0 }
    };
    let real = |number| f64::from_bits(bits(number));
    match (payloads(message, 7).next(), bits(8)) {
        (Some(_), _) => (real(3), real(4) / real(3)),
        (None, 0) => (0.0, f64::NAN),
        (None, count) => (count as f64, real(6)),
    }
}
