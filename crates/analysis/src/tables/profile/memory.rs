//! Host memory over time, by line and by process.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use steplens_model::WidePs;

use super::{PID, PROCESS, RANK, ROLE};
use crate::sampled::Sampled;
use crate::sampled::levels::{by_spot, levels};
use crate::sampled::spots::{By, Spot, Spots};
use crate::table::send;
use crate::view::View;
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

const TIME: Column = Column::new("time_us", Unit::Time, "When, after the start of the run");

pub static LINES: Table = Table {
    name: "line-memory",
    about: "The live bytes of each line over time, over all processes, in at most 60 points a line",
    columns: &[
        Column::new("file", Unit::Text, "As in `lines`"),
        Column::new("line", Unit::Number, "The line that allocated"),
        TIME,
        Column::new(
            "live_bytes",
            Unit::Bytes,
            "The most that it held since the point before; the last is what it kept",
        ),
    ],
    settings: &[FILE],
    needs_arguments: false,
    when_empty: "no allocation was recorded; `steplens record --memory` does that",
    rows: line_rows,
};

const FILE: Setting = Setting::new("file", Takes::Text, "Only the lines of this file");

pub static FOOTPRINT: Table = Table {
    name: "footprint",
    about: "The memory of each process over time",
    columns: &[
        RANK,
        PID,
        ROLE,
        PROCESS,
        TIME,
        Column::new("resident_bytes", Unit::Bytes, "As the system counts it; null if it has not changed"),
        Column::new("live_bytes", Unit::Bytes, "The most that was allocated and not freed since the row before"),
    ],
    settings: &[POINTS],
    needs_arguments: false,
    when_empty: super::NO_PROFILE,
    rows: |query, options, sink| {
        send(query.summarize(|view| footprints(view, options.number(POINTS)))?.into_iter().flatten(), sink)
    },
};

const POINTS: Setting = Setting::new(
    "points",
    Takes::Number,
    "At most this many rows for a process: of each run of equally many, the highest values, at the time of the last",
);

fn footprints(view: &View<'_>, most: Option<u64>) -> Vec<[Value<'static>; 7]> {
    let Some(sampled) = Sampled::of(view) else { return Vec::new() };
    let (rank_of, mut rows) = (sampled.ranks(), Vec::new());
    for process in sampled.processes() {
        let points: Vec<_> = process.footprints.iter().filter(|point| sampled.has_time(point.time)).collect();
        let together = most.map_or(1, |most| (points.len() as u64).div_ceil(most.max(1)).max(1));
        rows.extend(points.chunks(together as usize).map(|points| {
            [
                Value::integer(rank_of(process)),
                Value::integer(process.pid),
                Value::Text(process.role.name().into()),
                Value::text((!process.name.is_empty()).then(|| process.name.clone())),
                Value::Time(view.since_start(points[points.len() - 1].time)),
                Value::integer(points.iter().filter_map(|point| point.resident_bytes).max()),
                Value::integer(points.iter().filter_map(|point| point.live_bytes).max()),
            ]
        }));
    }
    rows
}

/// What a window of one process did to a line's live bytes.
#[derive(Serialize, Deserialize)]
struct Change {
    time: WidePs,
    by: i128,
    /// How far they were above where they ended.
    overshoot: i128,
    is_selected: bool,
}

fn changes(view: &View<'_>) -> Vec<(Spot, Vec<Change>)> {
    let Some(sampled) = Sampled::of(view) else { return Vec::new() };
    let of = |points: &mut dyn Iterator<Item = (i64, i128, i128)>| {
        let change = |before: &mut i128, (time, live, peak)| {
            let by = live - std::mem::replace(before, live);
            Some(Change {
                time: view.since_start(time),
                by,
                overshoot: peak - live,
                is_selected: sampled.has_time(time),
            })
        };
        points.scan(0, change).collect::<Vec<_>>()
    };
    let (mut spots, mut found) = (Spots::new(sampled.code, By::Line), Vec::new());
    for line in sampled.profile.totals.iter().flat_map(|totals| &totals.lines) {
        let mut points = line.memory.iter().map(|&(time, bytes)| (time, bytes.into(), bytes.into()));
        found.push((spots.at(&sampled.code[line.function], line.line), of(&mut points)));
    }
    let end = sampled.profile.extent().map(|extent| extent.end);
    let is_main: foldhash::HashSet<_> = sampled.profile.main_processes().map(|process| process.pid).collect();
    for process in sampled.processes() {
        // A worker that has ended holds nothing.
        let gone =
            process.extent().map(|life| life.end + 1).filter(|&it| Some(it) < end && !is_main.contains(&process.pid));
        for (spot, records) in by_spot(&process.allocations, &mut spots) {
            let points = levels(&records).map(|level| (level.time, level.live, level.peak));
            found.push((spot, of(&mut points.chain(gone.map(|time| (time, 0, 0))))));
        }
    }
    found.into_iter().filter_map(|(spot, changes)| Some((spots.all.get_index(spot)?.0.clone(), changes))).collect()
}

/// The highest point of each of some equal stretches, so that no peak is lost, and then the last level.
fn thinned(mut changes: Vec<Change>) -> Vec<(WidePs, i128)> {
    const STRETCHES: i128 = 59;
    changes.sort_by_key(|change| change.time);
    let mut live = 0;
    let level = |change: &Change| {
        live += change.by;
        change.is_selected.then_some((change.time, live + change.overshoot, live))
    };
    let levels: Vec<_> = changes.iter().filter_map(level).collect();
    let Some((&(start, ..), &(end, _, kept))) = levels.first().zip(levels.last()) else { return Vec::new() };
    let stretch = |time: WidePs| (time - start) * STRETCHES / (end - start + 1);
    let highest = levels.chunk_by(|a, b| stretch(a.0) == stretch(b.0)).filter_map(|it| it.iter().max_by_key(|it| it.1));
    let mut points: Vec<_> = highest.map(|&(time, peak, _)| (time, peak)).chain([(end, kept)]).collect();
    points.dedup();
    points
}

fn line_rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let is_wanted = |spot: &Spot| spot.place().is_some_and(|(file, _)| options.text(FILE).is_none_or(|it| it == file));
    let mut lines: BTreeMap<Spot, Vec<Change>> = BTreeMap::new();
    for (spot, changes) in query.summarize(changes)?.into_iter().flatten().filter(|(spot, _)| is_wanted(spot)) {
        lines.entry(spot).or_default().extend(changes);
    }
    let lines: Vec<_> = lines.into_iter().map(|(spot, changes)| (spot, thinned(changes))).collect();
    let held = lines.iter().filter(|(_, points)| points.iter().any(|&(_, bytes)| bytes > 0));
    let rows = held.flat_map(|(spot, points)| {
        let (file, line) = spot.place().unzip();
        points.iter().map(move |&(time, bytes)| {
            [Value::text(file), Value::integer(line), Value::Time(time), Value::Integer(bytes)]
        })
    });
    send(rows, sink)
}
