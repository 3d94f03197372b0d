//! Sorts steps into kinds by what the model does in them.
//!
//! Only that counts: a step that also writes a checkpoint is of the usual kind, so that it shows as slow.

use std::collections::{BTreeMap, BTreeSet};

use steplens_model::{Kind, Label, Ps, StepIndex, Trace, jitted};

use super::phases::{self, Phase};

/// Names that make more kinds than this tell steps apart, not kinds.
const MOST_KINDS: usize = 32;

#[derive(Clone, Default)]
struct Seen<'a> {
    serving: Option<&'static str>,
    backward: bool,
    optimizer: bool,
    programs: BTreeSet<&'a str>,
}

/// Sets each step's kind, unless all are alike.
pub fn class_steps(trace: &mut Trace) {
    if trace.steps.is_empty() {
        return;
    }
    let seen = survey(trace);
    let word = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit() || " #_-".contains(c)).to_owned();
    let by_name: Vec<_> = trace.steps.iter().map(|step| word(&step.name)).collect();
    let (is_served, count) = (seen.iter().any(|seen| seen.serving.is_some()), seen.len());
    let kinds = if is_served {
        seen.iter().map(|seen| seen.serving.unwrap_or("other").to_owned()).collect()
    } else {
        let differ = |kinds: &Vec<String>| {
            (2..=MOST_KINDS.min(count / 2 + 1)).contains(&kinds.iter().collect::<BTreeSet<_>>().len())
        };
        let Some(kinds) = [by_name, by_passes(&seen), by_programs(&seen)].into_iter().find(differ) else { return };
        kinds
    };
    trace.steps.iter_mut().zip::<Vec<String>>(kinds).for_each(|(step, kind)| step.kind = Some(kind));
}

fn survey(trace: &Trace) -> Vec<Seen<'_>> {
    let (phases, index) = (phases::of_labels(trace), StepIndex::new(&trace.steps));
    let mut seen = vec![Seen::default(); trace.steps.len()];
    // A host runs ahead, so steps that only a device tells of are classed by what that device ran.
    let is_on_host = trace.steps.iter().any(|step| step.host.is_some());
    for line in trace.tracks.iter().filter(|track| !is_on_host && track.kinds.contains(Kind::Module)) {
        for (step, label) in line.spans.sound().filter_map(|(span, label, _)| Some((index.step_of(line, span)?, label)))
        {
            seen[step.position()].programs.extend(trace.catalog.name(label).split('(').next());
        }
    }
    let shares = phases.contains(&Some(Phase::Program)).then(|| trace.shares());
    let is_heavy = |function: &&str| shares.is_none_or(|shares| !shares.is_light(function));
    let function = |label: &Label| jitted::function(&trace.catalog[label.name]).filter(is_heavy);
    let heavy: Vec<_> = trace.catalog.labels().iter().map(function).collect();
    let has_phases = is_on_host && phases.iter().any(Option::is_some);
    let tells: Vec<bool> = phases.iter().map(|phase| phase.is_some_and(|phase| phase != Phase::Module)).collect();
    for thread in trace.tracks.iter().filter(|track| has_phases && track.is_thread()) {
        let mut covered_until = Ps::MIN;
        for (span, label, time) in thread.spans.sound_among(&tells) {
            let Some(phase) = phases[label as usize].filter(|_| time.start >= covered_until) else { continue };
            covered_until = time.end;
            match (phase, index.step_of(thread, span).map(|step| &mut seen[step.position()])) {
                (Phase::Serving(kind), Some(seen)) => seen.serving = Some(kind),
                (Phase::Backward, Some(seen)) => seen.backward = true,
                (Phase::Optimizer, Some(seen)) => seen.optimizer = true,
                (Phase::Program, Some(seen)) => seen.programs.extend(heavy[label as usize]),
                _ => {}
            }
        }
    }
    seen
}

fn by_passes(steps: &[Seen<'_>]) -> Vec<String> {
    let has_optimizer = steps.iter().any(|step| step.optimizer);
    let kind = |step: &Seen<'_>| match (step.backward, step.optimizer) {
        (false, false) => "eval",
        (true, false) if has_optimizer => "accumulate",
        _ => "train",
    };
    steps.iter().map(|step| kind(step).to_owned()).collect()
}

/// A step that calls more programs than usual is of another kind only if others do the same.
fn by_programs(steps: &[Seen<'_>]) -> Vec<String> {
    let mut counts: BTreeMap<&BTreeSet<&str>, usize> = BTreeMap::new();
    steps.iter().for_each(|step| *counts.entry(&step.programs).or_default() += 1);
    let Some((&usual, _)) = counts.iter().max_by_key(|&(programs, count)| (count, std::cmp::Reverse(programs.len())))
    else {
        return Vec::new();
    };
    let kind = |step: &Seen<'_>| {
        let own = if counts[&step.programs] == 1 && step.programs.is_superset(usual) { usual } else { &step.programs };
        // What the usual step lacks comes first, since that tells them apart.
        let names: Vec<_> = own.difference(usual).chain(own.intersection(usual)).copied().take(3).collect();
        if names.is_empty() { "other".to_owned() } else { names.join("+") }
    };
    steps.iter().map(kind).collect()
}
