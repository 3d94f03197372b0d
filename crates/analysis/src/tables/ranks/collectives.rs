//! Collectives, with their waiting set apart from their transfer.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use steplens_model::WidePs;

use super::{EXPOSED, NO_COLLECTIVES, TOTAL, TRANSFER, Times, WAIT, remark};
use crate::ranks::sizes::{Facts, facts};
use crate::ranks::{Collective, Job, Member, Part, Summary};
use crate::table::send;
use crate::tables::SOURCE;
use crate::{Column, Error, NumberSet, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "collectives",
    about: "Collectives, sends and receives, matched across ranks and devices, by total time",
    columns: &COLUMNS,
    settings: &[BY],
    needs_arguments: true,
    when_empty: NO_COLLECTIVES,
    rows,
};

const BY: Setting = Setting::new(
    "by",
    Takes::Choice(&["group", "call", "rank"]),
    "A row for each group, operation and size; for each single collective, in time order; or as the first, for each rank",
);

const COLUMNS: [Column; 20] = [
    Column::new("name", Unit::Symbol, "The operation, or the kernel if that does not tell"),
    Column::new("group", Unit::Text, "The name of its process group"),
    Column::detail("rank", Unit::Number, "With `by=rank`, the rank"),
    Column::new("ranks", Unit::Text, "The ranks whose calls are in the row"),
    Column::detail("members", Unit::Count, "The size of the group: as recorded, else as seen if no rank is missing"),
    Column::new("count", Unit::Count, "The calls of one member"),
    Column::new("size_bytes", Unit::Bytes, "The whole array of one call; the mean, if members differ"),
    TOTAL,
    WAIT,
    TRANSFER,
    EXPOSED,
    Column::detail("algorithm", Unit::Text, "As the kernel's name has it"),
    Column::detail("protocol", Unit::Text, "As the kernel's name has it"),
    Column::detail("algorithm_bytes_per_s", Unit::ByteRate, "The size over the transfer, or else over the whole call"),
    Column::new("bus_bytes_per_s", Unit::ByteRate, "That, scaled to what one link carries"),
    Column::new("last_rank", Unit::Number, "The rank that the others waited for longest"),
    Column::detail("instruction", Unit::Text, "XLA's program and instruction, or TensorFlow's op"),
    Column::detail("step", Unit::Number, "The step of its longest call"),
    Column::detail("start_us", Unit::Time, "The start of that call, on the timeline's clock"),
    SOURCE,
];

struct Row<'a> {
    longest: (Part<'a>, &'a Facts),
    times: Times,
    /// The ranks and devices, and the most calls in one collective.
    present: (BTreeSet<(u32, Option<usize>)>, usize),
    members: Option<u64>,
    /// The bytes, the calls and the time of transfer, of the calls whose size is known.
    moved: (u128, u64, WidePs),
    /// By rank, how long the others waited for it.
    awaited: BTreeMap<u32, WidePs>,
}

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let read = query.try_summarize(|view| {
        let summary = Summary::of(view);
        facts(view.trace, &summary).map(|facts| (summary, facts))
    })?;
    let (summaries, facts): (Vec<_>, Vec<_>) = read.into_iter().unzip();
    let (job, by) = (Job::new(&summaries), options.choice(BY));
    let is_complete = summaries.iter().all(|rank| rank.world_size.is_none_or(|size| size as usize <= summaries.len()));
    let (mut rows, mut unmatched, mut all, mut serial) = (IndexMap::new(), 0, 0, 0_usize);
    job.for_each(|collective| {
        serial += 1;
        let selected = || collective.0.iter().filter_map(|part| Some((part, facts[part.rank].get(&part.call.span)?)));
        let seen = (is_complete && collective.is_matched()).then_some(collective.0.len() as u64);
        let first = &summaries[collective.0[0].rank];
        let whole_job = first.world_size.filter(|_| first.has_one_group).map(u64::from);
        let members = selected().find_map(|(_, facts)| facts.message.members).or(whole_job).or(seen);
        let size = |(part, facts): (&Part<'_>, &Facts)| facts.message.bytes(part.queue.key.operation, members);
        let (sum, sized) = selected().filter_map(size).fold((0, 0), |(sum, n), bytes| (sum + u128::from(bytes), n + 1));
        let mean_size = sum.checked_div(sized);
        for (part, facts) in selected() {
            let key = match by {
                "call" => (serial, None),
                _ => (if by == "rank" { part.rank } else { 0 }, Some((&part.queue.key, mean_size, members))),
            };
            let row = rows.entry(key).or_insert_with(|| Row::new(*part, facts, members));
            row.add(&job, collective, part, facts, size((part, facts)));
            row.present.1 = row.present.1.max(if by == "rank" { 1 } else { collective.0.len() });
            (unmatched, all) = (unmatched + u64::from(!collective.is_matched()), all + 1);
        }
    });
    remark(query, &job, unmatched, all);
    let mut rows: Vec<Row<'_>> = rows.into_values().collect();
    if all > 0 && rows.iter().all(|row| row.moved.1 == 0) {
        query.remarks.note("the sizes of the messages were not recorded; in PyTorch, use `record_shapes=True`");
    }
    match by {
        "call" => rows.sort_by_key(|row| row.longest.0.start),
        _ => rows.sort_by_key(|row| Reverse(row.times.total / row.sharers() as WidePs)),
    }
    send(rows.iter().map(|row| row.cells(by == "rank")), sink)
}

impl<'a> Row<'a> {
    fn new(part: Part<'a>, facts: &'a Facts, members: Option<u64>) -> Self {
        let (times, present, moved, awaited) = Default::default();
        Self { longest: (part, facts), times, present, members, moved, awaited }
    }

    fn add(&mut self, job: &Job<'_>, whole: Collective<'_, '_>, part: &Part<'a>, facts: &'a Facts, size: Option<u64>) {
        self.times.add(whole, part);
        let device = if let Member::Device(device) = part.queue.member { Some(device) } else { None };
        self.present.0.insert((job.ranks[part.rank].rank, device));
        let wait = whole.wait(part).unwrap_or(0);
        if let Some(bytes) = size {
            let (sum, calls, time) = self.moved;
            self.moved = (sum + u128::from(bytes), calls + 1, time + part.end - part.start - wait);
        }
        if wait > 0 && whole.last().rank != part.rank {
            *self.awaited.entry(job.ranks[whole.last().rank].rank).or_default() += wait;
        }
        if part.call.time.duration() > self.longest.0.call.time.duration() {
            self.longest = (*part, facts);
        }
    }

    fn sharers(&self) -> usize {
        self.present.0.len().max(self.present.1).min(self.times.calls as usize)
    }

    fn cells(&self, is_of_rank: bool) -> [Value<'a>; COLUMNS.len()] {
        let ((part, facts), (bytes, sized, time)) = (self.longest, self.moved);
        let key = &part.queue.key;
        let mut ranks: Vec<u32> = self.present.0.iter().map(|&(rank, _)| rank).collect();
        ranks.dedup();
        let [count, total, wait, transfer, exposed] = self.times.cells(self.sharers());
        let rate = Value::rate((sized > 0).then_some(bytes as i128), Some(time));
        let bus_rate = match rate {
            Value::Real(rate) => Value::real(key.operation.bus_factor(self.members).map(|factor| factor * rate)),
            _ => Value::Null,
        };
        [
            Value::text(key.operation.name().or(key.detail.as_deref())),
            Value::text(key.group.as_deref().and_then(|group| group.split(" [").next())),
            Value::integer(ranks.first().copied().filter(|_| is_of_rank)),
            Value::Text(NumberSet::of(&ranks).to_string().into()),
            Value::integer(self.members),
            count,
            Value::integer(bytes.checked_div(sized.into()).map(|mean| mean as i128)),
            total,
            wait,
            transfer,
            exposed,
            Value::text(facts.algorithm),
            Value::text(facts.protocol),
            rate,
            bus_rate,
            Value::integer(self.awaited.iter().max_by_key(|&(_, wait)| wait).map(|(&rank, _)| rank)),
            Value::text(key.operation.name().and(key.detail.as_deref())),
            Value::integer(part.call.step.map(|step| step.position() as u64)),
            Value::Time(part.start),
            Value::text(facts.source.as_deref()),
        ]
    }
}
