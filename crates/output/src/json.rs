//! JSON, as scripts rely on it: plain numbers, the unit in the name, null for unknown.

use std::io::{self, Write};

use serde_json::{Map, Value as Json, json};
use steplens_analysis::{
    Column, Finding, Messages, NeuronSummary, ProfileSummary, Report, Section, SeriesSummary, Setting, StepTimes,
    Table, Takes, Unit, Value, WallTime, topic_of,
};
use steplens_model::profile::Measures;

use super::{TableWriter, microseconds, push_plain};

/// Changes only if a script that was written against an earlier one would break.
pub const SCHEMA: u32 = 1;

/// Writes one row to a line, as the rows come.
pub struct JsonWriter<W> {
    out: W,
    /// What precedes each column's value.
    keys: Vec<String>,
    line: Vec<u8>,
    separator: &'static [u8],
}

impl<W: Write> JsonWriter<W> {
    /// Begins the document.
    pub fn new(table: &Table, mut out: W) -> io::Result<Self> {
        let names: Vec<_> = table.columns.iter().map(|column| column.name).collect();
        write!(out, r#"{{"schema":{SCHEMA},"table":{},"columns":{},"rows":["#, json!(table.name), json!(names))?;
        let keys =
            names.iter().enumerate().map(|(i, name)| format!("{}{}:", if i == 0 { '{' } else { ',' }, json!(name)));
        Ok(Self { out, keys: keys.collect(), line: Vec::new(), separator: b"\n" })
    }
}

impl<W: Write> TableWriter for JsonWriter<W> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        self.line.clear();
        self.line.extend_from_slice(std::mem::replace(&mut self.separator, b",\n"));
        for (key, value) in self.keys.iter().zip(row) {
            self.line.extend_from_slice(key.as_bytes());
            match value {
                Value::Null => self.line.extend_from_slice(b"null"),
                Value::Text(text) => push_string(text, &mut self.line)?,
                _ => push_plain(value, &mut self.line),
            }
        }
        self.line.push(b'}');
        self.out.write_all(&self.line)
    }

    fn finish(mut self: Box<Self>, messages: &Messages) -> io::Result<()> {
        let end = format!(r#"],"warnings":{},"notes":{}}}"#, json!(messages.warnings), json!(messages.notes));
        writeln!(self.out, "\n{}", inert(&end))
    }
}

fn push_string(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    if text.is_ascii() {
        return Ok(serde_json::to_writer(out, text)?);
    }
    out.write_all(inert(&json!(text).to_string()).as_bytes())
}

/// JSON need not escape the control characters past ASCII, but a terminal obeys them.
pub fn inert(json: &str) -> String {
    json.chars()
        .map(|c| if matches!(c, '\u{80}'..='\u{9f}') { format!("\\u{:04x}", c as u32) } else { c.to_string() })
        .collect()
}

/// What a table is, without its rows.
pub fn table_json(table: &Table) -> Json {
    let column = |column: &Column| json!({"name": column.name, "unit": column.unit.name(), "about": column.about, "detail": column.is_detail});
    let setting = |setting: &Setting| {
        let choices = if let Takes::Choice(words) = setting.takes { Some(words) } else { None };
        json!({"name": setting.name, "about": setting.about, "takes": setting.takes.name(), "choices": choices})
    };
    json!({
        "name": table.name,
        "about": table.about,
        "when_empty": table.when_empty,
        "columns": table.columns.iter().map(column).collect::<Json>(),
        "options": table.settings.iter().map(setting).collect::<Json>(),
        "topic": topic_of(table),
    })
}

/// The key of an amount of time, bytes or anything else, which ends in its unit.
pub fn amount_key(name: &str, unit: Unit) -> String {
    format!("{name}_{}", unit.name())
}

/// Its value.
pub fn amount_json(amount: i128, unit: Unit) -> Json {
    if unit == Unit::Time {
        microseconds(amount).into()
    } else {
        i64::try_from(amount).map_or((amount as f64).into(), Json::from)
    }
}

/// The whole report.
pub fn report_json(report: &Report) -> Json {
    let of_kind = |steps: &StepTimes| {
        json!({
            "count": steps.count,
            "inferred": steps.inferred,
            "median_us": microseconds(steps.median),
            "mean_us": microseconds(steps.mean),
            "p95_us": microseconds(steps.p95),
            "min_us": microseconds(steps.min),
            "max_us": microseconds(steps.max),
            "kind": steps.kind,
        })
    };
    let steps = report.steps.first().map(|main| {
        let mut steps = of_kind(main);
        steps["count"] = report.steps.iter().map(|kind| kind.count).sum::<usize>().into();
        steps["kinds"] = report.steps.iter().filter(|steps| steps.kind.is_some()).map(of_kind).collect();
        steps
    });
    let breakdown = report.wall_time.map(|WallTime { place, is_of_steps, breakdown }| {
        json!({
            "measured_on": place.name(),
            "over": if is_of_steps { "steps" } else { "span" },
            "wall_us": microseconds(breakdown.wall),
            "compute_us": microseconds(breakdown.compute),
            "comm_exposed_us": microseconds(breakdown.comm_exposed),
            "copy_exposed_us": microseconds(breakdown.copy_exposed),
            "idle_us": microseconds(breakdown.idle()),
            "comm_us": microseconds(breakdown.comm),
            "comm_overlapped_us": microseconds(breakdown.comm_overlapped()),
            "copy_us": microseconds(breakdown.copy),
        })
    });
    json!({
        "schema": SCHEMA,
        "run": report.run,
        "framework": report.framework.map(|framework| framework.name()),
        "ranks": report.ranks,
        "world_size": report.world_size,
        "devices": report.devices,
        "device_models": report.device_models,
        "start_epoch_ns": report.start.map(|ps| (ps / 1000).to_string()),
        "duration_us": microseconds(report.duration),
        "records": report.records,
        "steps": steps,
        "breakdown": breakdown,
        "profile": report.profile.as_ref().map(profile_json),
        "neuron": report.neuron.as_ref().map(neuron_json),
        "findings": report.findings.iter().map(finding_json).collect::<Json>(),
        "top": report.sections.iter().map(|section| (section.table.name.to_owned(), section_json(section))).collect::<Map<_, _>>(),
        "warnings": report.messages.warnings,
        "notes": report.messages.notes,
    })
}

fn profile_json(profile: &ProfileSummary) -> Json {
    let times = |it: &Measures| {
        let parts = [
            ("python_us", it.python),
            ("native_us", it.native),
            ("system_us", it.system),
            ("wait_us", it.wait),
            ("gil_us", it.gil),
            ("runnable_us", it.runnable),
        ];
        parts.into_iter().map(|(name, time)| (name, time.map(microseconds))).collect::<Json>()
    };
    let measure =
        |it: &SeriesSummary| json!({"name": it.name, "unit": it.unit.name(), "total": amount_json(it.total, it.unit)});
    let recorder = &profile.recorder;
    json!({
        "name": recorder.name,
        "command": recorder.command,
        "python": profile.python,
        "processes": profile.processes,
        "threads": profile.threads,
        "main_thread": times(&profile.main_thread),
        "others": times(&profile.others),
        "peak_resident_bytes": profile.peak_resident_bytes,
        "peak_live_bytes": profile.peak_live_bytes,
        "memory": profile.memory.as_ref().map(section_json),
        "measures": profile.series.iter().map(measure).collect::<Json>(),
        "rate_hz": recorder.rate_hz,
        "samples": recorder.samples,
        "torn": recorder.torn,
        "late": recorder.late,
        "lost_allocations": recorder.lost_allocations,
        "recorder_cpu_us": recorder.cpu.map(|time| microseconds(time.into())),
        "recorder_peak_bytes": recorder.peak_bytes,
        "status": recorder.status,
        "finished": !recorder.is_unfinished,
    })
}

fn neuron_json(neuron: &NeuronSummary) -> Json {
    json!({
        "nrt_us": neuron.nrt.map(microseconds),
        "nrt_fraction": neuron.nrt_fraction(),
        "neuroncore_us": neuron.neuroncore.map(microseconds),
        "neuroncore_sum_us": neuron.neuroncore_sum.map(microseconds),
        "neuroncore_fraction": neuron.neuroncore_fraction(),
        "device_unused_fraction": neuron.unused_fraction(),
        "utilization_fraction": neuron.utilization(),
        "peak_device_bytes": neuron.peak_device_bytes,
        "lines": neuron.lines.as_ref().map(section_json),
    })
}

fn finding_json(finding: &Finding) -> Json {
    let (line, example) = (finding.line.as_ref(), finding.example.map(|(start, end)| [start, end].map(microseconds)));
    // With some of what is around it.
    let link = example.map(|[start, end]| {
        let margin = (end - start) / 4.0;
        format!("#page=timeline&zoom={},{}&range={start},{end}", (start - margin).max(0.0), end + margin)
    });
    json!({
        "kind": finding.kind,
        "message": finding.message(),
        "cost_fraction": finding.cost_fraction,
        "file": line.map(|line| &line.file),
        "line": line.map(|line| line.line),
        "function": line.and_then(|line| line.function.as_ref()),
        "code": finding.code,
        "call": finding.call,
        "rank": finding.rank,
        "step": finding.step,
        "evidence": finding.evidence,
        "advice": finding.advice,
        "start_us": example.map(|[start, _]| start),
        "end_us": example.map(|[_, end]| end),
        "link": link,
    })
}

/// One cell.
pub fn value_json(value: &Value<'_>) -> Json {
    match *value {
        Value::Null => Json::Null,
        Value::Flag(flag) => flag.into(),
        Value::Integer(integer) => i64::try_from(integer).map_or_else(|_| (integer as f64).into(), Json::from),
        Value::Time(ps) => microseconds(ps).into(),
        Value::Real(real) => real.into(),
        Value::Text(ref text) => text.as_ref().into(),
    }
}

fn section_json(section: &Section) -> Json {
    let row = |row: &Vec<Value<'_>>| {
        section.table.columns.iter().zip(row).map(|(column, value)| (column.name, value_json(value))).collect::<Json>()
    };
    json!({"total_rows": section.total_rows, "rows": section.rows.iter().map(row).collect::<Json>()})
}
