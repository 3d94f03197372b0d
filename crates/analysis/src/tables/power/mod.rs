//! Power, energy and hardware counters.

mod counters;
mod energy;
mod metrics;
mod units;
mod utilization;
mod watts;

use steplens_model::Trace;

use crate::{Column, Table, Unit};

pub static TABLES: &[&Table] = &[&watts::TABLE, &energy::TABLE, &counters::TABLE, &utilization::TABLE, &metrics::TABLE];

const DEVICE: Column = Column::new("device", Unit::Text, "The device, else the process or plane");

const SAMPLE: Column = Column::detail("sample", Unit::Text, "The reading of the hardware counters that it is from");

/// For each process, the name of the device that its tracks are on, else its own.
fn device_names(trace: &Trace) -> Vec<&str> {
    let mut names: Vec<&str> = trace.processes.iter().map(|process| process.name.as_str()).collect();
    for track in &trace.tracks {
        track.device.into_iter().for_each(|device| names[track.process] = &trace.devices[device].name);
    }
    names
}
