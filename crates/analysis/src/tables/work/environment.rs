//! What the job ran on.

use indexmap::IndexSet;

use crate::table::send;
use crate::tables::RANK;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "environment",
    about: "What each rank recorded of its machine, devices and software",
    columns: &[
        RANK,
        Column::new("name", Unit::Text, "The fact, mostly under its producer's name"),
        Column::new("value", Unit::Text, "Its value. Devices that differ in one give a row for each value"),
    ],
    settings: &[],
    needs_arguments: false,
    when_empty: "the trace records nothing of the machine or the software",
    rows: |query, _, sink| send(query.summarize(rows)?.into_iter().flatten(), sink),
};

/// These can hold secrets, and tables get shared.
const WITHHELD: [&str; 3] = ["command_line", "env", "token"];

fn rows(view: &View<'_>) -> Vec<[Value<'static>; 3]> {
    let (file, trace) = (view.file, view.trace);
    let general = [
        ("framework", file.framework.map(|framework| framework.name().to_owned())),
        ("host", file.host.clone()),
        ("world_size", file.world_size.map(|size| size.to_string())),
        ("devices", (!trace.devices.is_empty()).then(|| trace.devices.len().to_string())),
    ];
    let models = trace.devices.iter().map(|device| ("device_model", device.model.clone()));
    let recorded = trace.processes.iter().flat_map(|process| &process.properties);
    let recorded = recorded
        .filter(|(name, _)| !WITHHELD.iter().any(|word| name.to_lowercase().contains(word)))
        .map(|(name, value)| (name.as_str(), value.text().map(Into::into)));
    let facts = general.into_iter().chain(models).chain(recorded).filter_map(|(name, value)| Some((name, value?)));
    let row = |(name, value): (&str, String)| {
        [Value::Integer(view.rank.into()), Value::Text(name.to_owned().into()), Value::Text(value.into())]
    };
    facts.collect::<IndexSet<_>>().into_iter().map(row).collect()
}
