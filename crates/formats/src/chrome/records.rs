//! The records of a stretch of the event list, before anything that needs the whole file: pairing, process names
//! and the time origin. Stretches are collected apart and appended in file order.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use steplens_model::{FlowPhase, Link, LinkSide, LinkSpace, Mark, Ps, Span, Spans, TIME_LIMIT, WidePs};

use crate::json::{Repair, Repairs, Token};
use crate::xla::Facts;

/// A process or thread id. `7` and `"7"` are the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Number(i64),
    Text(String),
}

impl Id {
    pub fn new(token: Token<'_>) -> Self {
        match token.integer().map(i64::try_from) {
            Some(Ok(number)) => Self::Number(number),
            None if !token.is_present() => Self::Number(0),
            _ => Self::Text(token.text().into_owned()),
        }
    }

    /// What to call the process or thread, a `noun`, if the file does not name it.
    pub fn describe(&self, noun: &str) -> String {
        match self {
            Self::Number(number) => format!("{noun} {number}"),
            Self::Text(text) if text.is_empty() => format!("unnamed {noun}"),
            Self::Text(text) => text.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub pid: Id,
    pub tid: Id,
}

/// What equal events share, as written. It is small, since a trace may have one for each event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RawLabel {
    pub name: Box<str>,
    pub category: Option<Arc<str>>,
    pub is_instant: bool,
    /// Absent if they would all be empty.
    pub details: Option<Box<Details>>,
}

/// The arguments that go into a label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Details {
    /// Without the name.
    pub facts: Facts,
    pub stack: Option<String>,
    pub group: Option<String>,
}

pub type RawLabels = IndexSet<RawLabel, RandomState>;

/// Which of a thread's tracks a span goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Main,
    /// Device work, with the device and the stream that its arguments name.
    Work(Option<u32>, Option<u32>),
    /// Waits and annotations on a device's stream, which are no work.
    Remarks,
    Async,
}

/// A time on the file's clock does not fit 64 bits, and the origin is not known until the end. So time is cut into
/// eras of 13 days, a span keeps its start within its era, and spans are filed by era.
const ERA_BITS: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lane {
    pub thread: u32,
    pub part: Part,
    pub era: i64,
}

impl Lane {
    #[inline]
    pub fn new(thread: u32, part: Part, time: WidePs) -> Self {
        Self { thread, part, era: ((time + (1 << (ERA_BITS - 1))) >> ERA_BITS) as i64 }
    }

    /// The time from which the starts on this lane count.
    #[inline]
    pub fn origin(self) -> WidePs {
        WidePs::from(self.era) << ERA_BITS
    }
}

/// What every timed record has.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub time: WidePs,
    pub source: u64,
    pub thread: u32,
    pub label: u32,
}

/// A record that means something only together with others.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    Begin {
        part: Part,
        correlation: Option<u64>,
    },
    End,
    AsyncBegin {
        id: u64,
        is_local: bool,
    },
    AsyncEnd {
        id: u64,
        is_local: bool,
    },
    Flow {
        id: u64,
        phase: FlowPhase,
    },
    /// The label's name is that of the series.
    Sample(f64),
}

/// How the entries of the list fared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub entries: u64,
    /// Entries with a phase and, if they need one, a time.
    pub events: u64,
    pub repaired: u64,
    /// For each of [`Repair::ALL`], the records that needed it.
    pub repairs: [u64; Repair::ALL.len()],
    /// Entries that are no event or have no time.
    pub incomplete: u64,
    /// Events of a phase that the format does not have.
    pub unknown: u64,
}

impl Tally {
    #[inline]
    pub fn add_repairs(&mut self, repairs: Repairs) {
        if !repairs.is_empty() {
            self.repaired += 1;
            for (count, repair) in self.repairs.iter_mut().zip(Repair::ALL) {
                *count += u64::from(repairs.contains(repair));
            }
        }
    }

    fn append(&mut self, other: &Self) {
        self.entries += other.entries;
        self.events += other.events;
        self.repaired += other.repaired;
        self.repairs.iter_mut().zip(other.repairs).for_each(|(count, more)| *count += more);
        self.incomplete += other.incomplete;
        self.unknown += other.unknown;
    }
}

#[derive(Debug, Default)]
pub struct Records {
    pub labels: RawLabels,
    pub threads: IndexSet<Thread, RandomState>,
    /// Their labels are positions in `labels`.
    pub lanes: IndexMap<Lane, Spans, RandomState>,
    pub points: Vec<(Stamp, Point)>,
    /// The thread, the name and the arguments of each metadata event.
    pub metadata: Vec<(u32, String, Value)>,
    pub tally: Tally,
}

/// Adds a span to its lane and gives its position. One without a usable duration is marked as left open.
#[inline]
pub fn push_span(
    spans: &mut Spans,
    lane: Lane,
    stamp: Stamp,
    duration: Option<WidePs>,
    correlation: Option<u64>,
) -> u32 {
    let duration =
        duration.and_then(|duration| Ps::try_from(duration).ok()).filter(|duration| (0..TIME_LIMIT).contains(duration));
    let span = spans.push(Span {
        start: (stamp.time - lane.origin()) as Ps,
        duration: duration.unwrap_or(0),
        label: stamp.label,
        source: stamp.source,
        mark: if duration.is_some() { Mark::Sound } else { Mark::LeftOpen },
    });
    let side = if lane.part == Part::Main { LinkSide::Cause } else { LinkSide::Effect };
    if let Some(id) = correlation {
        spans.links.push(Link { span, side, space: LinkSpace::LAUNCH, id });
    }
    span
}

impl Records {
    /// Adds the records of the stretch that follows.
    pub fn append(&mut self, other: Self) {
        let labels: Vec<u32> = other.labels.into_iter().map(|label| self.labels.insert_full(label).0 as u32).collect();
        let threads: Vec<u32> =
            other.threads.into_iter().map(|thread| self.threads.insert_full(thread).0 as u32).collect();
        for (lane, mut spans) in other.lanes {
            spans.label.iter_mut().for_each(|label| *label = labels[*label as usize]);
            self.lanes.entry(Lane { thread: threads[lane.thread as usize], ..lane }).or_default().append(spans);
        }
        let renumber = |stamp: Stamp| Stamp {
            thread: threads[stamp.thread as usize],
            label: labels[stamp.label as usize],
            ..stamp
        };
        self.points.extend(other.points.into_iter().map(|(stamp, point)| (renumber(stamp), point)));
        self.metadata
            .extend(other.metadata.into_iter().map(|(thread, name, args)| (threads[thread as usize], name, args)));
        self.tally.append(&other.tally);
    }
}
