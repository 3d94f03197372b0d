//! How far the host runs ahead of each stream.

use steplens_model::{Kind, KindSet, Ps, SpanRef, Track, WidePs};

use crate::calls::Calls;
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "launches",
    about: "Each stream: how long its work waits between launch and start, and how much of it is queued",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no device work was recorded together with its launch",
    rows: |query, _, sink| send(query.summarize(rows)?.into_iter().flatten(), sink),
};

const COLUMNS: [Column; 12] = [
    RANK,
    Column::new("device", Unit::Text, "Its name within the rank"),
    Column::new("track", Unit::Text, "The stream"),
    Column::new("count", Unit::Count, "Its kernels, copies and programs whose launch was recorded"),
    Column::new(
        "delay_median_us",
        Unit::Time,
        "From the end of a launch to the start of its work. Near 0, the host is the limit",
    ),
    Column::detail("delay_p95_us", Unit::Time, "The 95th percentile of that"),
    Column::detail("delay_max_us", Unit::Time, "The longest"),
    Column::new("queue_mean", Unit::Real, "The work that is launched and has not begun, as each launch finds it"),
    Column::new("queue_max", Unit::Count, "The most. CUDA makes launches wait at about 1,024"),
    Column::new("call_mean_us", Unit::Time, "The mean duration of a launch"),
    Column::new("work_mean_us", Unit::Time, "The mean duration of the work"),
    Column::new("short_fraction", Unit::Fraction, "The share of the work that takes less time than its own launch"),
];

fn rows(view: &View<'_>) -> Vec<[Value<'static>; COLUMNS.len()]> {
    const LAUNCHED: KindSet = KindSet::DEVICE_WORK.with(Kind::Module);
    let trace = view.trace;
    let calls = (!trace.devices.is_empty()).then(|| Calls::or_warn(view));
    let row = |(stream, track): (&Track, u32)| {
        let (device, calls) =
            (&trace.devices[stream.device?], calls.as_ref().filter(|_| !stream.spans.links.is_empty())?);
        let work = view.spans(stream).filter(|&(_, label, _)| LAUNCHED.contains(trace.catalog[label].kind));
        let launched = work.filter_map(|(span, ..)| {
            let work = SpanRef { track, span: span as u32 };
            Some((trace.interval(calls.launch_of(work)?), trace.interval(work)))
        });
        let mut pairs: Vec<_> = launched.collect();
        let starts: Vec<Ps> = pairs.iter().map(|(_, work)| work.start).collect();
        pairs.sort_by_key(|(call, _)| call.start);
        let queued = pairs
            .iter()
            .enumerate()
            .map(|(earlier, (call, _))| earlier.saturating_sub(starts.partition_point(|&it| it <= call.start)));
        let mut delays: Vec<Ps> = pairs.iter().map(|(call, work)| (work.start - call.end).max(0)).collect();
        delays.sort_unstable();
        let (&longest, count) = (delays.last()?, pairs.len());
        let mean = |of: &dyn Fn(usize) -> Ps| {
            Value::Time((0..count).map(|pair| WidePs::from(of(pair))).sum::<WidePs>() / count as WidePs)
        };
        Some([
            Value::Integer(view.rank.into()),
            Value::Text(device.name.clone().into()),
            Value::Text(stream.name.clone().into()),
            Value::Integer(count as i128),
            Value::Time(delays[(count - 1) / 2].into()),
            Value::Time(delays[(count * 95).div_ceil(100) - 1].into()),
            Value::Time(longest.into()),
            Value::real(Some(queued.clone().sum::<usize>() as f64 / count as f64)),
            Value::integer(queued.max().map(|most| most as u64)),
            mean(&|pair| pairs[pair].0.duration()),
            mean(&|pair| pairs[pair].1.duration()),
            Value::fraction(
                Some(pairs.iter().filter(|(call, work)| work.duration() < call.duration()).count() as u64),
                count as u64,
            ),
        ])
    };
    trace.tracks.iter().zip(0..).filter(|(track, _)| track.kinds.intersects(LAUNCHED)).filter_map(row).collect()
}
