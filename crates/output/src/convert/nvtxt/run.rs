//! NVTXT from the model: a row for each track, in the colours that streams have.

use std::io::{self, Write};

use rayon::prelude::*;
use steplens_activity::Payload;
use steplens_analysis::demangle;
use steplens_formats::rapids::{ConvertError, NVTX};
use steplens_model::{Attribute, Datum, Kind, Label, PS_PER_NS, Ps, Run, SpanRef, Trace, WidePs};

use super::{Color, Event, Writer, quoted};
use crate::convert::{each_trace, ids, is_point, ranked, unreadable};

/// Writes every span that has a start. Times are nanoseconds from the start of the run.
pub fn of_run(run: &Run, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (mut writer, run_start) = (Writer::new(out, None), run.start().unwrap_or(0));
    each_trace(run, |trace, rank, file| {
        let (pids, rows) = ids::of_trace(trace, &mut writer.ids);
        for (process, &pid) in trace.processes.iter().zip(&pids) {
            writer.name_process(pid, &ranked(&process.name, rank));
        }
        let message = |label: &Label| quoted(&demangle(&trace.catalog[label.name]));
        let messages: Vec<_> = trace.catalog.labels().par_iter().map(message).collect();
        let per_ns = WidePs::from(PS_PER_NS);
        let ns = |time: Ps| ((trace.origin - run_start + WidePs::from(time) + per_ns / 2) / per_ns).max(0) as u64;
        for ((track, position), row) in trace.tracks.iter().zip(0..).zip(rows) {
            writer.name_thread(row, &track.name);
            let styles = nvtx_styles(trace, position).map_err(|error| unreadable(file, &error))?;
            let mut styles = styles.into_iter().peekable();
            for index in 0..track.spans.len() {
                let (label, time) = (track.spans.label[index], track.spans.interval(index));
                let (kind, message) = (trace.catalog[label].kind, &messages[label as usize]);
                let (start, end) = (ns(time.start), (!is_point(kind, time.duration())).then(|| ns(time.end)));
                let Style { category, argb, payload, .. } = styles.next_if(|it| it.span == index).unwrap_or_default();
                if track.spans.mark[index].has_start() {
                    let color = argb.map_or(color(kind), Color::Argb);
                    writer.event(&Event { row, start, end, category, color, payload, message })?;
                }
            }
        }
        Ok(())
    })?;
    Ok(writer.finish()?)
}

/// What the program chose for an NVTX range or mark.
#[derive(Default)]
struct Style {
    span: usize,
    category: u32,
    argb: Option<u32>,
    payload: Option<Payload>,
}

fn nvtx_styles(trace: &Trace, track: u32) -> io::Result<Vec<Style>> {
    let (catalog, labels) = (&*trace.catalog, trace.tracks[track as usize].spans.label.iter().zip(0..));
    let ranges = labels.filter(|&(&label, _)| catalog.optional(catalog[label].category) == Some(NVTX));
    let ranges: Vec<_> = ranges.map(|(_, span)| SpanRef { track, span }).collect();
    let argb = |text: &str| Some(0xff00_0000 | u32::from_str_radix(text.strip_prefix('#')?, 16).ok()?);
    trace.map_attributes(&ranges, &["category", "color", "payload"].map(Attribute::Named), |range, values| Style {
        span: range.span as usize,
        category: values[0].unsigned().and_then(|id| id.try_into().ok()).unwrap_or(0),
        argb: values[1].text().and_then(|text| argb(&text)),
        payload: if let Datum::Integer(number) = values[2] {
            number.try_into().ok().map(Payload::Signed)
        } else {
            None
        },
    })
}

fn color(kind: Kind) -> Color {
    match kind {
        Kind::Kernel | Kind::HloOp => Color::KERNEL,
        Kind::Copy => Color::COPY,
        Kind::Fill => Color::FILL,
        Kind::Launch | Kind::Runtime => Color::CALL,
        Kind::Profiler => Color::OVERHEAD,
        _ => Color::RANGE,
    }
}
