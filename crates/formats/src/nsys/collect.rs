//! Files the rows of the tables of spans under their processes and lanes.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rusqlite::types::ValueRef;
use steplens_model::{
    Catalog, Kind, Label, LabelId, Link, LinkSide, LinkSpace, Mark, PS_PER_NS, Ps, Span, Spans, TIME_LIMIT, WidePs,
    clamp_time,
};

use super::database::{Database, Row};
use super::nvtx::{self, Event};
use super::tables::{self, CORRELATION, Class, DEVICE, END, IS_FREE_RANGE, NAME, OWNER, ROW, START, STREAM, TABLES};
use crate::rapids::{Lane, NVTX, Place};

pub type Lanes = HashMap<(Place, Lane), Spans>;

#[derive(Default)]
pub struct Collected {
    pub catalog: Catalog,
    /// By the id of the process; 0 if the export does not tell.
    pub processes: BTreeMap<u32, Lanes>,
    /// Those that the program gave, by process and thread.
    pub thread_names: HashMap<(u32, u32), String>,
    /// What times count from, on the export's clock.
    pub base_ns: i64,
    pub records: u64,
    pub timeless: u64,
    pub graphs: u64,
    pub is_pytorch: bool,
    /// By the values that decide them, where those are numbers.
    labels: HashMap<[Option<i64>; 3], LabelId>,
    /// The device that has the work of each process and stream, and without a stream of the process, if it is only one.
    homes: HashMap<(u32, Option<u32>), Option<u32>>,
    last_time: Ps,
}

impl Collected {
    pub fn of(database: &mut Database) -> Self {
        let mut this = Self { base_ns: base(database), ..Self::default() };
        for (position, (table, class)) in TABLES.into_iter().enumerate() {
            this.labels.clear();
            if class == Class::Sync {
                this.find_homes();
            }
            let has_callers = this.processes.values().flatten().any(|(lane, _)| is_thread(lane));
            database.scan(table, &class.columns(), |row| this.add(position, class, row, has_callers));
        }
        for (_, spans) in this.processes.values_mut().flatten().filter(|((_, lane), _)| *lane == Lane::Ranges) {
            for index in (0..spans.len()).filter(|&index| spans.mark[index] == Mark::LeftOpen) {
                spans.duration[index] = (this.last_time - spans.start[index]).clamp(0, TIME_LIMIT);
            }
        }
        this
    }

    fn find_homes(&mut self) {
        for (&pid, lanes) in &self.processes {
            for &(place, _) in lanes.keys() {
                let Place::Stream { device, stream } = place else { continue };
                for key in [(pid, Some(stream)), (pid, None)] {
                    self.homes.entry(key).or_insert(Some(device)).take_if(|other| *other != device);
                }
            }
        }
    }

    pub fn time(&self, ns: i64) -> Ps {
        clamp_time((WidePs::from(ns) - WidePs::from(self.base_ns)) * WidePs::from(PS_PER_NS))
    }

    #[inline]
    fn add(&mut self, table: usize, class: Class, row: &Row<'_>, has_callers: bool) {
        self.records += 1;
        let Some(start) = row.number(START) else { return self.timeless += 1 };
        let (pid, tid) = tables::ids(row.number(OWNER).unwrap_or(0));
        let (thread, mut end) = (Place::Thread { pid, tid }, row.number(END));
        let mut source = tables::source(table, row.number(ROW).unwrap_or(0));
        let (place, lane, label) = match class {
            Class::Nvtx => {
                let event = Event::of(row.number(NAME + 1), end.is_some());
                let text = row.text(NAME).unwrap_or("unnamed".into());
                let described = match event {
                    Event::ThreadName => return drop(self.thread_names.insert((pid, tid), text.into_owned())),
                    Event::DomainName | Event::CategoryName | Event::Other => return,
                    Event::Mark => (&*text, Kind::Instant, NVTX),
                    Event::Nested | Event::Free => nvtx::describe(&text),
                };
                self.is_pytorch |= described.1 == Kind::Op;
                end = if event == Event::Mark { Some(start) } else { end };
                source |= if event == Event::Free { IS_FREE_RANGE } else { 0 };
                let ends_here = end.is_some() && row.number(NAME + 2).is_none_or(|it| tables::ids(it) == (pid, tid));
                (thread, if ends_here { Lane::Main } else { Lane::Ranges }, self.label(described))
            }
            // A wait for a whole context or for an event has no stream, and the call that waits tells the same.
            Class::Sync if row.id(STREAM).is_none_or(|stream| stream == u32::MAX) => return,
            _ if class.is_on_device() => {
                self.graphs += u64::from(class == Class::Graph);
                let stream = row.id(STREAM).unwrap_or(0);
                // A wait can name device 0 whichever it is on.
                let home = |stream| *self.homes.get(&(pid, stream))?;
                let device = home(Some(stream)).or_else(|| home(None)).or(row.id(DEVICE)).unwrap_or(0);
                let place = Place::Stream { device, stream };
                (place, if class == Class::Sync { Lane::Ranges } else { Lane::Main }, self.known_label(class, row))
            }
            _ => {
                // Helper threads sleep in the system for the whole run, which would top every list of the host's time.
                let is_caller = || self.processes.get(&pid).is_some_and(|it| it.contains_key(&(thread, Lane::Main)));
                let lane = match class {
                    Class::Overhead => Lane::Overhead,
                    Class::System if has_callers && !is_caller() => Lane::Ranges,
                    _ => Lane::Main,
                };
                (thread, lane, self.known_label(class, row))
            }
        };

        let duration = end.and_then(|end| end.checked_sub(start)?.checked_mul(PS_PER_NS));
        let (start, duration) = (self.time(start), duration.filter(|it| (0..TIME_LIMIT).contains(it)));
        let mark = if duration.is_some() { Mark::Sound } else { Mark::LeftOpen };
        self.last_time = self.last_time.max(start + duration.unwrap_or(0));
        let spans = self.processes.entry(pid).or_default().entry((place, lane)).or_default();
        let span = spans.push(Span { start, duration: duration.unwrap_or(0), label, source, mark });
        if let Some(id) =
            row.number(CORRELATION).filter(|&id| id != 0 && (class == Class::Call || class.is_on_device()))
        {
            let side = if class == Class::Call { LinkSide::Cause } else { LinkSide::Effect };
            spans.links.push(Link { span, side, space: LinkSpace::LAUNCH, id: id as u64 });
        }
    }

    #[inline]
    fn known_label(&mut self, class: Class, row: &Row<'_>) -> LabelId {
        let key = [NAME, NAME + 1, NAME + 2].map(|column| row.number(column));
        let has_text = key[0].is_none() && row.value(NAME) != ValueRef::Null;
        if let Some(&label) = self.labels.get(&key).filter(|_| !has_text) {
            return label;
        }
        let (name, kind, category) = class.describe(row);
        let label = self.label((&name, kind, category));
        self.labels.extend((!has_text).then_some((key, label)));
        label
    }

    fn label(&mut self, (name, kind, category): (&str, Kind, &str)) -> LabelId {
        let label = Label { category: Some(self.catalog.text(category)), ..Label::new(self.catalog.text(name), kind) };
        self.catalog.label(label)
    }
}

pub fn is_thread(&(place, lane): &(Place, Lane)) -> bool {
    matches!(place, Place::Thread { .. }) && lane == Lane::Main
}

/// Times count from the session's start, unless the export was asked to make dates of them.
fn base(database: &Database) -> i64 {
    const DAY_NS: i64 = 86_400_000_000_000;
    let mut starts = Vec::new();
    for (table, _) in TABLES.iter().filter(|(table, _)| database.has(table)) {
        database.visit(table, &["start"], 9, |row| starts.extend(row.number(0)));
    }
    starts.sort_unstable();
    starts.get(starts.len() / 2).copied().filter(|&start| start > DAY_NS).unwrap_or(0)
}
