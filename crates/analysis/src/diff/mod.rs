//! Compares two runs step by step: whether one is slower beyond noise, and where the difference is.

mod flame;
mod lines;
mod sampled;
mod series;
mod side;
mod verdict;

use std::collections::BTreeMap;

use steplens_model::WidePs;
use steplens_model::words::counted;

pub use self::flame::{DiffNode, diff_flame, diff_flame_by};
use self::side::{Kind, Side};
pub use self::verdict::Verdict;
use crate::{Error, Line, Messages, Query, Unit};

/// How two runs differ. Times are for one step.
#[derive(Debug)]
pub struct Diff {
    /// The names of the base and of the new run.
    pub runs: [String; 2],
    /// The kinds of step that both have, first the one that takes most time. There is at least one.
    pub kinds: Vec<Comparison>,
    /// By line, or by op or kernel where there is no line. These add up to the difference of the means.
    pub changes: Vec<Change>,
    /// The same time by module or name scope.
    pub modules: Vec<Change>,
    /// The same time by op.
    pub ops: Vec<Change>,
    /// The durations of kernels, which can overlap.
    pub kernels: Vec<Change>,
    /// For profiles of nothing but stacks, the name of what is compared.
    pub measure: Option<String>,
    /// What all its times are: truly times, or for such profiles perhaps bytes or counts. Then more is called slower.
    pub unit: Unit,
    /// Warnings and notes.
    pub messages: Messages,
}

/// The steps of one kind in both runs.
#[derive(Debug)]
pub struct Comparison {
    /// Absent if steps have no kinds.
    pub kind: Option<String>,
    /// The duration of each step of the base and of the new run, as the mean over its ranks.
    pub steps: [Vec<WidePs>; 2],
    /// Absent if there are too few steps to judge.
    pub verdict: Option<Verdict>,
    /// Whether each run is a recording that counts as one step.
    pub is_whole_run: bool,
}

impl Comparison {
    /// Of the base and of the new run.
    pub fn means(&self) -> [WidePs; 2] {
        self.steps.each_ref().map(|steps| steps.iter().sum::<WidePs>() / steps.len().max(1) as WidePs)
    }

    /// How much longer the new run's mean step is; 0 if the base took no time.
    pub fn change_fraction(&self) -> f64 {
        let [base, new] = self.means();
        if base > 0 { (new - base) as f64 / base as f64 } else { 0.0 }
    }
}

/// One part of a step in both runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What it is.
    pub name: String,
    /// Where it is in the new run.
    pub line: Option<Line>,
    /// Where it was in the base.
    pub base_line: Option<Line>,
    /// In the base and in the new run.
    pub times: [WidePs; 2],
}

impl Change {
    /// How much longer it takes in the new run.
    pub fn delta(&self) -> WidePs {
        self.times[1] - self.times[0]
    }
}

impl Diff {
    /// Compares `new` with `base`.
    pub fn new(base: &Query<'_>, new: &Query<'_>) -> Result<Self, Error> {
        Self::by(base, new, None)
    }

    /// The same, by one `measure` of two pprof profiles.
    pub fn by(base: &Query<'_>, new: &Query<'_>, measure: Option<&str>) -> Result<Self, Error> {
        let (shared, runs) = (series::shared([base, new], measure)?, [base, new].map(|query| query.run.name.clone()));
        let mut sides = match shared {
            Some((_, [first, second])) => [series::side(base, first)?, series::side(new, second)?],
            None => {
                let (base, new) = rayon::join(|| Side::of(base, false), || Side::of(new, false));
                [base?, new?]
            }
        };
        let (measure, unit) = shared.map_or((None, Unit::Time), |(it, _)| (Some(it.name), it.unit));
        let mut notes = Vec::new();
        // Samples resolve only slow steps, so a change may be the very reason that one run has none.
        let is_whole_run = sides.iter().all(|side| side.is_sampled) && !sides.iter().all(|side| side.has_steps);
        for (side, query) in sides.iter_mut().zip([base, new]).filter(|(side, _)| is_whole_run && side.has_steps) {
            *side = Side::of(query, true)?;
        }
        if sides[0].has_kinds() != sides[1].has_kinds() {
            sides.iter_mut().for_each(Side::forget_kinds);
            notes.push("only one run's steps are of several kinds, so all steps are compared with all".to_owned());
        }
        let pairs = pair_kinds(&sides, &mut notes);
        let compare = |&(kind, pair): &(Option<&String>, [&Kind; 2])| {
            let steps = pair.map(Kind::durations);
            let [base, new] = pair.map(|kind| kind.durations().iter().sum());
            let of_runs = || {
                is_whole_run.then(|| {
                    if unit == Unit::Time {
                        verdict::judge_runs(base, new)
                    } else {
                        verdict::judge_totals(base, new, 1)
                    }
                })
            };
            Comparison {
                kind: kind.cloned(),
                verdict: verdict::judge(&steps[0], &steps[1]).or_else(of_runs),
                steps,
                is_whole_run,
            }
        };
        let (kinds, Some(&(_, pair))): (Vec<_>, _) = (pairs.iter().map(compare).collect(), pairs.first()) else {
            return Err(Error::Request(format!(
                "{} and {} have no whole step and no work to compare",
                runs[0], runs[1]
            )));
        };
        if measure.is_some() {
            let least = if unit == Unit::Time { " and of 100 ms" } else { "" };
            notes.push(format!("the profiles' totals are compared, however long each ran, and only a difference of a fifth{least} counts"));
        } else if is_whole_run {
            notes.push("without steps in both, the whole runs are compared, and only a difference of a fifth and of 100 ms counts".to_owned());
        }
        for (_, run) in sides.iter().zip(&runs).filter(|(side, _)| !side.has_steps && !is_whole_run) {
            notes.push(format!("{run} has no steps, so all of it counts as one"));
        }
        if kinds[0].verdict.is_none() {
            let [base, new] = kinds[0].steps.each_ref().map(Vec::len);
            notes.push(format!(
                "there are too few steps to judge: {base} and {new}, and it takes {} in each run",
                verdict::FEWEST
            ));
        }
        if kinds[0].verdict == Some(Verdict::Same) && kinds[0].change_fraction().abs() > 0.1 && !is_whole_run {
            notes.push(
                "the means differ, but the steps vary more; `steplens report` tells whether some stall".to_owned(),
            );
        }
        notes.extend(common_steps(base, new));
        let [mut messages, of_new] = [base, new].map(Messages::of);
        messages.warnings.extend(of_new.warnings);
        messages.notes.extend(of_new.notes.into_iter().chain(notes));
        messages.notes.dedup();
        let grouped = |of: fn(&Kind) -> &BTreeMap<String, WidePs>| ranked(by_name(pair, of));
        let placed = || ranked(lines::changes(pair).into_iter().chain(by_name(pair, |it| &it.unplaced)).collect());
        let (changes, ops) = rayon::join(placed, || grouped(|kind| &kind.ops));
        let (modules, kernels) = (grouped(|kind| &kind.modules), grouped(|kind| &kind.kernels));
        Ok(Self { runs, kinds, changes, modules, ops, kernels, measure, unit, messages })
    }

    /// The kind of step that takes most time, which the verdict and the changes are of.
    pub fn main(&self) -> &Comparison {
        &self.kinds[0]
    }

    /// Whether any kind of step is slower by more than `percent`. Where steps are too few to judge, the means decide.
    pub fn exceeds(&self, percent: f64) -> bool {
        let is_slower = |(position, kind): (usize, &Comparison)| {
            kind.verdict.filter(|_| !kind.is_whole_run).map_or(position == 0, |verdict| verdict == Verdict::Slower)
                && kind.change_fraction() * 100.0 > percent
        };
        self.kinds.iter().enumerate().any(is_slower)
    }
}

/// A note if both runs have some of the very same steps.
fn common_steps(base: &Query<'_>, new: &Query<'_>) -> Option<String> {
    let [base, new] = [base, new].map(|query| query.files().flat_map(|file| &file.info.step_digests));
    let known: foldhash::HashSet<_> = base.collect();
    let common = new.filter(|step| known.contains(step)).count() as u64;
    (common > 0).then(|| format!("the runs are dumps of one process, with {} in common", counted(common, "step")))
}

/// The kinds of the same name, the longest first. If there are none, the main kind of each run.
fn pair_kinds<'a>([base, new]: &'a [Side; 2], notes: &mut Vec<String>) -> Vec<(Option<&'a String>, [&'a Kind; 2])> {
    let shared = new.kinds.iter().filter_map(|(name, kind)| Some((name.as_ref(), [base.kinds.get(name)?, kind])));
    let mut pairs: Vec<_> = shared.collect();
    pairs.sort_by_key(|(_, [_, kind])| std::cmp::Reverse(kind.total()));
    let main = |side: &'a Side| side.kinds.iter().max_by_key(|(_, kind)| kind.total());
    if let (true, Some((_, first)), Some((name, second))) = (pairs.is_empty(), main(base), main(new)) {
        notes.push("the runs' steps are of different kinds, so the main kind of each is compared".to_owned());
        pairs.push((name.as_ref(), [first, second]));
    } else if pairs.len() < base.kinds.len().max(new.kinds.len()) {
        notes.push("kinds of step that only one run has are left out".to_owned());
    }
    pairs
}

fn by_name(pair: [&Kind; 2], of: fn(&Kind) -> &BTreeMap<String, WidePs>) -> Vec<Change> {
    let [base, new] = pair.map(of);
    let mut names: Vec<_> = base.keys().chain(new.keys()).collect();
    // Two sorted runs, which the stable sort only merges.
    names.sort();
    names.dedup();
    let mut sides = pair.map(|kind| (kind, of(kind).iter().peekable()));
    let change = |name: &String| {
        let times = sides
            .each_mut()
            .map(|(kind, rest)| rest.next_if(|&(other, _)| other == name).map_or(0, |(_, &time)| kind.per_step(time)));
        Change { name: name.clone(), line: None, base_line: None, times }
    };
    names.into_iter().map(change).collect()
}

fn ranked(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|a, b| (b.delta().abs(), &a.name, &a.line).cmp(&(a.delta().abs(), &b.name, &b.line)));
    changes
}
