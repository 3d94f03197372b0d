//! Time and memory per function of the user's code.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::WidePs;
use steplens_model::profile::StackId;

use super::{LIVE, NO_PROFILE, SAMPLES, UNDIVIDED, measure_cells, with_measures};
use crate::sampled::Sampled;
use crate::sampled::spots::{By, Spot};
use crate::sampled::tally::{Tallies, Tally, ranked, shares};
use crate::table::send;
use crate::view::View;
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "functions",
    about: "Each function of the user's code that was sampled, over all threads and processes",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: NO_PROFILE,
    rows,
};

const COLUMNS: [Column; 35] = with_measures(
    &[
        Column::new("file", Unit::Text, "As the interpreter has it; null for the time that has no line"),
        Column::new("line", Unit::Number, "Where it begins"),
        Column::new("function", Unit::Text, "Its name, without its class"),
        Column::new("total_us", Unit::Time, "Running or waiting, in it and in the user's functions that it calls"),
        Column::new("time_fraction", Unit::Fraction, "Its own share of all time but waiting"),
        Column::new("python_us", Unit::Time, "In Python code: its own, and that of the libraries that it calls"),
        Column::new("native_us", Unit::Time, "In compiled code"),
        Column::new("wait_us", Unit::Time, "Blocked, or waiting for the GIL or for a core"),
    ],
    &[
        Column::detail("source", Unit::Text, "`file:line`"),
        Column::new("device_us", Unit::Time, "The device's time, where the profile itself charges that to stacks"),
        UNDIVIDED,
        SAMPLES,
        LIVE,
    ],
);

fn of_rank(view: &View<'_>) -> Vec<(Spot, Tally)> {
    let Some(sampled) = Sampled::of(view) else { return Vec::new() };
    let (mut tallies, mut own) = (Tallies::of(&sampled, By::Function), HashMap::<StackId, WidePs>::default());
    let samples = sampled.processes().flat_map(|process| &process.threads).flat_map(|thread| sampled.samples(thread));
    let summed = sampled.totals().into_iter().flat_map(|totals| &totals.stacks);
    let summed = summed.filter(|it| !sampled.code.frame(it.stack).function.is_empty());
    let times = samples
        .map(|it| (it.stack, it.time.duration()))
        .chain(summed.filter_map(|it| Some((Some(it.stack), it.wall?))));
    for (statement, time) in times.filter_map(|(stack, time)| Some((sampled.statement(stack)?, time))) {
        *own.entry(statement).or_default() += WidePs::from(time);
    }
    add_totals(&sampled, own.into_iter().collect(), &mut tallies);
    tallies.finish()
}

/// Passes each statement's time up to its callers. A function that calls itself counts only where it is outermost.
fn add_totals(sampled: &Sampled<'_>, mut waiting: BTreeMap<StackId, WidePs>, tallies: &mut Tallies<'_>) {
    let mut callees: HashMap<Option<StackId>, Vec<(StackId, WidePs)>> = HashMap::default();
    while let Some((statement, time)) = waiting.pop_last() {
        let caller = sampled.statement(sampled.code[statement].parent);
        caller.into_iter().for_each(|caller| *waiting.entry(caller).or_default() += time);
        callees.entry(caller).or_default().push((statement, time));
    }
    let mut path = vec![(usize::MAX, callees.remove(&None).unwrap_or_default())];
    let mut open: HashMap<usize, usize> = HashMap::default();
    while let Some((caller, rest)) = path.last_mut() {
        let Some((statement, time)) = rest.pop() else {
            open.entry(*caller).and_modify(|calls| *calls -= 1);
            path.pop();
            continue;
        };
        let spot = tallies.spots.of(Some(statement));
        let calls = open.entry(spot).or_default();
        *calls += 1;
        *tallies.row(spot).total.get_or_insert(0) += if *calls == 1 { time } else { 0 };
        path.push((spot, callees.remove(&Some(statement)).unwrap_or_default()));
    }
}

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let functions = ranked(query.summarize(of_rank)?.into_iter().flatten());
    let share = shares(&functions);
    let cells = functions.iter().map(|(spot, tally)| {
        let (place, measures) = (spot.place(), &tally.measures);
        let mut row = vec![
            Value::text(place.map(|(file, _)| file)),
            Value::integer(place.map(|(_, line)| line).filter(|&line| line > 0)),
            Value::text(Some(&*tally.function).filter(|name| !name.is_empty())),
            Value::time(if place.is_some() { tally.total } else { measures.wall() }),
            share(tally),
            Value::time(measures.python),
            Value::time(measures.native),
            Value::time(measures.wait),
        ];
        row.extend(measure_cells(measures, tally.text.as_deref().filter(|_| &*tally.function != "<module>")));
        row.push(Value::text(place.map(|(file, line)| format!("{file}:{line}"))));
        row.extend([measures.device, measures.undivided].map(Value::time));
        row.extend([measures.samples, measures.live_bytes].map(Value::integer));
        row
    });
    send(cells, sink)
}
