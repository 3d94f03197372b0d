//! Single lines that keep a core busy for much of the run.

use steplens_model::WidePs;
use steplens_model::code::{Owner, file_name};
use steplens_model::profile::{Measures, Purpose, Role, Sample, State};
use steplens_model::words::readable_time;

use super::{Case, time_of};
use crate::Line;
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::sampled::tally::Spent;
use crate::sampled::{Sampled, during};

pub const KIND: &str = "hot-line";

const MOST_LINES: usize = 3;

/// `found` are the losses of the other rules.
pub fn check(case: &mut Case<'_>, found: &[Loss]) -> Vec<Loss> {
    let sampled = case.sampled;
    if let Some(totals) = sampled.totals() {
        // Such a profile's system time may be sleep.
        let working = |it: &Measures| Measures { system: None, ..*it };
        let is_new = |line: &Line| !found.iter().any(|it| it.time > 0 && it.blame.line.as_ref() == Some(line));
        let mut lines: Vec<_> = totals.lines.iter().filter(|it| case.matters(working(&it.measures).cpu())).collect();
        lines.sort_by_key(|line| -working(&line.measures).cpu());
        let lines =
            lines.into_iter().map(|it| (sampled.summed_line(it), working(&it.measures))).filter(|it| is_new(&it.0));
        return lines.take(MOST_LINES).map(|(line, spent)| loss(line, &spent, spent.cpu())).collect();
    }
    // A loader's worker matters only if the loop waits for it, which is the rule on input.
    let processes = sampled.processes().filter(|process| matches!(process.role, Role::Main | Role::Child));
    let threads: Vec<_> = processes.flat_map(|process| &process.threads).collect();
    let mut verdicts = foldhash::HashMap::default();
    let mut is_hot = |it: &Sample| *verdicts.entry((it.stack, it.state)).or_insert_with(|| is_avoidable(sampled, it));
    let hot: Vec<Sample> = threads.iter().flat_map(|thread| during(thread, &case.free)).filter(&mut is_hot).collect();
    let mut busiest = sampled.by_line(hot.iter().copied());
    busiest.retain(|&(_, time)| case.matters(time));
    let of_line = |(line, _): (Line, _)| {
        let is_there = |sample: &&Sample| {
            let statement = sampled.statement(sample.stack).filter(|&it| sampled.code[it].line == line.line);
            statement.is_some_and(|it| sampled.code.frame(it).file == line.file)
        };
        let there: Vec<Sample> = hot.iter().filter(is_there).copied().collect();
        let samples = || there.iter().copied();
        let time = time_of(samples()).and(&case.free);
        let spent = Spent::of(samples()).measures(false);
        case.take(&time).then(|| {
            let call = callee(sampled, samples(), spent.cpu());
            let loss = loss(line.clone(), &spent, time.size().into());
            Loss { blame: Blame { call, ..loss.blame }, example: time.longest(), ..loss }
        })
    };
    // Lines that ran side by side share their moments, so not each of the busiest has enough left.
    busiest.into_iter().take(3 * MOST_LINES).filter_map(of_line).take(MOST_LINES).collect()
}

/// A model's compiled code is the job itself, and a call that waits for a GPU spins. Neither shows a frame of its own,
/// so in a program with a framework, compiled code counts only under another library.
fn is_avoidable(sampled: &Sampled<'_>, sample: &Sample) -> bool {
    let Some(stack) = sample.stack else { return false };
    let purpose = sampled.code[stack].purpose;
    let is_in_package =
        || sampled.code[stack].user != Some(stack) && Owner::of_path(sampled.code.frame(stack).file) == Owner::Package;
    match sample.state {
        _ if purpose.has(Purpose::IMPORT.with(Purpose::COMPILE)) => false,
        State::Python => true,
        State::Native | State::System if sampled.view.file.framework.is_none() => true,
        State::Native | State::System => !purpose.has(Purpose::MODEL) && is_in_package(),
        State::Blocked | State::Gil | State::Runnable => false,
    }
}

/// The library function that is innermost for half of the time.
fn callee(sampled: &Sampled<'_>, samples: impl Iterator<Item = Sample>, all: WidePs) -> Option<String> {
    let mut times: foldhash::HashMap<_, WidePs> = foldhash::HashMap::default();
    for (stack, time) in
        samples.filter_map(|it| Some((it.stack.filter(|_| sampled.statement(it.stack) != it.stack)?, it.time)))
    {
        *times.entry(sampled.code[stack].function).or_default() += WidePs::from(time.duration());
    }
    let function = &sampled.code[times.into_iter().find(|&(_, time)| time * 2 > all)?.0];
    Some(format!("{} in {}", function.name, file_name(&function.file)))
}

fn loss(line: Line, spent: &Measures, time: WidePs) -> Loss {
    let parts = [
        (
            spent.system,
            "in the kernel",
            "That is system calls or fresh memory. Read and write in larger pieces, and use buffers again.",
        ),
        (spent.native, "in compiled code", "Call it less often or on less data, or keep its results."),
        (spent.python, "in Python", "Do that with array operations rather than element by element, or less often."),
    ];
    let (most, place, advice) = parts.into_iter().max_by_key(|part| part.0).unwrap_or(parts[2]);
    let share = most.unwrap_or(0) as f64 * 100.0 / spent.cpu().max(1) as f64;
    Loss {
        kind: KIND,
        time,
        what: "goes to one line".to_owned(),
        blame: Blame { line: Some(line), call: None },
        evidence: vec![format!("It takes {} of CPU time, {share:.0}% of that {place}.", readable_time(spent.cpu()))],
        advice: advice.to_owned(),
        ..Loss::default()
    }
}
