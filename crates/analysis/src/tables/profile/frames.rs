//! Every function of a profile that has nothing but stacks.

use std::cmp::Reverse;

use steplens_model::profile::Function;

use crate::sampled::Sampled;
use crate::sampled::series::{SeriesSummary, by_function, unit_of};
use crate::table::send;
use crate::view::View;
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "frames",
    about: "Each function of a pprof profile or of folded stacks, those of libraries too, by one of its measures",
    columns: &COLUMNS,
    settings: &[BY],
    needs_arguments: false,
    when_empty: "the run is neither a pprof profile nor folded stacks, or has nothing of that measure",
    rows,
};

const BY: Setting =
    Setting::new("by", Takes::Text, "The measure, as `report` lists them; by default the profile's own choice");

const COLUMNS: [Column; 12] = [
    Column::new("self_fraction", Unit::Fraction, "Its own share of the measure"),
    Column::detail("total_fraction", Unit::Fraction, "Its share with all that it calls"),
    Column::new("self_us", Unit::Time, "Its own, if the measure is a time"),
    Column::new("total_us", Unit::Time, "The same with all that it calls"),
    Column::new("self_bytes", Unit::Bytes, "Its own, if the measure is a size"),
    Column::new("total_bytes", Unit::Bytes, "The same with all that it calls"),
    Column::new("self_count", Unit::Count, "Its own, if the measure is anything else"),
    Column::new("total_count", Unit::Count, "The same with all that it calls"),
    Column::new("function", Unit::Symbol, "Its name; null for what has no stack"),
    Column::new("file", Unit::Text, "As the profile has it"),
    Column::detail("line", Unit::Number, "Where it begins"),
    Column::detail("measure", Unit::Text, "The profile's name for what is measured"),
];

pub type Row = [Value<'static>; COLUMNS.len()];

/// By the measure at `position`, the most first.
pub fn of_rank(view: &View<'_>, position: usize) -> Vec<Row> {
    let Some(sampled) = Sampled::of(view) else { return Vec::new() };
    let Some(series) = sampled.totals().and_then(|totals| totals.series.get(position)) else { return Vec::new() };
    let placed = by_function(sampled.code, series).into_iter().map(|(id, sums)| (Some(&sampled.code[id]), sums));
    let stackless = series.values.iter().filter(|(stack, _)| stack.is_none()).map(|&(_, value)| (None, [value; 2]));
    let (mut functions, all): (Vec<_>, _) = (placed.chain(stackless).collect(), series.total());
    functions.sort_by_key(|&(function, sums)| (Reverse(sums), function.map(|it| (&it.name, &it.file, it.first_line))));
    let row = |(function, [own, total]): (Option<&Function>, [i128; 2])| {
        let is = |unit, amount| (unit_of(series) == unit).then_some(amount);
        [
            Value::fraction(Some(own), all),
            Value::fraction(Some(total), all),
            Value::time(is(Unit::Time, own)),
            Value::time(is(Unit::Time, total)),
            Value::integer(is(Unit::Bytes, own)),
            Value::integer(is(Unit::Bytes, total)),
            Value::integer(is(Unit::Count, own)),
            Value::integer(is(Unit::Count, total)),
            Value::text(function.map(|it| it.name.to_string())),
            Value::text(function.map(|it| it.file.to_string()).filter(|file| !file.is_empty())),
            Value::integer(function.map(|it| it.first_line).filter(|&line| line > 0)),
            Value::Text(series.name.clone().into()),
        ]
    };
    functions.into_iter().map(row).collect()
}

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let all = SeriesSummary::all(query)?;
    if all.is_empty() {
        return Ok(());
    }
    let position = options.text(BY).map_or(Ok(0), |name| SeriesSummary::find(&all, name))?;
    send(query.summarize(|view| of_rank(view, position))?.into_iter().flatten(), sink)
}
