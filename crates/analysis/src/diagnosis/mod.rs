//! Findings: losses worth acting on, each with its cost, its evidence, its line and one thing to try.
//!
//! The rules look at each rank alone. Their losses are merged by kind, and only the straggler needs several ranks.

pub mod blame;
mod feeding;
pub mod gaps;
mod ledger;
pub mod rules;
mod sampled;
pub mod scene;
pub mod signs;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use steplens_model::{Framework, Ps, WidePs};

pub use self::blame::Line;
use self::ledger::{Ledger, Loss};
use self::scene::Scene;
use crate::activity::Activity;
use crate::sampled::Sampled;
use crate::view::View;
use crate::{Error, Query, ranks};

/// The least share of the time that is worth a finding.
const SMALLEST: f64 = 0.05;

/// A loss worth acting on.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule that found it.
    pub kind: &'static str,
    what: String,
    /// The share of the wall time that fixing it could win. No moment counts towards two findings. A leak has 0.
    pub cost_fraction: f64,
    /// The user's code that most of it is in.
    pub line: Option<Line>,
    /// The text of that line, if a profile holds it.
    pub code: Option<String>,
    /// The call, the op or the kernel that takes most of the time there.
    pub call: Option<String>,
    /// The rank that causes it, if one stands out.
    pub rank: Option<u32>,
    /// The position of the step that it is in, if it is mostly in one.
    pub step: Option<usize>,
    /// Sentences on what was seen.
    pub evidence: Vec<String>,
    /// One thing to try.
    pub advice: String,
    /// The start and the end of a telling stretch, on the timeline's clock.
    pub example: Option<(WidePs, WidePs)>,
}

impl Finding {
    /// The finding in one line.
    pub fn message(&self) -> String {
        if self.kind == "leak" {
            return self.what.clone();
        }
        let join = if self.what.starts_with("the ") { "," } else { "" };
        format!("{:.0}% of the time{join} {}", self.cost_fraction * 100.0, self.what)
    }
}

/// What is kept of one rank.
#[derive(Serialize, Deserialize)]
pub(crate) struct Diagnosis {
    rank: u32,
    wall: WidePs,
    /// With each one's example after the start of the run.
    losses: Vec<(Loss, Option<(WidePs, WidePs)>)>,
    /// The time in its worst stall that it was not waiting for other ranks.
    stalled_alone: WidePs,
    collectives: Option<ranks::Summary>,
    sampled: Option<sampled::Losses>,
    /// The text of its losses' lines.
    texts: BTreeMap<Line, String>,
}

impl Diagnosis {
    pub fn of(view: &View<'_>, activities: &[Activity], has_other_ranks: bool) -> Self {
        let samples = Sampled::of(view);
        let sampled = samples.as_ref().map(sampled::Losses::of);
        if sampled.as_ref().is_some_and(|it| it.is_alone) {
            let (losses, texts) = Default::default();
            return Self { rank: view.rank, wall: 0, losses, stalled_alone: 0, collectives: None, sampled, texts };
        }
        let scene = Scene::new(view, activities);
        let mut ledger = Ledger::new(&scene);
        let losses: Vec<Loss> = rules::of(view.trace)
            .iter()
            .filter(|_| !activities.is_empty() || !scene.slots.is_empty())
            .filter_map(|rule| rule(&mut ledger))
            .collect();
        let stall = losses.iter().find(|loss| loss.kind == "stall").and_then(|loss| loss.example);
        let alone = |slot| {
            let spent = |activity: &Activity| activity.breakdown([slot]);
            scene.mean(|core| core.activity.map(spent).map_or(0, |spent| (spent.wall - spent.comm_exposed) as Ps))
        };
        let placed = |loss: Loss| {
            let example = loss.example.map(|time| (view.since_start(time.start), view.since_start(time.end)));
            (loss, example)
        };
        let text = |loss: &Loss| {
            let line = loss.blame.line.clone()?;
            let text = match &samples {
                Some(samples) => samples.text_at(samples.whole_path(&line.file), line.line),
                None => view.trace.graph.as_ref()?.text_at(&line.file, line.line).map(str::to_owned),
            };
            Some((line, text?))
        };
        Self {
            rank: view.rank,
            sampled,
            texts: losses.iter().filter_map(text).collect(),
            wall: scene.wall.size().into(),
            losses: losses.into_iter().map(placed).collect(),
            stalled_alone: stall.map_or(0, alone),
            collectives: has_other_ranks.then(|| ranks::Summary::with_activities(view, activities)),
        }
    }

    fn lost(&self, kind: &str) -> WidePs {
        self.losses.iter().filter(|(loss, _)| loss.kind == kind).map(|(loss, _)| loss.time).sum()
    }
}

/// The findings of a run, the costliest first.
pub(crate) fn findings(query: &Query<'_>, mut ranks: Vec<Diagnosis>) -> Result<Vec<Finding>, Error> {
    let mut sampled = Vec::new();
    ranks.retain_mut(|rank| {
        let is_traced = rank.sampled.as_ref().is_none_or(|it| !it.is_alone);
        sampled.extend(rank.sampled.take());
        is_traced
    });
    let mut findings = traced_findings(query, ranks)?;
    findings.extend(sampled::findings(&sampled));
    findings.sort_by(|a, b| b.cost_fraction.total_cmp(&a.cost_fraction));
    Ok(findings)
}

fn traced_findings(query: &Query<'_>, mut ranks: Vec<Diagnosis>) -> Result<Vec<Finding>, Error> {
    let (wall, count) = (ranks.iter().map(|rank| rank.wall).sum::<WidePs>(), ranks.len() as WidePs);
    let summaries: Vec<_> = ranks.iter_mut().filter_map(|rank| rank.collectives.take()).collect();
    let job = ranks::Job::new(&summaries);
    let straggler = ranks::straggler(&job).filter(|it| (it.cost * count) as f64 >= SMALLEST * wall as f64 && wall > 0);
    let mut findings =
        Vec::from_iter(straggler.as_ref().map(|it| rules::straggler::finding(query, it, wall / count)).transpose()?);

    let mut by_kind: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (rank, (loss, example)) in ranks.iter().flat_map(|rank| rank.losses.iter().map(move |loss| (rank, loss))) {
        // The straggler's finding has the others' waiting, and what the straggler does beyond them.
        let time = match &straggler {
            Some(it) if it.rank == rank.rank => loss
                .time
                .min(ranks.iter().find(|other| other.rank == it.typical_rank).map_or(0, |other| other.lost(loss.kind))),
            Some(it) if loss.kind == "communication" => (loss.time - it.cost).max(0),
            _ => loss.time,
        };
        by_kind.entry(loss.kind).or_default().push((time, rank, loss, *example));
    }
    for losses in by_kind.into_values() {
        let all: WidePs = losses.iter().map(|&(time, ..)| time).sum();
        // One rank's stall is every rank's, but the others spend it waiting.
        let weight = |&(time, rank, loss, _): &(WidePs, &Diagnosis, &Loss, _)| {
            if loss.kind == "stall" { rank.stalled_alone } else { time }
        };
        let Some(worst) = losses.iter().rev().max_by_key(|it| weight(it)) else { continue };
        let others = losses.iter().map(weight).sum::<WidePs>() - weight(worst);
        let (_, rank, loss, example) = *worst;
        let position = summaries.iter().position(|summary| summary.rank == rank.rank);
        let offset = position.and_then(|position| job.offsets[position]).unwrap_or(0);
        let mut finding = Finding {
            kind: loss.kind,
            what: loss.what.clone(),
            cost_fraction: (all as f64 / wall as f64).min(1.0),
            line: loss.blame.line.clone(),
            code: loss.blame.line.as_ref().and_then(|line| rank.texts.get(line)).cloned(),
            call: loss.blame.call.clone(),
            // The rank that waits longest in a collective is the victim.
            rank: (count > 1 && loss.kind != "communication" && weight(worst) * (count - 1) * 2 > others * 3)
                .then_some(rank.rank),
            step: loss.step,
            evidence: loss.evidence.clone(),
            advice: loss.advice.clone(),
            example: example.map(|(start, end)| (start - offset, end - offset)),
        };
        if loss.kind == "communication" && finding.cost_fraction >= SMALLEST {
            rules::communication::split(&mut finding, &job);
        }
        findings.push(finding);
    }
    findings.retain(|finding| finding.cost_fraction >= SMALLEST);
    if !findings.is_empty() && findings.iter().all(|finding| finding.line.is_none()) {
        query
            .files()
            .find_map(|file| file.info.framework)
            .into_iter()
            .for_each(|it| query.remarks.note(how_to_get_lines(it)));
    }
    Ok(findings)
}

/// The recording option that ties time to lines.
pub(crate) fn how_to_get_lines(framework: Framework) -> &'static str {
    match framework {
        Framework::PyTorch => "lines need Python stacks, which PyTorch records with `with_stack=True`",
        Framework::TensorFlow => "lines need Python frames, which TensorFlow records with `python_tracer_level=1`",
        Framework::Jax | Framework::Xla => {
            "the host's lines need `python_tracer_level=1`, and code in a function that is called after the profiler starts"
        }
    }
}
