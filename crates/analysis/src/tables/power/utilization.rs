//! How busy each unit of a TPU was, by its hardware counters.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::units::{CHIPS, Chip, FORMULAS, Formula, Part, Place};
use super::{DEVICE, SAMPLE, counters, device_names};
use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "unit-utilization",
    about: "Each unit of a TPU's cores, with its work against the most that it could have done",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no hardware counter of a TPU v6e or v7x was recorded; set `tpu_perf_counters` in the profiler's \
                 advanced configuration",
    rows: |query, _, sink| send(query.try_summarize(of_rank)?.into_iter().flatten(), sink),
};

const COLUMNS: [Column; 9] = [
    RANK,
    DEVICE,
    Column::new("core", Unit::Number, "The TensorCore or SparseCore within the chip"),
    Column::new("unit", Unit::Text, "The unit. What follows a colon is a part or an aspect of it"),
    Column::new("achieved", Unit::Real, "What it did"),
    Column::new("peak", Unit::Real, "The most that it could have done in the cycles that were counted"),
    Column::new("measure", Unit::Text, "What those two count: `instructions`, `cycles` or `bytes`"),
    Column::new("utilization_fraction", Unit::Fraction, "The one over the other"),
    SAMPLE,
];

/// For each part of each core, the sum of the counters of each event.
type Reading = BTreeMap<(Part, u32), BTreeMap<String, f64>>;

fn of_rank(view: &View<'_>) -> io::Result<Vec<[Value<'static>; COLUMNS.len()]>> {
    let (trace, mut readings) = (view.trace, BTreeMap::<_, Reading>::new());
    for counter in counters::selected(view)? {
        if let Some(Place { part, core, event }) = Place::of(&counter.name.to_ascii_lowercase()) {
            let events =
                readings.entry((counter.process, counter.reading)).or_default().entry((part, core)).or_default();
            *events.entry(event.to_owned()).or_default() += counter.values.iter().sum::<f64>();
        }
    }
    let (devices, mut rows) = (device_names(trace), Vec::new());
    for (&(process, track), reading) in &readings {
        let model = trace.processes[process].property("device_type_string").text().unwrap_or("an unnamed chip".into());
        let Some(chip) = CHIPS.iter().find(|chip| model.contains(chip.model)) else {
            view.remarks.note(format!("the units of {model} are not known; `counters` has its counters"));
            continue;
        };
        let cores: BTreeSet<u32> = reading.keys().map(|&(_, core)| core).collect();
        for (core, formula) in cores.into_iter().flat_map(|core| FORMULAS.iter().map(move |formula| (core, formula))) {
            let Some(achieved) = achieved(reading, formula, core) else { continue };
            let peak = peak(reading, formula, core, chip);
            rows.push([
                Value::Integer(view.rank.into()),
                Value::Text(devices[process].to_owned().into()),
                Value::Integer(core.into()),
                Value::Text(formula.unit.into()),
                Value::real(Some(achieved)),
                Value::real(peak),
                Value::Text(formula.measure.into()),
                Value::real(peak.map(|peak| achieved / peak)),
                Value::text(track.map(|track| trace.tracks[track].name.clone())),
            ]);
        }
    }
    Ok(rows)
}

/// None if not one of its counters was recorded.
fn achieved(reading: &Reading, formula: &Formula, core: u32) -> Option<f64> {
    let events = reading.get(&(formula.part, core))?;
    events.iter().filter_map(|(event, count)| Some(formula.weight(event)? * count)).reduce(|a, b| a + b)
}

fn peak(reading: &Reading, formula: &Formula, core: u32, chip: &Chip) -> Option<f64> {
    let cycles = formula.part.clocks().iter().find_map(|&(part, event)| reading.get(&(part, core))?.get(event))?;
    Some(cycles * (formula.per_cycle)(chip))
}
