//! Time per kernel.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Kind, WidePs};

use crate::merge::{ByKey, Merge, merge_by_key};
use crate::rules::Class;
use crate::table::send;
use crate::totals::{Totals, by_label};
use crate::view::View;
use crate::{Column, Table, Unit, Value, demangle};

pub static TABLE: Table = Table {
    name: "kernels",
    about: "Each kernel name, over all ranks, by total time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: false,
    when_empty: "no GPU kernel was recorded; a TPU's work is in `hlo-ops`, and a CPU's in `ops`",
    rows: |query, _, sink| send(rows(query.reduce(|view| Ok(summarize(view)))?).iter().map(Row::cells), sink),
};

const COLUMNS: [Column; 8] = [
    Column::new("name", Unit::Symbol, "Its name, demangled. A kernel is whatever the trace files as one"),
    Column::detail("class", Unit::Text, "`compute`, `communication`, `copy` or `wait`, by the rules"),
    Column::new("count", Unit::Count, "How often it ran"),
    Column::new("total_us", Unit::Time, "The sum of its durations"),
    Column::new("total_fraction", Unit::Fraction, "Its share of the time of all kernels"),
    Column::new("mean_us", Unit::Time, "Its mean duration"),
    Column::detail("min_us", Unit::Time, "Its shortest duration"),
    Column::detail("max_us", Unit::Time, "Its longest duration"),
];

#[derive(Serialize, Deserialize)]
pub struct Kernel {
    totals: Totals,
    class: Option<Class>,
}

impl Merge for Kernel {
    fn merge(&mut self, other: Self) {
        self.totals.merge(other.totals);
        self.class = self.class.max(other.class);
    }
}

pub struct Row {
    name: String,
    kernel: Kernel,
    all_kernels: WidePs,
}

pub type Kernels = ByKey<String, Kernel>;

pub fn summarize(view: &View<'_>) -> Kernels {
    let catalog = &*view.trace.catalog;
    let totals = by_label(view, |track| track.kinds.contains(Kind::Kernel), |label| label.kind == Kind::Kernel);
    let kernels = totals
        .into_par_iter()
        .map(|(label, totals)| (catalog[label].name, Kernel { totals, class: view.class(label) }));
    let by_name = Vec::from_iter(merge_by_key(kernels.collect::<Vec<_>>())).into_par_iter();
    merge_by_key(by_name.map(|(name, kernel)| (demangle(&catalog[name]).into_owned(), kernel)).collect::<Vec<_>>())
}

pub fn rows(kernels: Kernels) -> Vec<Row> {
    let all_kernels = kernels.values().filter_map(|kernel| kernel.totals.total()).sum();
    let mut rows: Vec<_> = kernels.into_iter().map(|(name, kernel)| Row { name, kernel, all_kernels }).collect();
    rows.par_sort_by(|a, b| a.order().cmp(&b.order()));
    rows
}

impl Row {
    fn order(&self) -> impl Ord {
        (Reverse(self.kernel.totals.total()), &self.name)
    }

    pub fn cells(&self) -> [Value<'_>; COLUMNS.len()] {
        let totals = &self.kernel.totals;
        [
            Value::Text(self.name.as_str().into()),
            Value::text(self.kernel.class.map(Class::name)),
            Value::Integer(totals.count.into()),
            Value::time(totals.total()),
            Value::fraction(totals.total(), self.all_kernels),
            Value::time(totals.mean()),
            Value::time(totals.min()),
            Value::time(totals.max()),
        ]
    }
}
