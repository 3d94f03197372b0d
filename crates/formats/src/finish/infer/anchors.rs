//! Looks for an event that happens once in each step, from the surest sign to the weakest.

use std::cmp::Reverse;

use steplens_model::code::{Frame, UserCode};
use steplens_model::{Interval, Kind, KindSet, Label, LabelId, Ps, Trace, Track, WidePs, jitted};

use super::{Anchors, Call, outermost, outermost_among, periods};
use crate::finish::phases::Phase;

/// A program of more jitted functions than this runs op by op, and none of them stands for a step.
const FEW_PROGRAMS: usize = 6;

pub fn find(trace: &Trace, phases: &[Option<Phase>]) -> Option<Anchors> {
    let search = Search { trace, phases };
    // What repeats around a single backward pass is its layers.
    if phases.contains(&Some(Phase::Backward)) {
        return search.backward_passes().filter(|anchors| anchors.times.len() >= 2);
    }
    let by_phase =
        search.programs().or_else(|| search.repeated(Phase::Optimizer)).or_else(|| search.repeated(Phase::Module));
    by_phase.or_else(|| search.user_function()).or_else(|| search.sequence()).or_else(|| search.tf_function())
}

/// The runs of the program that takes most time on a device's line of programs.
pub fn heaviest_program(trace: &Trace, track: usize) -> Option<Anchors> {
    let line = Some(&trace.tracks[track]).filter(|line| line.kinds.contains(Kind::Module))?;
    let (_, times, _) =
        by_label(&outermost(line, |_, _| true)).into_iter().max_by_key(|&(label, _, time)| (time, label))?;
    (times.len() >= 2).then_some(Anchors { track, times })
}

struct Search<'a> {
    trace: &'a Trace,
    phases: &'a [Option<Phase>],
}

/// The starts of each label's calls, and their time, in the order of their first calls.
fn by_label(calls: &[Call]) -> Vec<(LabelId, Vec<Ps>, WidePs)> {
    let mut groups: indexmap::IndexMap<LabelId, (Vec<Ps>, WidePs), foldhash::fast::RandomState> = Default::default();
    for call in calls {
        let (starts, time) = groups.entry(call.label).or_default();
        starts.push(call.time.start);
        *time += WidePs::from(call.time.duration());
    }
    groups.into_iter().map(|(label, (starts, time))| (label, starts, time)).collect()
}

impl Search<'_> {
    fn is(&self, label: LabelId, phase: Phase) -> bool {
        self.phases[label as usize] == Some(phase)
    }

    /// The thread with most of the calls that `of` finds, and those calls.
    fn busiest(&self, of: impl Fn(&Track) -> Vec<Call>) -> Option<(usize, Vec<Call>)> {
        let threads = self.trace.tracks.iter().enumerate().filter(|(_, track)| track.is_thread());
        threads
            .map(|(position, track)| (position, of(track)))
            .max_by_key(|(position, calls)| (calls.len(), Reverse(*position)))
    }

    fn calls_of(&self, phase: Phase) -> Option<(usize, Vec<Call>)> {
        let chosen: Vec<bool> = self.phases.iter().map(|&other| other == Some(phase)).collect();
        chosen.contains(&true).then(|| self.busiest(|track| outermost_among(track, &chosen)))?
    }

    /// A pass ends where the main thread runs an op of its own again.
    fn backward_passes(&self) -> Option<Anchors> {
        let ops = |track: &Track| outermost(track, |label, _| self.trace.catalog[label].kind == Kind::Op);
        let own_ops = |track: &Track| ops(track).into_iter().filter(|op| !self.is(op.label, Phase::Backward)).collect();
        let (track, forward) = match self.calls_of(Phase::Optimizer) {
            Some((track, _)) => (track, own_ops(&self.trace.tracks[track])),
            None => self.busiest(own_ops)?,
        };
        let (_, backward) = self.calls_of(Phase::Backward)?;
        let ops_before = |call: &Call| forward.partition_point(|op: &Call| op.time.start < call.time.start);
        let passes = backward.chunk_by(|a, b| ops_before(a) == ops_before(b));
        Some(Anchors { track, times: passes.map(|pass| pass[0].time.start).collect() })
    }

    /// Of the outermost calls of a phase, those that take most time.
    fn repeated(&self, phase: Phase) -> Option<Anchors> {
        let (track, calls) = self.calls_of(phase)?;
        let (_, times, _) = by_label(&calls).into_iter().max_by_key(|&(label, _, time)| (time, label))?;
        (times.len() >= 2).then_some(Anchors { track, times })
    }

    /// The jitted function whose program does most of the work.
    fn programs(&self) -> Option<Anchors> {
        let (track, calls) = self.calls_of(Phase::Program)?;
        let mut programs = by_label(&calls);
        programs.retain(|(_, times, _)| times.len() >= 2);
        // A burst of calls, such as one evaluation, is no loop of the whole trace.
        let reach = |times: &[Ps]| times[times.len() - 1] - times[0];
        let widest = programs.iter().map(|(_, times, _)| reach(times)).max()?;
        programs.retain(|(_, times, _)| reach(times) >= widest / 10 * 7 || times.len() < calls.len() / 3);
        let (catalog, shares) = (&*self.trace.catalog, self.trace.shares());
        let work_of = |label| {
            (jitted::function(catalog.name(label)).and_then(|it| shares.of_function(it)).unwrap_or(0.0) * 1e6) as i128
        };
        let most = programs.iter().map(|&(label, ..)| work_of(label)).max()?;
        let is_dominant = most >= 900_000;
        let is_op_by_op = programs.len() > FEW_PROGRAMS;
        let (label, times, _) = programs.iter().max_by_key(|(label, times, _)| (work_of(*label), times.len()))?;
        let is_library = || ["matmul", "dot", "einsum", "conv"].iter().any(|op| catalog.name(*label).contains(op));
        // A rarer program that is no trifle, such as an evaluation, makes steps of its own.
        let is_step = |(other, starts, _): &&(LabelId, Vec<Ps>, WidePs)| {
            let is_heavy = work_of(*other) * times.len() as i128 * 7 > most * starts.len() as i128;
            other == label || (!is_op_by_op && starts.len() * 10 < times.len() * 7 && is_heavy)
        };
        let mut times: Vec<Ps> = programs.iter().filter(is_step).flat_map(|(_, starts, _)| starts).copied().collect();
        times.sort_unstable();
        (!is_op_by_op || (is_dominant && !is_library())).then_some(Anchors { track, times })
    }

    /// A function of the user's, or a range that they named, whose calls fill most of the trace.
    fn user_function(&self) -> Option<Anchors> {
        let (catalog, extent) = (&*self.trace.catalog, self.trace.extent?.duration());
        let user = UserCode::of(catalog);
        let is_theirs = |label: &Label| match label.kind {
            Kind::Frame => Frame::parse(&catalog[label.name]).is_some_and(|frame| user.is_user(frame.file)),
            kind => kind == Kind::Annotation,
        };
        let theirs: Vec<bool> = catalog.labels().iter().map(is_theirs).collect();
        let is_call = |label: LabelId, time: Interval| theirs[label as usize] && time.duration() < extent / 10 * 7;
        let (track, calls) = theirs.contains(&true).then(|| self.busiest(|track| outermost(track, is_call)))??;
        let (_, times, time) = by_label(&calls).into_iter().max_by_key(|&(label, _, time)| (time, label))?;
        (times.len() >= 3 && time * 2 >= extent.into()).then_some(Anchors { track, times })
    }

    /// The `tf.function` that takes most time. A loop that only calls one has no sequence to speak of.
    fn tf_function(&self) -> Option<Anchors> {
        let catalog = &*self.trace.catalog;
        let is_call = |label: &Label| catalog[label.name].starts_with("EagerLocalExecute: __inference_");
        let chosen: Vec<bool> = catalog.labels().iter().map(is_call).collect();
        let calls = |track: &Track| outermost_among(track, &chosen);
        let (track, calls) = chosen.contains(&true).then(|| self.busiest(calls))??;
        let (_, times, _) = by_label(&calls).into_iter().max_by_key(|&(label, _, time)| (time, label))?;
        (times.len() >= 3).then_some(Anchors { track, times })
    }

    /// A period in the ops of the busiest thread, else in the work of the busiest device.
    fn sequence(&self) -> Option<Anchors> {
        let (catalog, extent) = (&*self.trace.catalog, self.trace.extent?.duration());
        let of_kinds = |track: &Track, kinds: KindSet| {
            let is_chosen =
                |label: LabelId, time: Interval| kinds.contains(catalog[label].kind) && time.duration() < extent / 2;
            if track.kinds.intersects(kinds) { outermost(track, is_chosen) } else { Vec::new() }
        };
        let on_host = || {
            let programs = self.calls_of(Phase::Program);
            // TensorFlow's ops run on a pool of threads, in no fixed order.
            let is_pytorch =
                |(_, ops): &(usize, Vec<Call>)| ops.first().is_some_and(|op| catalog[op.label].category.is_some());
            let calls = |track: &Track| {
                let is_python = track.name.starts_with("python") || track.kinds.contains(Kind::Frame);
                if is_python { of_kinds(track, KindSet::of(&[Kind::Other])) } else { Vec::new() }
            };
            let ops = || self.busiest(|track| of_kinds(track, KindSet::of(&[Kind::Op]))).filter(is_pytorch);
            programs.or_else(ops).or_else(|| self.busiest(calls)).filter(|(_, calls)| !calls.is_empty())
        };
        let on_device = || {
            let lines = self.trace.tracks.iter().enumerate().filter(|(_, track)| track.device.is_some());
            let calls = lines.map(|(position, line)| (position, of_kinds(line, KindSet::of(&[Kind::Kernel]))));
            calls.max_by_key(|(position, calls)| (calls.len(), Reverse(*position)))
        };
        let (track, calls) = on_host().or_else(on_device)?;
        Some(Anchors { track, times: periods::find(&calls)? })
    }
}
