//! The findings that samples give. As among the other rules, each moment goes to the first that explains it.

mod checkpoint;
mod compile;
mod copying;
mod gil;
mod hot_line;
mod input;
mod leak;
mod lines;
mod stall;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use steplens_model::profile::{Sample, Thread};
use steplens_model::{Interval, WidePs};

use super::ledger::{Ledger, Loss};
use super::{Finding, Line, SMALLEST};
use crate::intervals::IntervalSet;
use crate::sampled::{Sampled, during};

/// A framework's trace tells better than samples what holds a job up, so beside one only these are kept.
const BESIDE_A_TRACE: [&str; 3] = ["gil", "copying", leak::KIND];

/// These have a finding for each line, and the others one in all.
const BY_LINE: [&str; 3] = [hot_line::KIND, "copying", leak::KIND];

/// A rank's samples, and the part of its time that no rule has taken.
pub struct Case<'a> {
    sampled: &'a Sampled<'a>,
    mains: Vec<&'a Thread>,
    wall: WidePs,
    free: IntervalSet,
}

impl Case<'_> {
    /// The main threads' samples that no rule has taken.
    fn main_samples(&self) -> impl Iterator<Item = Sample> {
        self.mains.iter().flat_map(|thread| during(thread, &self.free))
    }

    /// Takes `time`, and tells whether it is large enough to look into. That is less than a finding needs, since ranks
    /// differ.
    fn take(&mut self, time: &IntervalSet) -> bool {
        self.free = self.free.without(time);
        self.matters(time.size().into())
    }

    fn matters(&self, time: WidePs) -> bool {
        // A few samples are chance.
        let fewest = self.sampled.profile.recorder.period().map_or(0, |period| 5 * WidePs::from(period));
        time > fewest && time * 40 >= self.wall
    }
}

fn time_of(samples: impl Iterator<Item = Sample>) -> IntervalSet {
    IntervalSet::of(samples.map(|sample| sample.time))
}

/// Compiling, in a recording that has a device's work. Only its samples show that.
pub fn check_compile(ledger: &mut Ledger<'_>) -> Option<Loss> {
    while_devices_idle(ledger, compile::check)
}

/// Likewise, waiting for a loader.
pub fn check_input(ledger: &mut Ledger<'_>) -> Option<Loss> {
    while_devices_idle(ledger, input::check)
}

fn while_devices_idle(ledger: &mut Ledger<'_>, rule: fn(&mut Case<'_>) -> Option<Loss>) -> Option<Loss> {
    let (sampled, wall) = (Sampled::of(ledger.scene.view).filter(Sampled::is_of_one_file)?, &ledger.scene.wall);
    let mut case =
        Case { sampled: &sampled, mains: sampled.main_threads(), wall: wall.size().into(), free: wall.clone() };
    let loss = rule(&mut case)?;
    let claim = ledger.take(wall.without(&case.free))?;
    Some(Loss { time: claim.time, example: claim.longest(), ..loss })
}

/// What is kept of one rank.
#[derive(Serialize, Deserialize)]
pub struct Losses {
    rank: u32,
    wall: WidePs,
    pub is_alone: bool,
    losses: Vec<Placed>,
}

#[derive(Serialize, Deserialize)]
struct Placed {
    loss: Loss,
    code: Option<String>,
    example: Option<(WidePs, WidePs)>,
}

impl Losses {
    pub fn of(sampled: &Sampled<'_>) -> Self {
        let (view, mains, is_alone) = (sampled.view, sampled.main_threads(), sampled.is_alone());
        let wall = match sampled.profile.totals {
            Some(_) => view.trace.extent.map_or(0, Interval::duration),
            None => time_of(mains.iter().flat_map(|thread| sampled.samples(thread))).size(),
        };
        let mut case = Case { sampled, mains, wall: wall.into(), free: sampled.time.clone() };
        let mut losses = leak::check(sampled);
        if is_alone {
            let rules = [compile::check, input::check, stall::check, checkpoint::check];
            losses.extend(rules.iter().filter_map(|rule| rule(&mut case)));
        }
        losses.extend(gil::check(&mut case));
        losses.extend(copying::check(&mut case));
        // Stacks alone do not tell how many threads share the time, nor what kind of work a line does.
        let is_judged = is_alone && sampled.profile.series().is_empty();
        losses.extend(is_judged.then(|| hot_line::check(&mut case, &losses)).into_iter().flatten());
        let placed = |loss: Loss| Placed {
            code: loss.blame.line.as_ref().and_then(|line| sampled.text(line)),
            example: loss.example.map(|time| (view.since_start(time.start), view.since_start(time.end))),
            loss,
        };
        Self { rank: view.rank, wall: case.wall, is_alone, losses: losses.into_iter().map(placed).collect() }
    }
}

/// In no order.
pub fn findings(ranks: &[Losses]) -> Vec<Finding> {
    let (wall, count) = (ranks.iter().map(|rank| rank.wall).sum::<WidePs>().max(1), ranks.len() as WidePs);
    let has_trace = ranks.iter().any(|rank| !rank.is_alone);
    let mut groups: BTreeMap<(&str, Option<&Line>), Vec<_>> = BTreeMap::new();
    for (rank, placed) in ranks.iter().flat_map(|rank| rank.losses.iter().map(|placed| (rank.rank, placed))) {
        let Loss { kind, blame, .. } = &placed.loss;
        if !has_trace || BESIDE_A_TRACE.contains(kind) {
            groups
                .entry((kind, blame.line.as_ref().filter(|_| BY_LINE.contains(kind))))
                .or_default()
                .push((rank, placed));
        }
    }
    let finding = |group: Vec<(u32, &Placed)>| {
        let &(rank, Placed { loss, code, example }) = group.iter().rev().max_by_key(|(_, it)| it.loss.time)?;
        let all: WidePs = group.iter().map(|(_, it)| it.loss.time).sum();
        let (time, smallest) = match loss.kind {
            // One rank's stall is every rank's, but the others spend it waiting.
            "stall" => (loss.time * count, SMALLEST),
            hot_line::KIND | "warm-up" => (all, 2.0 * SMALLEST),
            leak::KIND => (0, 0.0),
            _ => (all, SMALLEST),
        };
        let stands_out = group.len() == 1 || loss.time * (count - 1) * 2 > (all - loss.time) * 3;
        let elsewhere = (loss.kind == leak::KIND && group.len() > 1)
            .then(|| format!("It leaks on {} ranks; these figures are of rank {rank}.", group.len()));
        let finding = Finding {
            kind: loss.kind,
            what: loss.what.clone(),
            cost_fraction: (time as f64 / wall as f64).min(1.0),
            line: loss.blame.line.clone(),
            code: code.clone(),
            call: loss.blame.call.clone(),
            rank: (count > 1 && stands_out).then_some(rank),
            step: loss.step,
            evidence: loss.evidence.iter().cloned().chain(elsewhere).collect(),
            advice: loss.advice.clone(),
            example: *example,
        };
        (finding.cost_fraction >= smallest).then_some(finding)
    };
    groups.into_values().filter_map(finding).collect()
}
