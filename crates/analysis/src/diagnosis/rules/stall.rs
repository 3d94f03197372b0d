//! A few steps that are far slower than the others of their kind.

use std::collections::BTreeMap;

use steplens_model::words::readable_time;
use steplens_model::{Interval, LabelId, Ps, WidePs};

use crate::diagnosis::blame::{Blame, Profile};
use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::signs::Sign;
use crate::intervals::{IntervalSet, covered};

/// With fewer steps than this, none is the usual one.
const FEWEST_STEPS: usize = 4;

/// A step is suspect from the first ratio to the median. Below the second, only if it ran code that the others do not,
/// since a busy machine alone can double a step.
const SUSPECT: f64 = 1.5;
const CERTAIN: f64 = 2.5;

/// A step, with its duration less what is already explained.
#[derive(Clone, Copy)]
struct Timed {
    duration: Ps,
    position: usize,
    slot: Interval,
}

struct Stall {
    step: Timed,
    usual: Timed,
    extra: Profile,
}

impl Stall {
    fn excess(&self) -> WidePs {
        (self.step.duration - self.usual.duration).into()
    }
}

/// Each suspect step, with the median one of its kind.
fn suspects(ledger: &Ledger<'_>) -> Vec<(Timed, Timed)> {
    let scene = ledger.scene;
    // Requests that are served side by side are no sequence of steps.
    if scene.slots.windows(2).any(|pair| pair[1].1.start < pair[0].1.end - pair[0].1.duration() / 2) {
        return Vec::new();
    }
    let mut explained = scene.time_of(&scene.signed(Sign::Profiler)).union(ledger.taken.clone());
    // Workers that cannot keep up deliver in bursts, which makes every so many steps slow.
    let loading = scene.time_of(scene.input_waits());
    if scene.slots.iter().filter(|&&(_, slot)| covered(loading.within(slot)) > slot.duration() / 4).count() >= 2 {
        explained = explained.union(loading);
    }
    let mut kinds: BTreeMap<_, Vec<Timed>> = BTreeMap::new();
    for &(position, slot) in &scene.slots {
        let duration = slot.duration() - covered(explained.within(slot));
        kinds.entry(scene.trace.steps[position].kind.as_deref()).or_default().push(Timed { duration, position, slot });
    }
    // The time of a prefill follows the length of its prompt.
    kinds.retain(|kind, steps| steps.len() >= FEWEST_STEPS && !matches!(kind, Some("prefill" | "mixed")));
    let of_kind = |mut steps: Vec<Timed>| {
        steps.sort_by_key(|step| (step.duration, step.position));
        let (usual, upper) = (steps[(steps.len() - 1) / 2], steps[(steps.len() - 1) * 3 / 4].duration);
        let is_slow = move |step: &Timed| step.duration as f64 > SUSPECT * usual.duration.max(upper) as f64;
        steps.into_iter().filter(is_slow).map(move |step| (step, usual))
    };
    kinds.into_values().flat_map(of_kind).collect()
}

fn profile(scene: &Scene<'_>, step: Timed, taken: &IntervalSet) -> Profile {
    let tracks = [scene.workers(), scene.threads.clone()].concat();
    scene.profile(&tracks, IntervalSet::of([step.slot]).without(taken))
}

fn stalls(ledger: &mut Ledger<'_>, is_first_only: bool) -> Vec<Stall> {
    // Beyond these, only the ratio decides, so that the work stays bounded.
    const EXAMINED: usize = 8;
    let (scene, mut suspects) = (ledger.scene, suspects(ledger));
    // A guessed step that computes more is more likely another piece of work than a stalled one.
    let computing =
        |it: &Timed| scene.mean(|core| core.activity.map_or(0, |core| covered(core.compute.within(it.slot))));
    let is_other_work = |step: &Timed, usual: &Timed| {
        scene.has_device
            && scene.trace.steps[step.position].inferred
            && (computing(step) - computing(usual)) * 2 > (step.duration - usual.duration).into()
    };
    suspects.retain(|(step, usual)| (step.position == 0 || !is_first_only) && !is_other_work(step, usual));
    if !ledger.matters(suspects.iter().map(|(step, usual)| WidePs::from(step.duration - usual.duration)).sum()) {
        return Vec::new();
    }
    suspects.sort_by_key(|(step, usual)| usual.duration - step.duration);
    let mut stalls = Vec::new();
    for (rank, (step, usual)) in suspects.into_iter().enumerate() {
        let [own, other] = [step, usual]
            .map(|it| if rank < EXAMINED { profile(scene, it, &ledger.taken) } else { Profile::default() });
        let extra = own.beyond(&other);
        let is_new = |(site, time): (LabelId, Ps)| {
            time > (step.duration - usual.duration) / 2 && other.time_at(site) < time / 10
        };
        let is_new = extra.top_site().is_some_and(is_new);
        if (is_new || step.duration as f64 >= CERTAIN * usual.duration as f64) && !(is_new && is_first_only) {
            stalls.push(Stall { step, usual, extra });
        }
    }
    ledger.set_aside(IntervalSet::of(stalls.iter().map(|stall| stall.step.slot)));
    stalls
}

fn loss(scene: &Scene<'_>, stalls: &[Stall], kind: &'static str, what: String, advice: &str) -> Option<Loss> {
    let Stall { step, usual, extra } = stalls.first()?;
    let (slow, typical) = (readable_time(step.duration), readable_time(usual.duration));
    let others: Vec<_> = stalls[1..].iter().take(5).map(|stall| stall.step.position.to_string()).collect();
    let others = (!others.is_empty()).then(|| format!("Also slow: step {}.", others.join(", ")));
    // Time in which nothing was recorded has no line, and the noise in the rest must not stand in for it.
    let is_placed = extra.0.values().sum::<Ps>() >= (step.duration - usual.duration) / 3;
    let is_unsure = !is_placed && scene.trace.steps[step.position].inferred;
    let sampled = || scene.sampled_line_beyond(&IntervalSet::of([step.slot]), &IntervalSet::of([usual.slot]));
    let doubt =
        is_unsure.then(|| "Nothing was recorded meanwhile, so it may belong to the start of the next step.".to_owned());
    Some(Loss {
        kind,
        time: stalls.iter().map(Stall::excess).sum(),
        what,
        blame: if is_placed { scene.blame(extra) } else { Blame::default() }.or_line(sampled),
        evidence: [format!("Step {} takes {slow}, and the median step {typical}.", step.position)]
            .into_iter()
            .chain(doubt)
            .chain(others)
            .collect(),
        advice: advice.to_owned(),
        step: Some(step.position),
        example: Some(step.slot),
    })
}

/// The first step pays for whatever is set up on first use, and for work that was queued before the recording.
/// If it runs code of the user's that the others do not, it is a stall like any.
pub fn check_first_step(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let advice = "If that is warming up, leave it out with --steps 1-.";
    loss(ledger.scene, &stalls(ledger, true), "warm-up", "goes to a slow first step".to_owned(), advice)
}

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let stalls = stalls(ledger, false);
    let what = match &stalls[..] {
        [stall] => format!("is lost in a stall in step {}", stall.step.position),
        _ => format!("is lost in stalls in {} steps", stalls.len()),
    };
    loss(ledger.scene, &stalls, "stall", what, "Move that work to a background thread or process, or do it less often.")
}
