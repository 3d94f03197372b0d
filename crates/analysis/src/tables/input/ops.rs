//! The host's time in each stage of input.

use std::cmp::Reverse;
use std::io;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Catalog, Kind, Label, Track, WidePs};

use super::NO_INPUT;
use crate::input::waits::{is_data_loader, is_training_thread};
use crate::input::{pipeline, probe};
use crate::merge::{ByKey, Merge};
use crate::table::send;
use crate::totals::by_label;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "input-ops",
    about: "Each stage of input on the host, over all ranks and threads, by self time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: NO_INPUT,
    rows: |query, _, sink| {
        let rows = ranked(query.sum(summarize)?);
        let all = rows.iter().map(|(_, time)| time.own).sum();
        send(rows.iter().map(|row| cells(row, all)), sink)
    },
};

const COLUMNS: [Column; 6] = [
    Column::new("name", Unit::Symbol, "A tf.data iterator, an op that enqueues, a stage of Grain or a `DataLoader`"),
    Column::new(
        "class",
        Unit::Text,
        "`enqueue`, `read on demand`, `read in advance`, `preprocessing`, `loader wait` or `other`",
    ),
    Column::new("count", Unit::Count, "How often it was called"),
    Column::new("self_us", Unit::Time, "Its time without the stages and TensorFlow ops inside it on its thread"),
    Column::new("self_fraction", Unit::Fraction, "Its share of the self time of all rows"),
    Column::new("total_us", Unit::Time, "The sum of its durations"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Class {
    Enqueue,
    ReadOnDemand,
    ReadInAdvance,
    Preprocessing,
    LoaderWait,
    Other,
}

impl Class {
    fn name(self) -> &'static str {
        match self {
            Self::Enqueue => "enqueue",
            Self::ReadOnDemand => "read on demand",
            Self::ReadInAdvance => "read in advance",
            Self::Preprocessing => "preprocessing",
            Self::LoaderWait => "loader wait",
            Self::Other => "other",
        }
    }

    /// From the category that a loader gives its own stage.
    fn of_category(category: &str) -> Self {
        match category.to_ascii_lowercase().as_str() {
            "enqueue" => Self::Enqueue,
            "read" => Self::ReadOnDemand,
            "preprocessing" => Self::Preprocessing,
            "prefetch" => Self::LoaderWait,
            _ => Self::Other,
        }
    }

    fn of_label(label: &Label, catalog: &Catalog) -> Option<Self> {
        let name = &catalog[label.name];
        match label.kind {
            Kind::Input => Some(match name.rsplit_once("::") {
                Some((outer, stage)) if pipeline::reads_files(stage) => {
                    if outer.split("::").any(pipeline::runs_ahead) {
                        Self::ReadInAdvance
                    } else {
                        Self::ReadOnDemand
                    }
                }
                _ => Self::Preprocessing,
            }),
            Kind::Op if name.contains(":InfeedEnqueue") => Some(Self::Enqueue),
            Kind::Other if name.starts_with("MemcpyHToD") => Some(Self::Enqueue),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Time {
    count: u64,
    pub own: WidePs,
    total: WidePs,
}

impl Merge for Time {
    fn merge(&mut self, other: Self) {
        *self = Self { count: self.count + other.count, own: self.own + other.own, total: self.total + other.total };
    }
}

pub type Row = ((String, Class), Time);

pub fn summarize(view: &View<'_>) -> io::Result<Vec<Row>> {
    let catalog = &*view.trace.catalog;
    let declared = probe::labels_with(view, Attribute::Named("_ipl_stage_cat"), |category| {
        Some(Class::of_category(&category.text()?))
    })?;
    let mut classes = HashMap::default();
    for (label, id) in catalog.labels().iter().zip(0..) {
        classes.extend(declared.get(&id).copied().or_else(|| Class::of_label(label, catalog)).map(|class| (id, class)));
    }
    let stages: HashSet<&Label> = classes.keys().map(|&label| &catalog[label]).collect();
    let (mut rows, is_training) = (Vec::new(), is_training_thread(view.trace));
    let mut add = |label, class, count, own: Option<WidePs>, total: Option<WidePs>| {
        let time = own.zip(total).map(|(own, total)| Time { count, own, total });
        rows.extend(time.map(|time| ((catalog.name(label).to_owned(), class), time)));
    };

    for in_training in [true, false].into_iter().filter(|_| !stages.is_empty()) {
        let is_wanted = |track: &Track| track.is_thread() && is_training(track) == in_training;
        for (label, totals) in by_label(view, is_wanted, |label| label.kind == Kind::Op || stages.contains(label)) {
            let class = match classes.get(&label) {
                Some(Class::ReadOnDemand) if !in_training && declared.contains_key(&label) => Class::ReadInAdvance,
                Some(&class) => class,
                None => continue,
            };
            add(label, class, totals.count, totals.own(), totals.total());
        }
    }
    // The ops inside a `DataLoader` are its own work, and no rows here.
    if catalog.labels().iter().any(|label| is_data_loader(label, catalog)) {
        for (label, totals) in by_label(view, Track::is_thread, |label| is_data_loader(label, catalog)) {
            add(label, Class::LoaderWait, totals.count, totals.own(), totals.total());
        }
    }
    Ok(rows)
}

/// By self time.
pub fn ranked(stages: ByKey<(String, Class), Time>) -> Vec<Row> {
    let mut rows = Vec::from_iter(stages);
    rows.sort_unstable_by(|(a, a_time), (b, b_time)| (Reverse(a_time.own), a).cmp(&(Reverse(b_time.own), b)));
    rows
}

fn cells(((name, class), time): &Row, all: WidePs) -> [Value<'_>; COLUMNS.len()] {
    [
        Value::Text(name.into()),
        Value::Text(class.name().into()),
        Value::Integer(time.count.into()),
        Value::Time(time.own),
        Value::fraction(Some(time.own), all),
        Value::Time(time.total),
    ]
}
