//! The report as JSON.

use serde_json::{Map, Value as Json, json};
use steplens_analysis::{
    Finding, NeuronSummary, ProfileSummary, Report, Section, SeriesSummary, StepTimes, Value, WallTime,
};
use steplens_model::profile::Measures;

use super::{SCHEMA, amount_json, value_json};
use crate::microseconds;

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

fn section_json(section: &Section) -> Json {
    let row = |row: &Vec<Value<'_>>| {
        section.table.columns.iter().zip(row).map(|(column, value)| (column.name, value_json(value))).collect::<Json>()
    };
    json!({"total_rows": section.total_rows, "rows": section.rows.iter().map(row).collect::<Json>()})
}
