//! Each op, program or step as a point under the roofs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};
use steplens_model::WidePs;

use super::{note_unknowns, working_time};
use crate::activity::Activity;
use crate::cost::Precision;
use crate::merge::{ByRank, Merge};
use crate::table::send;
use crate::tables::{BANDWIDTH_UTILIZATION, BYTES, ESTIMATED, FLOP_UTILIZATION, FLOPS, HLO_OP, PROGRAM_ID, SOURCE};
use crate::view::View;
use crate::work::{Detail, Item, Key, Load, RunWork, Sort, Work};
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "roofline",
    about: "Each op, program or step of known cost: its rates, what limits it, and how near it comes to that limit",
    columns: &COLUMNS,
    settings: &[BY],
    needs_arguments: true,
    when_empty: "the cost of no op is known; in PyTorch, record with `record_shapes=True`",
    rows,
};

const BY: Setting = Setting::new(
    "by",
    Takes::Choice(&["op", "program", "step"]),
    "What a row is. The programs follow the row `all`, which like a step includes idle time",
);

const COLUMNS: [Column; 24] = [
    Column::new("name", Unit::Text, "The op, with its input shapes if it is PyTorch's; or the program or the step"),
    Column::new("count", Unit::Count, "An op's executions"),
    Column::new("total_us", Unit::Time, "Its time, summed over devices"),
    Column::new("flops_per_s", Unit::FlopRate, "`flops` over that time"),
    Column::new("bytes_per_s", Unit::ByteRate, "`bytes` over that time"),
    Column::new("intensity", Unit::Real, "Flops for each byte"),
    Column::new("bound_by", Unit::Text, "`compute`, `memory`, or a TPU's memory on the chip: whichever needs longest"),
    Column::new(
        "efficiency_fraction",
        Unit::Fraction,
        "The time that this resource needs at its peak, over `total_us`",
    ),
    Column::detail("precision", Unit::Text, "The number format of an op's arithmetic"),
    Column::detail("wasted_us", Unit::Time, "What its ops took beyond the time that they need"),
    Column { is_detail: true, ..FLOP_UTILIZATION },
    Column { is_detail: true, ..BANDWIDTH_UTILIZATION },
    Column::detail("model_flop_utilization_fraction", Unit::Fraction, "As in `overview`"),
    Column::detail("category", Unit::Text, "An op's category"),
    FLOPS,
    BYTES,
    Column::detail("peak_flops_per_s", Unit::FlopRate, "The rate that its mix of precisions could reach"),
    Column::detail("peak_bytes_per_s", Unit::ByteRate, "The peak bandwidth of the main memory"),
    ESTIMATED,
    HLO_OP,
    PROGRAM_ID,
    Column::detail("step", Unit::Number, "A step's position"),
    Column::detail("start_us", Unit::Time, "A step's start on the first rank that has it"),
    SOURCE,
];

#[derive(Default, Serialize, Deserialize)]
struct Point<'a> {
    name: String,
    load: Load,
    #[serde(skip)]
    op: Option<&'a (Key, Item)>,
    program_id: Option<u64>,
    /// Its position and start.
    step: Option<(usize, WidePs)>,
}

/// A rank's time for its work, and its steps.
type Timed = (WidePs, Vec<Point<'static>>);

fn rank(view: &View<'_>, by: &str) -> io::Result<(RunWork, ByRank<Timed>)> {
    let activities = || if by == "op" { Vec::new() } else { Activity::of_rank(view) };
    let (activities, work) = rayon::join(activities, || Work::of(view, Detail { scopes: false, steps: by == "step" }));
    let (work, devices) = (work?, Activity::principal(&activities).len() as WidePs);
    let steps = view.steps().filter(|(_, step)| step.is_whole).filter_map(|(position, step)| {
        Some(Point {
            name: step.name.clone(),
            load: work.steps.get(position)?.over(WidePs::from(view.clipped(step.window).duration()) * devices),
            step: Some((position, view.since_start(step.window.start))),
            ..Point::default()
        })
    });
    let steps = steps.collect();
    Ok((work.summary(view), ByRank::of(view, (working_time(view, &activities), steps))))
}

fn programs(items: &[(Key, Item)], working: WidePs) -> Vec<Point<'_>> {
    let (mut all, mut programs) = (Load::default(), BTreeMap::<_, (Load, WidePs)>::new());
    for (key, item) in items {
        all.merge(item.own_load());
        if key.sort == Sort::Instruction {
            let (load, time) =
                programs.entry((item.module.as_deref().unwrap_or_default(), key.program_id)).or_default();
            load.merge(item.own_load());
            *time += item.own.unwrap_or(0);
        }
    }
    let point = |((module, program_id), (load, time)): ((&str, Option<u64>), (Load, WidePs))| Point {
        name: program_id.map_or(module.to_owned(), |id| format!("{module}({id})")),
        load: load.over(time),
        program_id,
        ..Point::default()
    };
    let mut points: Vec<_> = programs.into_iter().map(point).collect();
    points.sort_by_key(|point| Reverse(point.load.time));
    points.insert(0, Point { name: "all".to_owned(), load: all.over(working), ..Point::default() });
    points
}

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let (by, mut working) = (options.choice(BY), 0);
    let mut steps: BTreeMap<Option<usize>, Point<'_>> = BTreeMap::new();
    let (work, ranks) = query.reduce(|view| rank(view, by))?;
    for (time, own_steps) in ranks.in_order() {
        working += time;
        for point in own_steps {
            let load = point.load;
            steps.entry(point.step.map(|(position, _)| position)).and_modify(|it| it.load.merge(load)).or_insert(point);
        }
    }
    let (items, peaks) = work.finish();
    note_unknowns(query, &items, &peaks);
    let points: Vec<Point<'_>> = match by {
        "step" => steps.into_values().collect(),
        "program" => programs(&items, working),
        _ => (items.iter())
            .map(|op @ (key, item)| Point {
                name: key.shapes.as_ref().map_or(key.name.clone(), |shapes| format!("{} {shapes}", key.name)),
                load: item.own_load(),
                op: Some(op),
                program_id: key.program_id,
                step: None,
            })
            .collect(),
    };
    let cells = points.iter().filter(|point| point.load.flops.or(point.load.bytes).is_some()).map(|point| {
        let (load, key, item) = (&point.load, point.op.map(|op| &op.0), point.op.map(|op| &op.1));
        [
            Value::Text(point.name.as_str().into()),
            Value::integer(item.map(|item| item.count)),
            Value::Time(load.time),
            load.flop_rate(),
            load.byte_rate(),
            load.intensity(),
            load.bound_by(),
            load.efficiency(),
            Value::text(item.and_then(|item| item.precision).map(Precision::name)),
            load.wasted(),
            load.flop_utilization(),
            load.bandwidth_utilization(),
            load.model_flop_utilization(),
            Value::text(item.and_then(|item| item.category.as_deref())),
            Value::integer(load.flops),
            Value::integer(load.bytes),
            load.peak_flop_rate(),
            Value::real(peaks.bandwidth()),
            load.estimated(),
            Value::text(key.filter(|key| key.sort == Sort::Instruction).map(|key| key.name.as_str())),
            Value::id(point.program_id),
            Value::integer(point.step.map(|(position, _)| position as u64)),
            Value::time(point.step.map(|(_, start)| start)),
            Value::text(item.and_then(|item| item.source.text())),
        ]
    });
    send(cells, sink)
}
