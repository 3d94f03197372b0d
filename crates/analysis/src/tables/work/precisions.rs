//! Time per number format.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use steplens_model::WidePs;

use crate::cost::Precision;
use crate::merge::Merge;
use crate::table::send;
use crate::tables::{FLOP_RATE, FLOPS};
use crate::work::{Detail, Load, Work};
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "precisions",
    about: "The work's time in each number format",
    columns: &[
        Column::new(
            "precision",
            Unit::Text,
            "From an op's inputs, else guessed from its kernel's name; null if unknown",
        ),
        Column::new("self_us", Unit::Time, "The time of that work"),
        Column::new("self_fraction", Unit::Fraction, "Its share of all work"),
        FLOPS,
        FLOP_RATE,
    ],
    settings: &[],
    needs_arguments: true,
    when_empty: super::NO_WORK,
    rows: |query, _, sink| {
        let work = query.reduce(|view| Ok(Work::of(view, Detail::default())?.summary(view)))?;
        let mut sums: BTreeMap<Option<Precision>, (WidePs, Load)> = BTreeMap::new();
        for (_, item) in work.finish().0 {
            let (time, load) = sums.entry(item.precision).or_default();
            *time += item.own.unwrap_or(0);
            load.merge(item.own_load());
        }
        let (all, mut rows) = (sums.values().map(|&(time, _)| time).sum::<WidePs>(), Vec::from_iter(sums));
        rows.sort_by_key(|&(_, (time, _))| Reverse(time));
        let cells = |(precision, (time, load)): (Option<Precision>, (WidePs, Load))| {
            let name = Value::text(precision.map(Precision::name));
            [name, Value::Time(time), Value::fraction(Some(time), all), Value::integer(load.flops), load.flop_rate()]
        };
        send(rows.into_iter().map(cells), sink)
    },
};
