//! NVTXT from the model: a row for each track, in the colours that streams have.

use std::io::Write;

use rayon::prelude::*;
use steplens_analysis::demangle;
use steplens_formats::rapids::ConvertError;
use steplens_model::{Kind, Label, PS_PER_NS, Ps, Run, WidePs};

use super::{Color, Event, Writer, quoted};
use crate::convert::{each_trace, ids, is_point, ranked};

/// Writes every span that has a start. Times are nanoseconds from the start of the run.
pub fn of_run(run: &Run, out: &mut dyn Write) -> Result<(), ConvertError> {
    let (mut writer, run_start) = (Writer::new(out, None), run.start().unwrap_or(0));
    each_trace(run, |trace, rank, _| {
        let (pids, rows) = ids::of_trace(trace, &mut writer.ids);
        for (process, &pid) in trace.processes.iter().zip(&pids) {
            writer.name_process(pid, &ranked(&process.name, rank));
        }
        let message = |label: &Label| quoted(&demangle(&trace.catalog[label.name]));
        let messages: Vec<_> = trace.catalog.labels().par_iter().map(message).collect();
        let per_ns = WidePs::from(PS_PER_NS);
        let ns = |time: Ps| ((trace.origin - run_start + WidePs::from(time) + per_ns / 2) / per_ns).max(0) as u64;
        for (track, row) in trace.tracks.iter().zip(rows) {
            writer.name_thread(row, &track.name);
            for index in (0..track.spans.len()).filter(|&index| track.spans.mark[index].has_start()) {
                let (label, time) = (track.spans.label[index], track.spans.interval(index));
                let (kind, message) = (trace.catalog[label].kind, &messages[label as usize]);
                let (start, end) = (ns(time.start), (!is_point(kind, time.duration())).then(|| ns(time.end)));
                writer.event(&Event { row, start, end, category: 0, color: color(kind), payload: None, message })?;
            }
        }
        Ok(())
    })?;
    Ok(writer.finish()?)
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
