//! What `neuron-monitor` printed: one report after another, each beginning a line.
//!
//! A report has no time, only the length of the period that it covers. So time is the sum of those, from an unknown start.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::{Deserializer, Value};
use steplens_model::neuron::{Reading, Usage};
use steplens_model::words::counted;
use steplens_model::{Diagnostics, Interval, PS_PER_NS, Ps, Trace, WidePs, clamp_time};
use steplens_neuron::monitor::Report;
use steplens_recording::NeuronReading;

use crate::Cause;
use crate::limits::MAX_MONITOR_REPORT;
use crate::read::Decoded;
use crate::text::without_mark;

/// For a report that tells no period and follows none that does.
const USUAL_PERIOD_NS: u64 = 5_000_000_000;
const MOST_QUOTED: usize = 3;

pub fn read(bytes: Vec<u8>) -> Result<Decoded, Cause> {
    let mut rest = without_mark(&bytes).trim_ascii();
    let (mut usages, mut errors) = (BTreeMap::<Option<u32>, Usage>::new(), IndexSet::new());
    let (mut records, mut damaged, mut failed, mut time, mut period_ns) = (0, 0, 0, 0, USUAL_PERIOD_NS);
    while !rest.is_empty() {
        let Some(report) = take_report(&mut rest) else {
            damaged += 1;
            continue;
        };
        records += 1;
        period_ns = report.period_ns.unwrap_or(period_ns);
        time = clamp_time(WidePs::from(time) + WidePs::from(period_ns) * WidePs::from(PS_PER_NS));
        errors.extend(report.error);
        for runtime in report.runtimes {
            failed += runtime.errors.len() as u64;
            errors.extend(runtime.errors);
            let Some(record) = runtime.reading else { continue };
            add_reading(
                usages.entry(runtime.pid).or_insert(Usage { pid: runtime.pid, ..Usage::default() }),
                time,
                record,
            );
        }
        errors.truncate(MOST_QUOTED);
    }
    if records == 0 {
        return Err(Cause::Unusable("it begins like a log of neuron-monitor, but has no whole report".to_owned()));
    }

    let mut diagnostics = Diagnostics { dropped: damaged + failed, ..Diagnostics::default() };
    let faults = [
        (damaged > 0, format!("skipped what is no whole report in {}", counted(damaged, "place"))),
        (failed > 0, format!("dropped {} of figures that the monitor could not read", counted(failed, "group"))),
    ];
    diagnostics.warnings.extend(faults.into_iter().filter_map(|(is_there, warning)| is_there.then_some(warning)));
    diagnostics.warnings.extend(errors.iter().map(|error| format!("neuron-monitor said: {error}")));
    diagnostics.notes.push(match usages.is_empty() {
        true => "no report has figures of a program that uses Neuron, so there is no data".to_owned(),
        false => "neuron-monitor's reports have no times, so theirs are the sums of their periods".to_owned(),
    });
    let mut trace = Trace { extent: Some(Interval { start: 0, end: time }), ..Trace::default() };
    super::draw(&mut trace, usages.into_values().collect());
    Ok(Decoded { traces: vec![trace], records, diagnostics, ..Decoded::default() })
}

/// Takes a report off `rest`, or else what comes before the next line that may begin one.
fn take_report(rest: &mut &[u8]) -> Option<Report> {
    let mut values = Deserializer::from_slice(&rest[..rest.len().min(MAX_MONITOR_REPORT)]).into_iter::<Value>();
    let report = values.next().and_then(|value| Report::of(&value.ok()?));
    let next_line = || memchr::memmem::find(rest, b"\n{").unwrap_or(rest.len());
    let end = if report.is_some() { values.byte_offset() } else { next_line() };
    *rest = rest[end..].trim_ascii_start();
    report
}

pub fn add_reading(usage: &mut Usage, time: Ps, record: NeuronReading) {
    let NeuronReading { cores, host_bytes, device_bytes, completed, failed, device_type, .. } = record;
    let share = |millionths: u32| (f64::from(millionths) / 1e6).min(1.0);
    usage.device_type = usage.device_type.take().or(Some(device_type).filter(|it| !it.is_empty()));
    usage.readings.push(Reading {
        time,
        utilization: cores.iter().filter_map(|core| Some((core.index, share(core.utilization_ppm?)))).collect(),
        core_bytes: cores.iter().filter_map(|core| Some((core.index, core.bytes?))).collect(),
        device_bytes,
        host_bytes,
        completed,
        failed,
    });
}
