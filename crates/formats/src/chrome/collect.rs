//! Files scanned events under [`Records`]. Names and ids are looked up by their raw bytes, so each is decoded once
//! per stretch.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;
use steplens_model::{FlowPhase, Kind, Mark};

use super::event::{Event, Fields};
use super::kineto;
use super::records::{Details, Id, Lane, Part, Point, RawLabel, Records, Stamp, Thread, push_span};
use crate::json::{Form, Repairs, Token, parse_tree};
use crate::xla::{self, Facts, Hint, Numbers, Role, Stat, StatSet};

/// A label's position, with what the collector needs to know of it.
#[derive(Clone, Copy)]
struct Known {
    label: u32,
    part: Part,
    wants_context: bool,
}

/// The name, the category and whether it is an instant.
type PlainKey<'a> = (&'a [u8], &'a [u8], bool);

/// The same with the descriptive stats and the traits.
type DescribedKey<'a> = (PlainKey<'a>, Vec<(Stat, &'a [u8])>, StatSet);

/// The same with the stack and the process group.
type DetailedKey<'a> = (PlainKey<'a>, &'a [u8], [&'a [u8]; 2]);

/// The process id and the thread id.
type ThreadKey<'a> = (&'a [u8], &'a [u8]);

type Categories<'a> = HashMap<&'a [u8], Option<Arc<str>>>;

pub struct Collector<'a, 'r> {
    records: &'r mut Records,
    plain_labels: HashMap<PlainKey<'a>, Known>,
    described_labels: HashMap<DescribedKey<'a>, Known>,
    detailed_labels: HashMap<DetailedKey<'a>, Known>,
    categories: Categories<'a>,
    threads: HashMap<ThreadKey<'a>, u32>,
    /// Neighbours are mostly on one thread and lane.
    last_thread: Option<(ThreadKey<'a>, u32)>,
    last_lane: Option<(Lane, usize)>,
}

fn number(bytes: &[u8]) -> Token<'_> {
    Token::new(Form::Number, bytes)
}

impl<'a, 'r> Collector<'a, 'r> {
    pub fn new(records: &'r mut Records) -> Self {
        Self {
            records,
            plain_labels: HashMap::default(),
            described_labels: HashMap::default(),
            detailed_labels: HashMap::default(),
            categories: HashMap::default(),
            threads: HashMap::default(),
            last_thread: None,
            last_lane: None,
        }
    }

    pub fn records(&mut self) -> &mut Records {
        self.records
    }

    /// Adds the event that was scanned at `source`.
    #[inline]
    pub fn add(&mut self, event: &Event<'a>, repairs: Repairs, source: u64) {
        let (fields, tally) = (&event.fields, &mut self.records.tally);
        tally.entries += 1;
        tally.add_repairs(repairs);
        let Some(phase) = fields.phase else {
            // TensorFlow ends its list with `{}`.
            tally.incomplete += u64::from(fields.name.is_present() || !fields.ts.is_empty());
            return;
        };
        tally.events += u64::from(phase.is_ascii_alphabetic() && (phase == b'M' || !fields.ts.is_empty()));
        if matches!(phase, b's' | b'f') && kineto::repeats_launch(fields.category.bytes, fields.name.bytes) {
            return;
        }
        if phase == b'M' {
            let (thread, args) = (self.thread(fields), parse_tree(fields.args, true).unwrap_or_default());
            return self.records.metadata.push((thread, fields.name.text().into_owned(), args));
        }
        let Some(time) = number(fields.ts).picoseconds() else {
            tally.incomplete += 1;
            return;
        };
        // Objects, samples, marks, memory dumps, clock marks and contexts are points in time as well.
        let is_instant = matches!(
            phase,
            b'i' | b'I'
                | b'n'
                | b'T'
                | b'p'
                | b'N'
                | b'O'
                | b'D'
                | b'P'
                | b'R'
                | b'V'
                | b'v'
                | b'c'
                | b'('
                | b')'
                | b'='
        );
        let numbers = (!event.stats.is_empty() && is_xla_category(fields.category)).then(|| numbers(event));
        let known = self.label(event, is_instant, numbers.as_ref());
        let stamp = Stamp { time, source, thread: self.thread(fields), label: known.label };
        let (id, is_local) = (|| id_value(fields.id), fields.id_is_local);
        let point = match phase {
            b'n' | b'T' | b'p' => return self.span(stamp, Part::Async, Some(0), event, None),
            b'X' => {
                return self.span(
                    stamp,
                    part(known, fields),
                    number(fields.dur).picoseconds(),
                    event,
                    numbers.as_ref().map(|n| (n, known)),
                );
            }
            _ if is_instant => return self.span(stamp, Part::Main, Some(0), event, None),
            b'B' => Point::Begin { part: part(known, fields), correlation: correlation(fields) },
            b'E' => Point::End,
            b'b' | b'S' => Point::AsyncBegin { id: id(), is_local },
            b'e' | b'F' => Point::AsyncEnd { id: id(), is_local },
            b's' => Point::Flow { id: id(), phase: FlowPhase::Start },
            b't' => Point::Flow { id: id(), phase: FlowPhase::Step },
            b'f' => {
                Point::Flow { id: id(), phase: if fields.binds_around { FlowPhase::End } else { FlowPhase::EndAtNext } }
            }
            b'C' => return self.samples(stamp, fields),
            _ => return self.records.tally.unknown += 1,
        };
        self.records.points.push((stamp, point));
    }

    #[inline]
    fn span(
        &mut self,
        stamp: Stamp,
        part: Part,
        duration: Option<i128>,
        event: &Event<'a>,
        numbers: Option<(&Numbers, Known)>,
    ) {
        let (fields, lane) = (&event.fields, Lane::new(stamp.thread, part, stamp.time));
        let position = match self.last_lane {
            Some((last, position)) if last == lane => position,
            _ => {
                let entry = self.records.lanes.entry(lane);
                let position = entry.index();
                entry.or_default();
                self.last_lane.insert((lane, position)).1
            }
        };
        let spans = &mut self.records.lanes[position];
        let span = push_span(spans, lane, stamp, duration, correlation(fields));
        // Kineto says the same of every instant.
        if fields.is_unfinished && fields.phase == Some(b'X') {
            spans.mark[span as usize] = Mark::LeftOpen;
        }
        if fields.mark != Mark::Sound {
            spans.mark[span as usize] = fields.mark;
        }
        if let Some((numbers, known)) = numbers {
            // Whether this is a device is not known yet, so it is filed as a thread, with its group in any case.
            numbers.emit(Role::Thread, 0, known.wants_context, span, &mut spans.links);
            spans.links.extend(numbers.get(Stat::Group).map(|group| Hint::Group.link(span, group)));
        }
        if !fields.bind_id.is_empty() {
            let phase = match fields.flows {
                [true, true] => FlowPhase::Step,
                [true, false] => FlowPhase::End,
                [false, _] => FlowPhase::Start,
            };
            self.records.points.push((stamp, Point::Flow { id: id_value(fields.bind_id), phase }));
        }
    }

    /// A counter event holds a sample for each of its arguments.
    fn samples(&mut self, stamp: Stamp, fields: &Fields<'a>) {
        let Ok(Value::Object(series)) = parse_tree(fields.args, true) else { return };
        let id = String::from_utf8_lossy(fields.id);
        for (key, value) in series {
            if let Some(value) = value.as_f64().or_else(|| number(value.as_str()?.as_bytes()).float()) {
                let name = [&*fields.name.text(), &*id, &key]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join(" ");
                let label = RawLabel { name: name.into(), category: None, is_instant: true, details: None };
                let label = self.records.labels.insert_full(label).0 as u32;
                self.records.points.push((Stamp { label, ..stamp }, Point::Sample(value)));
            }
        }
    }

    #[inline]
    fn thread(&mut self, fields: &Fields<'a>) -> u32 {
        let key = (fields.pid.bytes, fields.tid.bytes);
        // Ids are a few bytes long, too short for a call of `memcmp` to pay.
        let is_same = |a: &[u8], b: &[u8]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b);
        if let Some((_, thread)) = self.last_thread.filter(|(last, _)| is_same(last.1, key.1) && is_same(last.0, key.0))
        {
            return thread;
        }
        let thread = *self.threads.entry(key).or_insert_with(|| {
            self.records.threads.insert_full(Thread { pid: Id::new(fields.pid), tid: Id::new(fields.tid) }).0 as u32
        });
        self.last_thread.insert((key, thread)).1
    }

    #[inline]
    fn label(&mut self, event: &Event<'a>, is_instant: bool, numbers: Option<&Numbers>) -> Known {
        let key = (event.fields.name.bytes, event.fields.category.bytes, is_instant);
        let new = || new_label(self.records, &mut self.categories, event, is_instant, numbers);
        let Fields { stack, group, .. } = &event.fields;
        if (stack.is_present() || !group[0].is_empty()) && numbers.is_none() {
            return *self.detailed_labels.entry((key, stack.bytes, *group)).or_insert_with(new);
        }
        let Some(numbers) = numbers else { return *self.plain_labels.entry(key).or_insert_with(new) };
        let stats =
            event.stats.iter().filter(|(stat, _)| stat.is_descriptive()).map(|&(stat, value)| (stat, value.bytes));
        *self.described_labels.entry((key, stats.collect(), numbers.traits())).or_insert_with(new)
    }
}

#[cold]
fn new_label<'a>(
    records: &mut Records,
    categories: &mut Categories<'a>,
    event: &Event<'a>,
    is_instant: bool,
    numbers: Option<&Numbers>,
) -> Known {
    let Fields { name, category, stack, group, .. } = event.fields;
    let (name, mut facts) = (Box::<str>::from(name.text()), Facts::default());
    if let Some(numbers) = numbers {
        let described = event.stats.iter().filter(|(stat, _)| stat.is_descriptive());
        facts.stats = described.map(|&(stat, value)| (stat, value.text().into_owned())).collect();
        facts.traits = numbers.traits();
    }
    let decoded = || Some(category.text()).filter(|category| !category.is_empty()).map(Arc::from);
    let category = categories.entry(category.bytes).or_insert_with(decoded).clone();
    let part = match kineto::kind(category.as_deref(), &name) {
        Some(Kind::Kernel | Kind::Copy | Kind::Fill) => Part::Work(None, None),
        Some(Kind::Sync | Kind::Derived) => Part::Remarks,
        _ => Part::Main,
    };
    let wants_context = xla::wants_context(&name);
    let stack = (!stack.bytes.is_empty() && numbers.is_none()).then(|| kineto::stack(stack)).flatten();
    let group = (!group[0].is_empty() && numbers.is_none())
        .then(|| String::from_utf8_lossy(group.join(&b' ').trim_ascii_end()).into_owned());
    let details = Some(Details { facts, stack, group }).filter(|it| *it != Details::default()).map(Box::new);
    let (label, _) = records.labels.insert_full(RawLabel { name, category, is_instant, details });
    Known { label: label as u32, part, wants_context }
}

/// XLA's export has no categories, and TensorFlow 1 has one.
#[inline]
fn is_xla_category(category: Token<'_>) -> bool {
    matches!(category.bytes, b"" | b"Op")
}

fn numbers(event: &Event<'_>) -> Numbers {
    let mut numbers = Numbers::default();
    for &(stat, value) in event.stats.iter().filter(|(stat, _)| !stat.is_descriptive()) {
        match stat {
            Stat::KernelDetails | Stat::CopyDetails | Stat::FillDetails => numbers.set(stat, 0),
            // The export has no async spans, so there is nothing to move to their track.
            Stat::IsAsync => {}
            _ => value.integer().into_iter().for_each(|value| numbers.set(stat, value as u64)),
        }
    }
    numbers
}

#[inline]
fn part(known: Known, fields: &Fields<'_>) -> Part {
    let small = |bytes| number(bytes).integer().and_then(|number| u32::try_from(number).ok());
    match known.part {
        Part::Work(..) => Part::Work(small(fields.device), small(fields.stream)),
        part => part,
    }
}

/// Kineto writes 0 where it has none.
#[inline]
fn correlation(fields: &Fields<'_>) -> Option<u64> {
    if fields.correlation.is_empty() {
        return None;
    }
    number(fields.correlation).integer().map(|id| id as u64).filter(|&id| id != 0)
}

/// Ids are numbers, hexadecimal strings or any text.
fn id_value(bytes: &[u8]) -> u64 {
    let hexadecimal = || u64::from_str_radix(str::from_utf8(bytes.strip_prefix(b"0x")?).ok()?, 16).ok();
    let decimal = || number(bytes).integer().filter(|id| id.unsigned_abs() >> 64 == 0).map(|id| id as u64);
    hexadecimal().or_else(decimal).unwrap_or_else(|| foldhash::quality::FixedState::default().hash_one(bytes))
}
