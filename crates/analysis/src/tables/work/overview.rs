//! The figures that sum a run up, as one row.

use std::io;

use serde::{Deserialize, Serialize};
use steplens_model::WidePs;

use crate::activity::Activity;
use crate::cost::Precision;
use crate::merge::{ByRank, Merge};
use crate::table::send;
use crate::tables::input;
use crate::tables::roofline::{note_unknowns, working_time};
use crate::timing::{RankTimes, rank_times, step_times, wall_time};
use crate::view::View;
use crate::work::{Detail, Item, Key, Load, RunWork, Sort, Work, is_remat};
use crate::{Breakdown, Column, Error, Place, Query, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "overview",
    about: "The run in one row: step time and its parts, and how well the hardware is used",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: super::NO_WORK,
    rows: |query, _, sink| send(row(query)?, sink),
};

const COLUMNS: [Column; 21] = [
    Column::new("steps", Unit::Count, "Of the rank that has most"),
    Column::new("step_mean_us", Unit::Time, "The mean duration of a step, of the kind that takes most time"),
    Column::new("step_stddev_us", Unit::Time, "Its standard deviation"),
    Column::new("measured_on", Unit::Text, "`device`, or `host` if there is none"),
    Column::new("compute_fraction", Unit::Fraction, "Of the steps' time, or without steps of the work's span"),
    Column::new("comm_exposed_fraction", Unit::Fraction, "With communication and no computation"),
    Column::new("copy_exposed_fraction", Unit::Fraction, "With a copy or a fill and nothing else"),
    Column::new("idle_fraction", Unit::Fraction, "With none of the three. These four add up to 1"),
    Column::new("input_fraction", Unit::Fraction, "Lost to input, as in `input-summary`"),
    Column::new(
        "duty_cycle_fraction",
        Unit::Fraction,
        "Of the devices' spans: busy, and not waiting for the host's data",
    ),
    Column::new("flops_per_s", Unit::FlopRate, "Of one device, over its span, idle time included"),
    Column::new("flop_utilization_fraction", Unit::Fraction, "That over the peak for each op's precision"),
    Column::new(
        "model_flop_utilization_fraction",
        Unit::Fraction,
        "The same of matrix products, convolutions and attention alone, without what XLA marks as computed again",
    ),
    Column::new("bytes_per_s", Unit::ByteRate, "Of one device, over its span"),
    Column::new("bandwidth_utilization_fraction", Unit::Fraction, "The rate to and from its main memory over the peak"),
    Column::new("costed_fraction", Unit::Fraction, "The share of the work's time whose cost is known"),
    Column::new(
        "low_precision_fraction",
        Unit::Fraction,
        "The share in 16 bits or fewer, of the time of known precision",
    ),
    Column::new("remat_fraction", Unit::Fraction, "The share of XLA's instructions that compute something again"),
    Column::new("devices", Unit::Count, "With work"),
    Column::new("device_model", Unit::Text, "The product whose peaks apply"),
    Column::new("estimated", Unit::Flag, "Whether any cost is from our model rather than from the trace"),
];

/// A TPU is not working while one of these runs.
const WAITS: [&str; 7] =
    ["infeed", "outfeed", "host send", "host recv", "host send-done", "host recv-done", "async-done"];

#[derive(Serialize, Deserialize)]
struct Rank {
    times: RankTimes,
    devices: Vec<Breakdown>,
    working: WidePs,
    input: Option<(f64, WidePs)>,
}

fn rank(view: &View<'_>) -> io::Result<(RunWork, ByRank<Rank>)> {
    let (activities, work) = rayon::join(|| Activity::of_rank(view), || Work::of(view, Detail::default()));
    let devices = Activity::principal(&activities).into_iter().filter(|activity| activity.device.is_some());
    let spent = |it: &Activity| Some(it.breakdown(view.selected(it.extent()?).intervals().iter().copied()));
    let rank = Rank {
        times: rank_times(view, &activities),
        devices: devices.filter_map(spent).collect(),
        working: working_time(view, &activities),
        input: Some(input::share(view)).and_then(|share| Some((share.fraction()?, share.wall))),
    };
    Ok((work?.summary(view), ByRank::of(view, rank)))
}

fn row(query: &Query<'_>) -> Result<Option<[Value<'static>; COLUMNS.len()]>, Error> {
    let (work, ranks) = query.reduce(rank)?;
    let ranks = ranks.in_order();
    let devices: Vec<Breakdown> = ranks.iter().flat_map(|rank| rank.devices.iter().copied()).collect();
    let working = ranks.iter().map(|rank| rank.working).sum();
    let inputs = ranks.iter().filter_map(|rank| rank.input).map(|(share, wall)| (share * wall as f64, wall as f64));
    let input = inputs.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).map(|(lost, wall)| lost / wall);
    let times: Vec<_> = ranks.into_iter().map(|rank| rank.times).collect();
    let Some(wall) = wall_time(&times) else { return Ok(None) };
    let (items, peaks) = work.finish();
    note_unknowns(query, &items, &peaks);

    let mut load = Load::default();
    items.iter().for_each(|(_, item)| load.merge(item.own_load()));
    let own = |is_wanted: &dyn Fn(&Key, &Item) -> bool| -> WidePs {
        items.iter().filter(|(key, item)| is_wanted(key, item)).filter_map(|(_, item)| item.own).sum()
    };
    let waiting =
        own(&|_, item| item.kernels.is_none() && item.category.as_deref().is_some_and(|it| WAITS.contains(&it)));
    let busy = devices.iter().map(Breakdown::busy).sum::<WidePs>() - waiting;
    let low = own(&|_, item| item.precision >= Some(Precision::Bf16));
    let of_xla = own(&|key, _| key.sort == Sort::Instruction);
    let (steps, spent, load) = (step_times(&times), wall.breakdown, load.over(working));
    let share = |part: WidePs| Value::fraction(Some(part), spent.wall);
    Ok(Some([
        Value::integer(steps.iter().map(|kind| kind.count as u64).reduce(|a, b| a + b)),
        Value::time(steps.first().map(|kind| kind.mean)),
        Value::time(steps.first().map(|kind| kind.deviation)),
        Value::Text(wall.place.name().into()),
        share(spent.compute),
        share(spent.comm_exposed),
        share(spent.copy_exposed),
        share(spent.idle()),
        Value::real(input),
        Value::fraction(Some(busy.max(0)), devices.iter().map(|device| device.wall).sum::<WidePs>()),
        load.flop_rate(),
        load.flop_utilization(),
        load.model_flop_utilization(),
        load.byte_rate(),
        load.bandwidth_utilization(),
        Value::fraction(Some(own(&|_, item| item.load.flops.is_some())), own(&|_, _| true)),
        Value::fraction(Some(low), own(&|_, item| item.precision.is_some())),
        Value::fraction(Some(own(&|key, item| is_remat(&key.name, item.op.as_deref()))), of_xla),
        Value::Integer(devices.len() as i128),
        Value::text(peaks.model.filter(|_| wall.place == Place::Device)),
        load.estimated(),
    ]))
}
