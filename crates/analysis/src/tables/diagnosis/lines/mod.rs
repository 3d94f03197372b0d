//! Time and memory per line of the user's code.

mod traced;

use std::sync::Arc;

use steplens_model::profile::Measures;
use steplens_model::{Framework, Kind, WidePs};

use self::traced::Times;
use crate::activity::Activity;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::{Line, how_to_get_lines};
use crate::intervals::IntervalSet;
use crate::sampled::Sampled;
use crate::sampled::spots::{By, Spot, Spots};
use crate::sampled::tally::{Tallies, Tally, ranked, shares};
use crate::table::send;
use crate::tables::profile::{LIVE, SAMPLES, UNDIVIDED, measure_cells, with_measures};
use crate::view::View;
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "lines",
    about: "Each line of the user's code, over all threads, processes and ranks, with its time and its memory",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "nothing ran in the trace",
    rows,
};

const COLUMNS: [Column; 36] = with_measures(
    &[
        Column::new("file", Unit::Text, "As the trace has it; null for the time that has no line"),
        Column::new(
            "line",
            Unit::Number,
            "The statement for samples and XLA's ops, and the start of the function for a traced call",
        ),
        Column::new("function", Unit::Text, "The function that it is in"),
        Column::new("device_us", Unit::Time, "The device work that it launched, with the backward pass of that"),
        Column::new("python_us", Unit::Time, "In Python code: its own, and that of the libraries that it calls"),
        Column::new(
            "native_us",
            Unit::Time,
            "In compiled code: ops, built-in functions and calls of a runtime, or XLA's ops on a CPU",
        ),
        Column::new(
            "wait_us",
            Unit::Time,
            "Sleeping, or waiting for a device, a lock, a thread or a collective; in samples, also for the GIL or a core",
        ),
        Column::new(
            "time_fraction",
            Unit::Fraction,
            "Its share of all device time; without a device or with samples, of all time but waiting",
        ),
        Column::detail("host_us", Unit::Time, "The sum of its times on the host"),
        Column::detail("source", Unit::Text, "`file:line`"),
    ],
    &[
        Column::new(
            "idle_us",
            Unit::Time,
            "The time that a device idled while the samples have the main thread there; null unless both were recorded",
        ),
        UNDIVIDED,
        SAMPLES,
        LIVE,
    ],
);

fn of_rank(view: &View<'_>) -> Vec<(Spot, Tally)> {
    let Some(sampled) = Sampled::of(view) else {
        return traced::of_rank(view, true).into_iter().map(|(line, times)| traced_row(line, times, None)).collect();
    };
    let mut tallies = Tallies::of(&sampled, By::Line);
    if !view.trace.has_device_work() {
        return tallies.finish();
    }
    add_idle_time(view, &mut tallies);
    let on_devices = traced::of_rank(view, false).into_iter();
    tallies
        .finish()
        .into_iter()
        .chain(on_devices.map(|(line, times)| traced_row(line, times, Some(&sampled))))
        .collect()
}

fn traced_row(line: Option<Line>, Times { device, host }: Times, sampled: Option<&Sampled<'_>>) -> (Spot, Tally) {
    let [python, native, wait] = [0, 1, 2].map(|part| host.map(|host| host[part]));
    let function: Arc<str> = line.as_ref().and_then(|line| line.function.as_deref()).unwrap_or_default().into();
    let spot = line.map_or(Spot::Library, |line| match sampled {
        Some(sampled) => Spot::At(sampled.whole_path(&line.file).into(), line.line, None),
        None => Spot::At(line.file.into(), line.line, Some(Arc::clone(&function))),
    });
    let text = sampled.zip(spot.place()).and_then(|(sampled, (file, line))| sampled.text_at(file, line));
    (
        spot,
        Tally {
            function,
            text,
            device,
            measures: Measures { python, native, wait, ..Measures::default() },
            ..Tally::default()
        },
    )
}

/// The mean over the rank's devices, shared out as the looks at the main thread that fall into it are.
fn add_idle_time(view: &View<'_>, tallies: &mut Tallies<'_>) {
    let activities = Activity::of_rank(view);
    let scene = Scene::new(view, &activities);
    let Some((sampled, thread)) = scene.twin().filter(|_| scene.has_device) else { return };
    let period = sampled.profile.recorder.period().unwrap_or(0);
    for core in &scene.cores {
        // Few looks fall into short gaps, so each stands for more than one in a long gap does.
        let (long, short) = core.idle.intervals().iter().partition::<Vec<_>, _>(|gap| gap.duration() >= 2 * period);
        for (gaps, is_scaled) in [(long, false), (short, true)] {
            let gaps: IntervalSet = gaps.into_iter().collect();
            let looks = sampled.looks(thread, &gaps);
            let (all, seen) =
                (gaps.size(), looks.iter().map(|look| WidePs::from(look.time.duration())).sum::<WidePs>());
            let scale = |time: WidePs| if is_scaled { time * WidePs::from(all) / seen.max(1) } else { time };
            let parts = looks.iter().map(|look| (look.stack, scale(look.time.duration().into())));
            for (stack, time) in parts.chain([(None, WidePs::from(all) - scale(seen))]).filter(|&(_, time)| time > 0) {
                let spot = stack.map_or(Spots::LIBRARY, |stack| tallies.spots.of(Some(stack)));
                *tallies.row(spot).device_idle.get_or_insert(0) += time / scene.cores.len() as WidePs;
            }
        }
    }
}

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let has_frames = |view: &View<'_>| view.trace.tracks.iter().any(|track| track.kinds.contains(Kind::Frame));
    let ranks = query.summarize(|view| (of_rank(view), has_frames(view), view.trace.profile.is_some()))?;
    let (has_frames, has_samples) = (ranks.iter().any(|rank| rank.1), ranks.iter().any(|rank| rank.2));
    let lines = ranked(ranks.into_iter().flat_map(|rank| rank.0));
    let has_device = lines.iter().any(|(_, tally)| tally.device.is_some());
    let weight = |tally: &Tally| if has_device { tally.device.unwrap_or(0) } else { tally.measures.cpu() };
    let all: WidePs = lines.iter().map(|(_, tally)| weight(tally)).sum();
    if has_device || !has_samples {
        let unplaced = lines.iter().filter(|(spot, _)| spot.place().is_none()).map(|(_, tally)| weight(tally)).sum();
        explain(query, [unplaced, all], has_device, has_frames);
    }
    match has_samples {
        true => send(sampled_cells(&lines), sink),
        false => {
            send(lines.iter().map(|(spot, tally)| cells(spot, tally, Value::fraction(Some(weight(tally)), all))), sink)
        }
    }
}

/// Notes why some of a trace's time has no line.
fn explain(query: &Query<'_>, [unplaced, all]: [WidePs; 2], has_device: bool, has_frames: bool) {
    let framework = query.files().find_map(|file| file.info.framework);
    if unplaced > 0 && unplaced * 100 >= all {
        let how = match framework {
            _ if has_frames => {
                "; it was launched before the recording, or ran in no function of yours that was traced".to_owned()
            }
            framework => framework.map(|it| format!("; {}", how_to_get_lines(it))).unwrap_or_default(),
        };
        let place = if has_device { "device" } else { "host" };
        query.remarks.note(format!("{}% of the {place} time has no line{how}", unplaced * 100 / all));
    }
    if unplaced < all && has_frames && framework == Some(Framework::PyTorch) {
        query
            .remarks
            .note("PyTorch's stacks place time by function, not by statement: a line is where its function begins");
    }
}

/// The rows of a run with samples.
pub fn sampled_cells(lines: &[(Spot, Tally)]) -> impl ExactSizeIterator<Item = Vec<Value<'_>>> {
    let share = shares(lines);
    lines.iter().map(move |(spot, tally)| cells(spot, tally, share(tally)))
}

fn cells<'a>(spot: &'a Spot, tally: &'a Tally, share: Value<'a>) -> Vec<Value<'a>> {
    let (place, measures) = (spot.place(), &tally.measures);
    let mut row = vec![
        Value::text(place.map(|(file, _)| file)),
        Value::integer(place.map(|(_, line)| line)),
        Value::text(Some(&*tally.function).filter(|name| !name.is_empty())),
        Value::time(tally.device),
        Value::time(measures.python),
        Value::time(measures.native),
        Value::time(measures.wait),
        share,
        Value::time(measures.wall()),
        Value::text(place.map(|(file, line)| format!("{file}:{line}"))),
    ];
    row.extend(measure_cells(measures, tally.text.as_deref()));
    row.extend([tally.device_idle, measures.undivided].map(Value::time));
    row.extend([measures.samples, measures.live_bytes].map(Value::integer));
    row
}
