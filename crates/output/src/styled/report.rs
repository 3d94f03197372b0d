//! The report as text.

use anstyle::{AnsiColor, Style};
use steplens_analysis::{Finding, Place, Report, Section, Selection, WallTime};
use steplens_model::WidePs;
use steplens_model::words::{counted, printable, readable_time};

use super::parts::{bar_line, rows_block, section_title};
use super::text::{cut, paragraph};
use super::{BOLD, DIM, WARNING, neuron, profile, series};

/// Blue, magenta and yellow stay apart for colour-blind readers.
const COMPUTE: Style = AnsiColor::Blue.on_default();
const COMMUNICATION: Style = AnsiColor::Magenta.on_default();
const PLACE: Style = AnsiColor::Cyan.on_default();
const COPY: Style = AnsiColor::Yellow.on_default();

/// The whole report.
pub fn report(report: &Report, selection: &Selection, width: usize) -> String {
    let paragraph = |style: Style, text: &str| paragraph(style, text, width);
    let sampled = report.profile.as_ref();
    let command = sampled.map(|it| printable(&it.recorder.command_line()).into_owned()).filter(|it| !it.is_empty());
    let command = command.map(|command| format!("{DIM}{}{DIM:#}\n", cut(&command, width))).unwrap_or_default();
    let mut blocks =
        vec![paragraph(BOLD, &report.run) + &command + &paragraph(Style::new(), &summary(report, selection))];
    if let Some(wall_time) = &report.wall_time {
        blocks.push(paragraph(BOLD, &breakdown_title(report, wall_time)) + &bars(wall_time, width));
    }
    let of_stacks = sampled.filter(|sampled| !sampled.series.is_empty());
    blocks.extend(of_stacks.into_iter().flat_map(|sampled| series::blocks(sampled, &report.sections, width)));
    let split = sampled.filter(|_| of_stacks.is_none()).and_then(|sampled| profile::split(report, sampled, width));
    let is_judged = report.wall_time.is_some() || split.is_some();
    blocks.extend(split);
    let home = sampled.map_or("", |sampled| &sampled.home);
    blocks.extend(report.neuron.iter().flat_map(|it| neuron::blocks(it, home, width)));
    blocks.extend(report.findings.iter().zip(1..).map(|(it, number)| finding(it, number, home, width)));
    if report.findings.is_empty() && is_judged {
        blocks.push(paragraph(Style::new(), "No loss of 5% or more was found."));
    }
    // One device says nothing that the bars have not.
    let is_telling =
        |section: &&Section| !section.rows.is_empty() && (section.table.name != "devices" || section.total_rows > 1);
    for section in report.sections.iter().filter(is_telling).filter(|_| of_stacks.is_none()) {
        if let Some(sampled) = sampled.filter(|_| section.table.name == "lines") {
            blocks.extend(
                [profile::top_lines(section, sampled, width)].into_iter().chain(profile::memory(sampled, width)),
            );
            continue;
        }
        let rows = rows_block(section.table.columns, &section.rows, width);
        blocks.push(paragraph(BOLD, &section_title(section)) + &rows);
    }
    let notes = report.messages.notes.iter().map(|note| format!("Note: {note}."));
    let mut footer: String =
        sampled.and_then(profile::cost).into_iter().chain(notes).map(|it| paragraph(DIM, &it)).collect();
    if !report.messages.warnings.is_empty() {
        let warnings = counted(report.messages.warnings.len() as u64, "warning");
        footer +=
            &paragraph(WARNING, &format!("{warnings} about the input; `steplens show inputs` counts the damage."));
    }
    blocks.extend((!footer.is_empty()).then_some(footer));
    blocks.join("\n")
}

fn summary(report: &Report, selection: &Selection) -> String {
    let is_traced = report.profile.is_none() || report.wall_time.is_some();
    let other = if is_traced { "Trace" } else { "" };
    let mut parts = vec![report.framework.map_or(other, |framework| framework.name()).to_owned()];
    let ranks = match (&report.ranks[..], report.world_size) {
        ([rank], Some(world_size)) if world_size > 1 => format!("rank {rank} of {world_size}"),
        ([rank], _) if selection.ranks.is_some() => format!("rank {rank}"),
        ([_], _) => String::new(),
        (ranks, Some(world_size)) if world_size as usize > ranks.len() => {
            format!("{} of {world_size} ranks", ranks.len())
        }
        (ranks, _) => counted(ranks.len() as u64, "rank"),
    };
    let hardware = match report.devices {
        0 if report.framework.is_some() && is_traced => "with no device activity".to_owned(),
        0 => String::new(),
        1 => format!("on {}", report.device_models.join(", ")),
        count => format!("on {count} × {}", report.device_models.join(" and ")),
    };
    match ranks.as_str() {
        "" => parts[0] = format!("{} {hardware}", parts[0]).trim_end().to_owned(),
        _ => parts.push(format!("{ranks} {hardware}").trim_end().to_owned()),
    }
    match &report.profile {
        Some(sampled) => parts.extend(profile::program(sampled, report.duration)),
        None => parts.push(format!("{} in {}", counted(report.records, "event"), readable_time(report.duration))),
    }
    parts.retain(|part| !part.is_empty());
    for steps in &report.steps {
        let step = steps.kind.as_ref().map_or("step".to_owned(), |kind| format!("{kind} step"));
        let (count, median) = (counted(steps.count as u64, &step), readable_time(steps.median));
        let inferred = if steps.inferred { " (inferred)" } else { "" };
        let spread = if steps.count > 1 { format!(" (p95 {})", readable_time(steps.p95)) } else { String::new() };
        parts.push(format!("{count}{inferred} of {median}{spread}"));
    }
    parts.extend(selection.steps.as_ref().map(|steps| format!("only steps {steps}")));
    if selection.from.is_some() || selection.to.is_some() {
        let (from, to) = (selection.from.unwrap_or(0), selection.to.unwrap_or(report.duration));
        parts.push(format!("only from {} to {}", readable_time(from), readable_time(to)));
    }
    parts.join(", ")
}

fn finding(finding: &Finding, number: usize, home: &str, width: usize) -> String {
    let body = |style, text: &str| -> String {
        paragraph(style, text, width.saturating_sub(3)).lines().map(|line| format!("   {line}\n")).collect()
    };
    let line = finding.line.as_ref().map(|it| {
        format!(
            "{}:{} {}",
            it.file.strip_prefix(home).unwrap_or(&it.file),
            it.line,
            it.function.as_deref().unwrap_or_default()
        )
    });
    let rank = finding.rank.filter(|_| finding.kind != "straggler").map(|rank| format!("on rank {rank}"));
    let call = finding.call.as_ref().map(|call| format!("mostly in {call}"));
    let place: Vec<_> = [line, call, rank].into_iter().flatten().map(|part| part.trim().to_owned()).collect();
    let see = finding
        .example
        .map(|(start, end)| format!(" See {} to {} on the timeline.", readable_time(start), readable_time(end)));
    paragraph(BOLD, &format!("{number}. {}", finding.message()), width)
        + &if place.is_empty() { String::new() } else { body(PLACE, &place.join(", ")) }
        + &finding.code.as_ref().map_or(String::new(), |code| format!("       {}\n", cut(&printable(code), width - 7)))
        + &body(DIM, (finding.evidence.join(" ") + &see.unwrap_or_default()).trim())
        + &body(Style::new(), &finding.advice)
}

fn breakdown_title(report: &Report, wall_time: &WallTime) -> String {
    let time = if wall_time.is_of_steps { "Step time" } else { "Time" };
    match wall_time.place {
        Place::Device if report.devices > 1 => format!("{time} on a device, on average"),
        Place::Device => format!("{time} on the device"),
        Place::Host if report.ranks.len() > 1 => format!("{time} on a rank's CPU, on average"),
        Place::Host => format!("{time} on the CPU"),
    }
}

fn bars(wall_time: &WallTime, width: usize) -> String {
    let breakdown = &wall_time.breakdown;
    let share = |time: WidePs| time as f64 / breakdown.wall as f64;
    let hidden = |time: WidePs| {
        if share(time) >= 0.0005 { format!("{:.1}% more is overlapped", share(time) * 100.0) } else { String::new() }
    };
    let parts = [
        ("compute", breakdown.compute, true, COMPUTE, String::new()),
        (
            "communication",
            breakdown.comm_exposed,
            breakdown.comm > 0,
            COMMUNICATION,
            hidden(breakdown.comm_overlapped()),
        ),
        ("copy", breakdown.copy_exposed, breakdown.copy > 0, COPY, hidden(breakdown.copy - breakdown.copy_exposed)),
        match wall_time.place {
            Place::Device => ("idle", breakdown.idle(), true, DIM, String::new()),
            Place::Host => ("outside ops", breakdown.idle(), true, DIM, "Python, input and waiting".to_owned()),
        },
    ];
    let shown = parts.into_iter().filter(|part| part.2);
    shown.map(|(name, time, _, style, remark)| bar_line(name, share(time), style, &remark, width)).collect()
}
