//! Whether one rank holds up the others. Some rank is always last, so the evidence has to rule out chance, a single
//! stall and a pipeline's bubble.

use std::collections::BTreeMap;

use steplens_model::{StepId, WidePs};

use super::matching::{Collective, Job};
use super::{Operation, Summary};

/// The least lateness that counts, as a share of the step.
const NOTABLE: f64 = 0.05;

/// With too few steps to rule out chance, the lateness that every step must show.
const GLARING: f64 = 0.25;

/// The chance that ranks which take turns at random give a straggler.
const FALSE_ALARMS: f64 = 0.05;

/// A rank that the others wait for, step after step.
#[derive(Clone, Debug)]
pub struct Straggler {
    pub rank: u32,
    /// One of those that wait, to compare it with.
    pub typical_rank: u32,
    /// The time over the whole selection that every rank would win if this one were no later than the next latest.
    pub cost: WidePs,
    /// The collective in which most of that is lost, such as `all-reduce`.
    pub collective: String,
    /// The steps, or without steps the collectives, in which it is late, and how many there are in all.
    pub late: (usize, usize),
    pub has_steps: bool,
    /// The start and the end of its worst lateness, after the start of the run, on the common clock.
    pub example: (WidePs, WidePs),
}

/// A stretch in which all other members of a collective were waiting for one rank, with nothing to compute.
#[derive(Clone, Copy, Debug)]
pub struct Delay {
    end: WidePs,
    pub length: WidePs,
    /// From the middle arrival to the last but one, in proportion to `length`.
    spread: WidePs,
    /// If this is the rank's first call, how much later than the other its recording began.
    late_start: WidePs,
    step: Option<StepId>,
    operation: Operation,
    typical: usize,
    members: usize,
}

/// For each rank, the delays that it caused, without overlaps.
pub fn delays(job: &Job<'_>) -> Vec<Vec<Delay>> {
    let mut delays = vec![Vec::new(); job.ranks.len()];
    job.for_each(|collective| delays[collective.last().rank].extend(delay(job, collective)));
    let exchanging: Vec<WidePs> = job.ranks.iter().map(time_in_sends_and_receives).collect();
    for (rank, own) in delays.iter_mut().enumerate() {
        own.sort_by_key(|delay: &Delay| delay.end - delay.length);
        let mut reached = WidePs::MIN;
        for delay in own.iter_mut() {
            delay.shorten(delay.end - (delay.end - delay.length).max(reached));
            reached = reached.max(delay.end);
        }
        let Some(peer) = own.iter().max_by_key(|delay| delay.length).map(|delay| delay.typical) else { continue };
        // Profilers do not start together, and that is no fault of the job's.
        own.iter_mut().for_each(|delay| delay.shorten(delay.length - delay.late_start));
        // A rank that was itself kept waiting for its neighbours only passes their lateness on.
        excuse(own, exchanging[rank] - exchanging[peer]);
        own.retain(|delay| delay.length > 0);
    }
    delays
}

fn delay(job: &Job<'_>, collective: Collective<'_, '_>) -> Option<Delay> {
    let (last, next) = (collective.last(), collective.runner_up()?);
    let (operation, summary) = (last.queue.key.operation, &job.ranks[last.rank]);
    if !last.call.is_selected || operation.is_point_to_point() || operation == Operation::Unknown {
        return None;
    }
    // In a pipeline, only replicas of one stage should arrive together.
    let is_everyone = collective.0.len() >= summary.world_size.map_or(job.ranks.len(), |size| size as usize);
    if summary.stage != job.ranks[next.rank].stage || (summary.stage.is_some() && is_everyone) {
        return None;
    }
    let others = || collective.0.iter().filter(|part| part.rank != last.rank);
    let typical = others().nth(others().count() / 2)?;
    let began = |rank: usize| Some(job.origin(rank) + WidePs::from(job.ranks[rank].began?));
    let is_first = summary.first_call == Some(last.call.time.start);
    let late_start = began(last.rank).zip(began(next.rank)).filter(|_| is_first).map_or(0, |(own, other)| own - other);
    let mut delay = Delay {
        end: last.start,
        length: collective.wait(&next)?,
        spread: next.start - typical.start,
        late_start,
        step: last.call.step,
        operation,
        typical: typical.rank,
        members: 1 + others().count(),
    };
    delay.shorten(next.call.exposed.into());
    Some(delay)
}

impl Delay {
    fn shorten(&mut self, length: WidePs) {
        if length < self.length {
            let length = length.max(0);
            self.spread = self.spread.saturating_mul(length) / self.length.max(1);
            self.length = length;
        }
    }
}

/// Takes `time` off `delays`, in proportion.
fn excuse(delays: &mut [Delay], time: WidePs) {
    let total: WidePs = delays.iter().map(|delay| delay.length).sum();
    for delay in delays.iter_mut().filter(|_| time > 0 && total > 0) {
        delay.shorten(delay.length - (delay.length as f64 * time as f64 / total as f64).round() as WidePs);
    }
}

fn time_in_sends_and_receives(rank: &Summary) -> WidePs {
    let queues = rank.queues.iter().filter(|queue| queue.key.operation.is_point_to_point());
    queues.flat_map(|queue| &queue.calls).filter(|call| call.is_selected).map(|call| WidePs::from(call.exposed)).sum()
}

pub fn straggler(job: &Job<'_>) -> Option<Straggler> {
    judge(job, &delays(job))
}

pub fn judge(job: &Job<'_>, delays: &[Vec<Delay>]) -> Option<Straggler> {
    // One long stall must not hide a rank that is always late, so each rank's worst delay is left out of the choice.
    let weight = |own: &[Delay]| {
        let lengths = || own.iter().map(|delay| delay.length);
        (lengths().sum::<WidePs>() - lengths().max().unwrap_or(0), lengths().max())
    };
    let total = |own: &[Delay]| own.iter().map(|delay| delay.length).sum::<WidePs>();
    let heaviest = (0..delays.len()).max_by_key(|&rank| total(&delays[rank]))?;
    let steadiest = (0..delays.len()).max_by_key(|&rank| weight(&delays[rank]))?;
    [heaviest, steadiest].into_iter().find_map(|rank| {
        let own = &delays[rank];
        let worst = own.iter().max_by_key(|delay| delay.length)?;
        let has_steps = job.ranks[rank].steps.iter().any(|step| step.is_selected);
        let late = if has_steps { by_steps(job, delays, rank, worst) } else { by_calls(job, delays, rank, worst) }?;
        let mut by_operation: BTreeMap<Operation, WidePs> = BTreeMap::new();
        own.iter().for_each(|delay| *by_operation.entry(delay.operation).or_default() += delay.length);
        Some(Straggler {
            rank: job.ranks[rank].rank,
            typical_rank: job.ranks[worst.typical].rank,
            cost: total(own),
            collective: by_operation.into_iter().max_by_key(|&(_, lost)| lost)?.0.name()?.to_owned(),
            late,
            has_steps,
            example: (worst.end - worst.length, worst.end),
        })
    })
}

fn by_steps(job: &Job<'_>, delays: &[Vec<Delay>], rank: usize, worst: &Delay) -> Option<(usize, usize)> {
    let summary = &job.ranks[rank];
    let per_step = |delays: &[Delay]| {
        let mut sums: BTreeMap<usize, (WidePs, WidePs)> = BTreeMap::new();
        for (delay, step) in delays.iter().filter_map(|delay| Some((delay, delay.step?))) {
            let sum = sums.entry(step.position()).or_default();
            *sum = (sum.0 + delay.length, sum.1 + delay.spread);
        }
        sums
    };
    let mut rivals = vec![0; summary.steps.len()];
    for (_, other) in delays.iter().enumerate().filter(|&(other, _)| other != rank) {
        for (step, (length, _)) in per_step(other).into_iter().filter(|&(step, _)| step < summary.steps.len()) {
            rivals[step] = length.max(rivals[step]);
        }
    }
    // Under gradient accumulation most steps have no collective, and say nothing.
    let mut counts = vec![false; summary.steps.len()];
    for step in summary.queues.iter().flat_map(|queue| &queue.calls).filter_map(|call| call.step) {
        counts[step.position()] = summary.steps[step.position()].is_selected;
    }
    let own = per_step(&delays[rank]);
    let late_by = |share: f64, margin: WidePs| {
        let is_late = |&(&step, &(length, spread)): &(&usize, &(WidePs, WidePs))| {
            let is_long = length as f64 >= share * summary.steps[step].window.duration() as f64;
            counts[step] && is_long && length >= margin * spread.max(rivals[step])
        };
        own.iter().filter(is_late).count()
    };
    let (late, steps) = (late_by(NOTABLE, 2), counts.iter().filter(|&&counts| counts).count());
    let is_glaring = steps > 0 && late_by(GLARING, 4) == steps;
    (is_glaring || is_persistent(late, steps, worst.members)).then_some((late, steps))
}

/// Most collectives follow another at once and find everyone there, so only those with a real delay count.
fn by_calls(job: &Job<'_>, delays: &[Vec<Delay>], rank: usize, worst: &Delay) -> Option<(usize, usize)> {
    let own = &delays[rank];
    let rest = own.iter().map(|delay| delay.length).sum::<WidePs>() - worst.length;
    let second = own.iter().filter(|&delay| !std::ptr::eq(delay, worst)).map(|delay| delay.length).max()?;
    let is_real = |delay: &&Delay| 4 * delay.length >= second;
    let late = own.iter().filter(is_real).filter(|delay| delay.length >= 2 * delay.spread).count();
    let all = delays.iter().flatten().filter(is_real).count();
    let is_costly = rest as f64 >= NOTABLE * job.ranks[rank].extent?.duration() as f64;
    (is_costly && is_persistent(late, all, worst.members)).then_some((late, all))
}

/// Whether being last of `members` in `late` of `all` trials is most of them, and more than chance.
fn is_persistent(late: usize, all: usize, members: usize) -> bool {
    if 5 * late < 3 * all || late == 0 {
        return false;
    }
    // The binomial tail, from its last term down. In logarithms, since that term underflows in a long run.
    let members = members as f64;
    let (mut term, mut tail) = (-(all as f64) * members.ln(), 0.0);
    for hits in (late..=all).rev() {
        tail += term.exp();
        term += (hits as f64 / (all - hits + 1) as f64 * (members - 1.0)).ln();
    }
    members * tail <= FALSE_ALARMS
}
