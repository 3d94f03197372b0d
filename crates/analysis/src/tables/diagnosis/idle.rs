//! Why the devices are idle: gap by gap, and summed by cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use steplens_model::{Interval, Ps, SpanRef, WidePs, partition_near};

use super::{FUNCTION, NO_DEVICE};
use crate::activity::Activity;
use crate::diagnosis::gaps::{Cause, Gap, Judge};
use crate::diagnosis::rules::{compile, input};
use crate::diagnosis::scene::{Core, Scene};
use crate::intervals::IntervalSet;
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Error, Line, RowSink, Table, Unit, Value, names};

const DEVICE: Column = Column::new("device", Unit::Text, "Its name within the rank");
const CAUSE: Column = Column::new(
    "cause",
    Unit::Text,
    "`input`, `compilation`, `host code`, `launch overhead`, `synchronisation`, `another rank` or `unknown`",
);
const HOST: Column =
    Column::new("host_call", Unit::Text, "What the host ran for most of that time, or the call that it had blocked in");
const SOURCE: Column = Column::new("source", Unit::Text, "`file:line` of the user's code around that call");

pub static TABLE: Table = Table {
    name: "idle",
    about: "Each device's idle time by its cause",
    columns: &[
        RANK,
        DEVICE,
        CAUSE,
        Column::new("idle_us", Unit::Time, "The sum of those gaps"),
        Column::new(
            "idle_fraction",
            Unit::Fraction,
            "Its share of the steps' time, or without steps of the work's span",
        ),
        Column::new("gaps", Unit::Count, "How many there are"),
        HOST,
        SOURCE,
        FUNCTION,
        Column::detail("start_us", Unit::Time, "The start of the longest"),
        Column::detail("duration_us", Unit::Time, "Its length"),
    ],
    settings: &[],
    needs_arguments: false,
    when_empty: NO_DEVICE,
    rows: |query, _, sink| send(query.summarize(sums)?.into_iter().flatten(), sink),
};

pub static GAPS: Table = Table {
    name: "gaps",
    about: "Every stretch in which a device is idle, in time order. A gap is cut where its cause changes",
    columns: &[
        RANK,
        DEVICE,
        Column::new("start_us", Unit::Time, "Its start, after the start of the run"),
        Column::new("duration_us", Unit::Time, "Its length"),
        CAUSE,
        HOST,
        SOURCE,
    ],
    settings: &[],
    needs_arguments: false,
    when_empty: NO_DEVICE,
    rows: |query, _, sink| query.visit(|view| send_gaps(view, sink)),
};

/// Each device's name and gaps, in time order.
fn gaps<'a>(scene: &'a Scene<'_>) -> impl Iterator<Item = (&'a str, Vec<Gap>)> {
    let of_host = scene.has_device.then(|| {
        let compiling = scene.time_of(&compile::compiling_calls(scene));
        let input = input::input_time(scene).without(&compiling);
        let explained = input.clone().union(compiling.clone());
        (Judge::new(scene), [(Cause::Input, input), (Cause::Compilation, compiling)], explained)
    });
    let of_core = move |core: &Core<'_>| {
        let (judge, known, explained) = of_host.as_ref()?;
        let (device, mut gaps) = (&scene.trace.devices[core.activity?.device?], Vec::new());
        for (cause, time) in known {
            gaps.extend(core.idle.and(time).intervals().iter().map(|&time| Gap { time, cause: *cause, sync: None }));
        }
        judge.each_gap(core, explained, |gap| gaps.push(gap));
        gaps.sort_by_key(|gap| gap.time.start);
        Some((device.name.as_str(), gaps))
    };
    scene.cores.iter().filter_map(of_core)
}

/// When the host did what a gap is blamed on.
fn host_time(scene: &Scene<'_>, gap: &Gap) -> Interval {
    gap.sync.map_or(gap.time, |call| scene.trace.interval(call))
}

fn sums(view: &View<'_>) -> Vec<[Value<'static>; 11]> {
    let activities = Activity::of_rank(view);
    let (scene, mut rows) = (Scene::new(view, &activities), Vec::new());
    for (device, gaps) in gaps(&scene) {
        let mut by_cause: BTreeMap<Cause, Vec<Gap>> = BTreeMap::new();
        gaps.into_iter().for_each(|gap| by_cause.entry(gap.cause).or_default().push(gap));
        let total = |gaps: &[Gap]| gaps.iter().map(|gap| gap.time.duration()).sum::<Ps>();
        let mut causes = Vec::from_iter(by_cause);
        causes.sort_by_key(|(_, gaps)| Reverse(total(gaps)));
        for (cause, gaps) in causes {
            let unblocked: IntervalSet = gaps.iter().filter(|gap| gap.sync.is_none()).map(|gap| gap.time).collect();
            let mut profile = scene.sample(&unblocked);
            for (call, gap) in gaps.iter().filter_map(|gap| Some((gap.sync?, gap))) {
                scene.add(&mut profile, scene.as_written(call), gap.time.duration());
            }
            let sampled = view.trace.profile.iter().flat_map(|_| &gaps);
            let sampled = IntervalSet::of(sampled.map(|gap| host_time(&scene, gap)));
            let (blame, longest) = (
                scene.blame_or_sampled(&profile, &sampled),
                gaps.iter().map(|gap| gap.time).max_by_key(|it| it.duration()),
            );
            rows.push([
                Value::Integer(view.rank.into()),
                Value::Text(device.to_owned().into()),
                Value::Text(cause.name().into()),
                Value::Time(total(&gaps).into()),
                Value::fraction(Some(total(&gaps)), scene.wall.size()),
                Value::Integer(gaps.len() as i128),
                Value::text(blame.call),
                Value::text(blame.line.as_ref().map(Line::source)),
                Value::text(blame.line.and_then(|line| line.function)),
                Value::time(longest.map(|longest| view.since_start(longest.start))),
                Value::time(longest.map(Interval::duration)),
            ]);
        }
    }
    rows
}

fn send_gaps(view: &View<'_>, sink: &mut dyn RowSink) -> Result<ControlFlow<()>, Error> {
    let activities = Activity::of_rank(view);
    let scene = Scene::new(view, &activities);
    let twin = scene.twin();
    for (device, gaps) in gaps(&scene) {
        // For each gap, the longest piece of one call.
        let mut busiest: Vec<Option<(Ps, SpanRef)>> = vec![None; gaps.len()];
        let mut first = 0;
        scene.partition(&scene.threads, gaps.iter().map(|gap| gap.time).collect(), |call, part| {
            first = partition_near(&gaps, first, |gap| gap.time.end <= part.start);
            for (gap, best) in
                gaps[first..].iter().zip(&mut busiest[first..]).take_while(|(gap, _)| gap.time.start < part.end)
            {
                *best = (*best).max(part.clip(gap.time).map(|piece| (piece.duration(), call)));
            }
        });
        for (gap, busiest) in gaps.iter().zip(busiest) {
            let call = gap.sync.or(busiest.map(|(_, call)| call));
            let sampled = || {
                let (sampled, thread) = twin.as_ref()?;
                let looks = sampled.looks(thread, &IntervalSet::of([host_time(&scene, gap)]));
                sampled.by_line(looks.into_iter()).first().map(|(line, _)| line.source())
            };
            let row = [
                Value::Integer(view.rank.into()),
                Value::Text(device.into()),
                Value::Time(view.since_start(gap.time.start)),
                Value::Time(WidePs::from(gap.time.duration())),
                Value::Text(gap.cause.name().into()),
                Value::text(call.map(|call| names::of_call(view.trace.name(scene.as_written(call))))),
                Value::text(scene.sites().source(call.and_then(|call| scene.site(call))).or_else(sampled)),
            ];
            if sink.row(&row).map_err(Error::Output)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
    Ok(ControlFlow::Continue(()))
}
