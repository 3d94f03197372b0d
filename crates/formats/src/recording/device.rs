//! The NVTX and CUDA activity in a recording: frames as a stream has them, and the stacks of CUDA's calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::profile::{Code, Process, StackId};
use steplens_model::{Catalog, Diagnostics, Label, LabelId, LinkSide, Trace, Track, WidePs, clamp_time};
use steplens_recording as wire;

use super::collect::Found;
use super::stacks::Stacks;
use crate::finish;
use crate::rapids::{self, Embedded, launch_id};

/// By the id of the process.
#[derive(Default)]
pub struct Activities(BTreeMap<u32, Activity>);

#[derive(Default)]
struct Activity {
    pid: u32,
    frames: Vec<u8>,
    /// By correlation id.
    stacks: HashMap<u32, StackId>,
}

impl Activities {
    /// Takes its part of a batch whose stacks are known. Gives the number of frames that are not whole.
    pub fn add(&mut self, batch: &mut wire::Batch, stacks: &mut Stacks) -> u64 {
        for launches in &batch.launches {
            let pairs = launches.correlations.iter().zip(&launches.stacks);
            let pairs = pairs.filter_map(|(&correlation, &stack)| Some((correlation, stacks.get(stack)?)));
            self.0.entry(launches.process).or_default().stacks.extend(pairs);
        }
        let mut invalid = 0;
        for wire::DeviceFrame { process, frame } in batch.device_frames.drain(..) {
            // One that is not as long as it says would take the next ones with it.
            match steplens_activity::frame_size(&frame) == Some(frame.len()) {
                true => self.0.entry(process).or_default().frames.extend(frame),
                false => invalid += 1,
            }
        }
        invalid
    }

    pub fn learn_pids(&mut self, processes: &[Found]) {
        for Found { record, .. } in processes {
            self.0.entry(record.id).and_modify(|activity| activity.pid = record.pid);
        }
    }

    /// Adds each process's activity to the trace that has its samples, before those are drawn. Gives the number of
    /// records.
    pub fn finish(self, traces: &mut [Trace], diagnostics: &mut Diagnostics) -> u64 {
        let profiles: Vec<_> = traces.iter().map(|trace| trace.profile.clone()).collect();
        // Of the processes that an `exec` makes of one pid, the last is the likeliest to be the program.
        let sampled = profiles.iter().enumerate().flat_map(|(position, profile)| {
            let processes = profile.iter().flat_map(|profile| &profile.processes);
            processes.filter_map(move |process| Some((process.pid?, (position, process))))
        });
        let homes: HashMap<u32, (usize, &Process)> = sampled.collect();
        let mut members: Vec<(Vec<Embedded>, Vec<Launcher<'_>>)> = traces.iter().map(|_| Default::default()).collect();
        for Activity { pid, frames, stacks } in self.0.into_values().filter(|activity| !activity.frames.is_empty()) {
            let (position, process) = homes.get(&pid).copied().unzip();
            let program = process.map(|process| &*process.name).filter(|name| !name.is_empty()).unwrap_or("process");
            if let Some((embedded, launchers)) = members.get_mut(position.unwrap_or(0)) {
                embedded.push(Embedded { pid, name: format!("{program} (pid {pid})"), frames });
                launchers.push(Launcher { process, stacks });
            }
        }
        let (mut records, mut shares) = (0, Shares::default());
        for ((trace, profile), (embedded, launchers)) in traces.iter_mut().zip(&profiles).zip(members) {
            if let Some(profile) = profile.as_ref().filter(|_| !embedded.is_empty()) {
                records += lay_out(trace, embedded, diagnostics);
                place(trace, &profile.code, &launchers, &mut shares);
            }
        }
        if shares.estimated > 0 {
            diagnostics.notes.push(format!(
                "{}% of the device time was launched by threads without Python frames, as in a backward pass, so its \
                 line is an estimate: the one that the main thread was sampled on",
                (shares.estimated * 100 / shares.all).max(1)
            ));
        }
        records
    }
}

fn lay_out(trace: &mut Trace, embedded: Vec<Embedded>, diagnostics: &mut Diagnostics) -> u64 {
    let (sampled_extent, sampled_steps) = (trace.extent, std::mem::take(&mut trace.steps));
    let records = rapids::add_embedded(trace, embedded, diagnostics);
    let launches = finish::settle(trace, clamp_time(-trace.origin), diagnostics);
    if !launches.is_empty() || sampled_steps.is_empty() {
        finish::steps::find_unmarked(trace, &launches);
    }
    if trace.steps.is_empty() {
        trace.steps = sampled_steps;
    }
    sampled_extent.into_iter().for_each(|extent| extent.add_to(&mut trace.extent));
    records
}

/// A process, at its position among the embedded ones of its trace.
struct Launcher<'a> {
    process: Option<&'a Process>,
    stacks: HashMap<u32, StackId>,
}

/// Of the device time.
#[derive(Default)]
struct Shares {
    all: WidePs,
    estimated: WidePs,
}

/// Puts the user's line on each call of CUDA, where analyses look for that of the call's work.
fn place(trace: &mut Trace, code: &Code, launchers: &[Launcher<'_>], shares: &mut Shares) {
    let launcher = |id: u64| launchers.get((id / launch_id(1, 0)) as usize);
    let exact = |id: u64| launcher(id)?.stacks.get(&(id as u32)).copied();
    let (devices, hosts): (Vec<&mut Track>, Vec<_>) = trace.tracks.iter_mut().partition(|track| track.device.is_some());
    let mut placer = Placer { code, catalog: Arc::make_mut(&mut trace.catalog), labels: HashMap::default() };
    // For each call that was recorded, whether its line is an estimate.
    let mut calls: HashMap<u64, bool> = HashMap::default();
    for spans in hosts.into_iter().map(|track| &mut track.spans) {
        for link in Vec::from_iter(spans.launch_links(LinkSide::Cause).copied()) {
            let (span, known) = (link.span as usize, exact(link.id));
            let stack = known.or_else(|| launcher(link.id)?.process?.main_thread()?.at(spans.start[span])?.stack);
            let label = placer.at(spans.label[span], stack);
            calls.insert(link.id, known.is_none() && label != spans.label[span]);
            spans.label[span] = label;
        }
    }
    for spans in devices.into_iter().map(|track| &mut track.spans) {
        for link in Vec::from_iter(spans.launch_links(LinkSide::Effect).copied()) {
            let (span, time) = (link.span as usize, WidePs::from(spans.duration[link.span as usize].max(0)));
            shares.all += time;
            match calls.get(&link.id) {
                Some(&is_estimate) => shares.estimated += time * WidePs::from(is_estimate),
                None => spans.label[span] = placer.at(spans.label[span], exact(link.id)),
            }
        }
    }
}

struct Placer<'a> {
    code: &'a Code,
    catalog: &'a mut Catalog,
    labels: HashMap<(LabelId, StackId), LabelId>,
}

impl Placer<'_> {
    /// `label` with the statement of the user's that `stack` is charged to, if there is one.
    fn at(&mut self, label: LabelId, stack: Option<StackId>) -> LabelId {
        /// Comprehensions within comprehensions.
        const DEEPEST: usize = 8;
        let Self { code, catalog, labels } = self;
        let Some(statement) = stack.and_then(|stack| code[stack].user) else { return label };
        *labels.entry((label, statement)).or_insert_with(|| {
            // Analyses pass over the frames of comprehensions, and this is the only frame that they get.
            let mut names = code.callers(statement).take(DEEPEST).map(|caller| code.frame(caller).function);
            let function = names.find(|name| !name.ends_with("comp>") && *name != "<genexpr>").unwrap_or_default();
            let place = format!("{}({}): {function}", code.frame(statement).file, code[statement].line);
            let stack = Some(catalog.text(&place));
            catalog.label(Label { stack, ..catalog[label] })
        })
    }
}
