//! Reads what `steplens record` writes, whole, cut short or still growing.

mod collect;
mod device;
mod draw;
mod gpus;
mod ranges;
mod ranks;
mod stacks;
mod steps;
pub mod times;

use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::profile::{Code, Profile, Purpose, Recorder};
use steplens_model::words::{counted, grouped};
use steplens_model::{Diagnostics, Framework, PS_PER_NS, Trace, WidePs, clamp_time};
pub use steplens_recording::recognises;
use steplens_recording::{Batches, Damage};

use self::collect::Collected;
pub use self::draw::draw;
pub use self::ranges::copy_ranges;
use crate::Cause;
use crate::read::Decoded;

pub fn read(bytes: Vec<u8>) -> Result<Decoded, Cause> {
    let mut batches = Batches::new(&bytes).map_err(|why| Cause::Unusable(why.to_string()))?;
    let mut all = Collected::default();
    batches.by_ref().for_each(|batch| all.add(batch));
    let damage = batches.damage();
    drop(bytes);
    if all.header.is_none() && all.records == 0 && damage.stretches > 0 {
        return Err(Cause::Unusable("every block of the recording is damaged".to_owned()));
    }
    let (processes, pauses) = (all.take_processes(), std::mem::take(&mut all.pauses));
    let (mut diagnostics, recorder) = (diagnostics(&all, damage), Arc::new(recorder(&all, &pauses)));
    let world_size = processes.iter().filter_map(|process| process.record.world_size).max();
    let pids = processes.iter().map(|process| (process.record.id, process.record.pid)).collect();
    let (code, header) = (Arc::new(all.stacks.code), all.header.unwrap_or_default());
    let trace = |(rank, processes)| {
        let profile = Profile { code: Arc::clone(&code), recorder: Arc::clone(&recorder), processes, totals: None };
        Trace {
            rank,
            origin: WidePs::from(header.start_unix_ns) * WidePs::from(PS_PER_NS),
            extent: profile.extent(),
            steps: steps::infer(&profile, &pauses),
            profile: Some(Arc::new(profile)),
            ..Trace::default()
        }
    };
    let mut traces: Vec<Trace> = ranks::split(processes).into_par_iter().map(trace).collect();
    all.records += all.activities.finish(&mut traces, &mut diagnostics);
    let stride = draw::stride(traces.iter().filter_map(|trace| trace.profile.as_deref()));
    traces.par_iter_mut().for_each(|trace| draw::draw_every(stride, trace));
    let mut decoded = Decoded {
        traces,
        framework: framework(&code),
        host: Some(header.host).filter(|host| !host.is_empty()),
        world_size,
        records: all.records,
        diagnostics,
    };
    all.neuron.finish(&mut decoded.traces, &pids, &pauses, &mut decoded.diagnostics);
    if stride > 1 {
        let note = format!("the timeline shows one sample in {stride}; the tables and flame graphs have them all");
        decoded.diagnostics.notes.push(note);
    }
    Ok(decoded)
}

/// The one whose code is on most stacks. A program may import another only for its loader.
fn framework(code: &Code) -> Option<Framework> {
    let homes =
        [("/torch/", Framework::PyTorch), ("/jax/_src/", Framework::Jax), ("/tensorflow/", Framework::TensorFlow)];
    let mut weights = [(0_usize, 0_usize); 3];
    for stack in code.stacks().iter().filter(|stack| !code[stack.function].is_user) {
        if let Some(home) = homes.iter().position(|(folder, _)| code[stack.function].file.contains(folder)) {
            let (used, seen) = &mut weights[home];
            *used += usize::from(!stack.purpose.has(Purpose::IMPORT.with(Purpose::LOADER).with(Purpose::FETCH)));
            *seen += 1;
        }
    }
    weights.into_iter().zip(homes).filter(|((_, seen), _)| *seen > 0).max_by_key(|it| it.0).map(|(_, home)| home.1)
}

fn recorder(all: &Collected, pauses: &[steplens_model::Interval]) -> Recorder {
    let (header, progress) = (all.header.as_ref(), all.progress);
    let time = |ns: u64| clamp_time(WidePs::from(ns) * WidePs::from(PS_PER_NS));
    Recorder {
        name: format!("steplens {}", header.map_or("", |header| &header.recorder)).trim_end().to_owned(),
        command: header.map(|header| header.command.clone()).unwrap_or_default(),
        rate_hz: header.map(|header| header.rate_hz).filter(|&rate| rate > 0),
        duration: progress.map(|it| time(it.time_ns)),
        paused: Some(clamp_time(pauses.iter().map(|pause| WidePs::from(pause.duration())).sum())),
        samples: progress.map(|it| it.samples),
        torn: progress.map(|it| it.torn),
        late: progress.map(|it| it.late),
        lost_allocations: progress.filter(|_| header.is_some_and(|it| it.has_memory)).map(|it| it.lost_allocations),
        cpu: progress.map(|it| time(it.cpu_ns)),
        peak_bytes: progress.map(|it| it.peak_bytes).filter(|&bytes| bytes > 0),
        is_unfinished: all.end.is_none(),
        status: all.end.and_then(|end| end.status),
    }
}

fn diagnostics(all: &Collected, damage: Damage) -> Diagnostics {
    let (progress, unknown) = (all.progress.unwrap_or_default(), all.unknown + all.stacks.unknown);
    let faults = [
        (
            damage.stretches > 0,
            format!("skipped {} damaged bytes in {}", grouped(damage.bytes), counted(damage.stretches, "place")),
        ),
        (damage.is_cut, "the file is cut short inside its last block, which is dropped".to_owned()),
        (all.header.is_none() && all.records > 0, "its header is lost, and with it the date and the rate".to_owned()),
        (unknown > 0, format!("kept {} whose thread, process or code is missing", counted(unknown, "record"))),
        (all.overlapping > 0, format!("cut {} that overlapped others", counted(all.overlapping, "sample"))),
        (all.invalid > 0, format!("dropped {} with an impossible time or state", counted(all.invalid, "record"))),
        (
            progress.lost_allocations > 0,
            format!("{} of memory were lost, so sizes are too low", counted(progress.lost_allocations, "sample")),
        ),
    ];
    let faults = faults.into_iter().filter_map(|(is_there, warning)| is_there.then_some(warning));
    let unfinished = "the recording has no end: it is still being written, or the recorder was killed";
    let lost = [damage.stretches, damage.is_cut.into(), all.invalid, progress.lost_allocations];
    Diagnostics {
        repaired: unknown + all.overlapping,
        dropped: lost.into_iter().fold(0, u64::saturating_add),
        suspect: 0,
        warnings: faults.chain(all.warnings.iter().cloned()).collect(),
        notes: all.notes.iter().cloned().chain(all.end.is_none().then(|| unfinished.to_owned())).collect(),
    }
}
