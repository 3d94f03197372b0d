//! The part of the report that samples give.

use anstyle::{AnsiColor, Style};
use steplens_analysis::{ProfileSummary, Report, Section, Value};
use steplens_model::WidePs;
use steplens_model::profile::Measures;
use steplens_model::words::{counted, grouped, readable_bytes, readable_time};

use super::lines::with_code;
use super::parts::{INDENT, bar_line, indented, section_title};
use super::text::paragraph;
use super::{BOLD, DIM};

const PYTHON: Style = AnsiColor::Blue.on_default();
const NATIVE: Style = AnsiColor::Magenta.on_default();
const SYSTEM: Style = AnsiColor::Yellow.on_default();

/// What ran, for the report's first line.
pub fn program(profile: &ProfileSummary, duration: WidePs) -> Vec<String> {
    if !profile.series.is_empty() {
        return [profile.recorder.name.clone()]
            .into_iter()
            .chain(profile.recorder.duration.map(readable_time))
            .collect();
    }
    let python = profile.python.as_ref().map(|version| format!("Python {version}"));
    let processes = (profile.processes > 1).then(|| format!("{} processes", grouped(profile.processes as u64)));
    let threads = (profile.threads > profile.processes).then(|| counted(profile.threads as u64, "thread"));
    let ending = match profile.recorder.status {
        Some(0) | None => None,
        Some(signal @ ..0) => Some(format!("killed by signal {}", signal.unsigned_abs())),
        Some(status) => Some(format!("exit status {status}")),
    };
    [python, processes, threads, Some(readable_time(duration)), ending].into_iter().flatten().collect()
}

/// Where the main thread's time goes, and how much the others add.
pub fn split(report: &Report, profile: &ProfileSummary, width: usize) -> Option<String> {
    let (main, others) = (&profile.main_thread, &profile.others);
    let wall = main.wall().filter(|&wall| wall > 0)?;
    let share = |time: WidePs| time as f64 / wall as f64;
    let waits = [(main.gil, "the GIL"), (main.runnable, "a core")].into_iter().filter_map(|(time, what)| {
        Some(share(time?) * 100.0).filter(|&percent| percent >= 0.5).map(|percent| format!("{percent:.0}% for {what}"))
    });
    let parts = [
        ("Python", main.python, PYTHON, String::new()),
        ("native", main.native, NATIVE, String::new()),
        ("system", main.system, SYSTEM, String::new()),
        ("waiting", main.wait, DIM, waits.collect::<Vec<_>>().join(", ")),
    ];
    let title = match (profile.threads, report.ranks.len()) {
        (0, _) => "Sampled time",
        (_, 1) => "Time on the main thread",
        _ => "Time on a rank's main thread, on average",
    };
    let bars = parts
        .into_iter()
        .filter_map(|(name, time, style, remark)| Some(bar_line(name, share(time?), style, &remark, width)));
    let scope = if report.wall_time.is_some() { ", from the samples" } else { "" };
    let mut block = paragraph(BOLD, &format!("{title}{scope}"), width) + &bars.collect::<String>();
    if share(others.cpu()) >= 0.01 {
        let text =
            format!("Other threads and processes add {} of CPU time: {}.", readable_time(others.cpu()), shares(others));
        block += &indented(&paragraph(Style::new(), &text, width - INDENT.len()));
    }
    Some(block)
}

fn shares(times: &Measures) -> String {
    let parts = [(times.python, "Python"), (times.native, "native"), (times.system, "system")];
    parts.map(|(time, name)| format!("{:.0}% {name}", time.unwrap_or(0) as f64 * 100.0 / times.cpu() as f64)).join(", ")
}

pub fn top_lines(section: &Section, profile: &ProfileSummary, width: usize) -> String {
    let columns = ["time_fraction", "python_us", "native_us", "system_us", "wait_us", "await_us", "gpu_fraction"];
    // The lines on which the main thread only waits are among the top ones, but come after those that work.
    let share = section.table.columns.iter().position(|column| column.name == columns[0]);
    let share = |row: &[Value<'_>]| if let Some(&Value::Real(share)) = share.map(|it| &row[it]) { share } else { 0.0 };
    let mut rows = section.rows.clone();
    rows.sort_by(|a, b| share(b).total_cmp(&share(a)));
    paragraph(BOLD, &section_title(section), width)
        + &with_code(&Section { rows, ..*section }, &columns, &profile.home, width)
}

pub fn memory(profile: &ProfileSummary, width: usize) -> Option<String> {
    let section = profile.memory.as_ref()?;
    let peaks = [(profile.peak_live_bytes, "allocated"), (profile.peak_resident_bytes, "resident")];
    let peaks: Vec<_> =
        peaks.into_iter().filter_map(|(bytes, how)| Some(format!("{} {how}", readable_bytes(bytes? as f64)))).collect();
    let title = match (peaks.is_empty(), profile.processes) {
        (true, _) => "Memory".to_owned(),
        (_, ..=1) => format!("Memory: at most {}", peaks.join(", ")),
        _ => format!("Memory: in one process at most {}", peaks.join(", ")),
    };
    let columns = ["peak_bytes", "growth_bytes", "alloc_bytes", "copy_bytes", "leak_bytes_per_s"];
    Some(paragraph(BOLD, &title, width) + &with_code(section, &columns, &profile.home, width))
}

/// How far the figures can be trusted, and what they cost.
pub fn cost(profile: &ProfileSummary) -> Option<String> {
    let recorder = &profile.recorder;
    let mut text = format!("{} at {} Hz", counted(recorder.samples?, "sample"), recorder.rate_hz?);
    text.extend(recorder.torn.map(|count| format!(", {} torn", grouped(count))));
    text.extend(recorder.late.map(|count| format!(", {} late", counted(count, "round"))));
    text.extend(recorder.lost_allocations.map(|count| format!(", {} of memory lost", grouped(count))));
    text.extend(recorder.paused.filter(|&time| time > 0).map(|time| format!("; paused for {}", readable_time(time))));
    let share = |cpu: i64| {
        recorder.duration.filter(|&it| it > 0).map(|it| format!(" ({:.1}% of a core)", cpu as f64 * 100.0 / it as f64))
    };
    let cpu = recorder.cpu.map(|cpu| format!("{} of CPU time{}", readable_time(cpu), share(cpu).unwrap_or_default()));
    let used: Vec<_> = cpu.into_iter().chain(recorder.peak_bytes.map(|bytes| readable_bytes(bytes as f64))).collect();
    Some(if used.is_empty() { text + "." } else { format!("{text}. The recorder used {}.", used.join(" and ")) })
}
