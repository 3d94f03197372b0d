//! Steps that are slow because they run code which the usual step does not.
//!
//! Samples time a step only roughly, and a slower model is as likely an evaluation, a busy machine or another rank. So
//! only the time on lines outside the model counts, and only on lines that few steps reach.

use foldhash::HashMap;
use steplens_model::profile::{Purpose, Sample, StackId, State};
use steplens_model::words::readable_time;
use steplens_model::{Interval, Ps};

use super::{Case, time_of};
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::intervals::IntervalSet;
use crate::sampled::during;

const FEWEST_STEPS: usize = 4;

pub fn check(case: &mut Case<'_>) -> Option<Loss> {
    let sampled = case.sampled;
    let steps: Vec<(usize, Interval)> = sampled.view.steps().map(|(position, step)| (position, step.window)).collect();
    let mut durations: Vec<Ps> = steps.iter().map(|(_, window)| window.duration()).collect();
    durations.sort_unstable();
    let usual = *durations.get(durations.len() / 2).filter(|_| steps.len() >= FEWEST_STEPS)?;
    let outside_model = |window: Interval| {
        let free: IntervalSet = case.free.within(window).collect();
        let is_outside = |it: &Sample| it.stack.is_some_and(|stack| !sampled.code[stack].purpose.has(Purpose::MODEL));
        let samples = case.mains.iter().flat_map(|thread| during(thread, &free));
        samples.filter(|it| is_outside(it) && it.state != State::Runnable).collect::<Vec<_>>()
    };
    // For each statement, the steps that spend long on it.
    let mut long: HashMap<StackId, usize> = HashMap::default();
    for &(_, window) in &steps {
        let mut times: HashMap<StackId, Ps> = HashMap::default();
        for (statement, time) in
            outside_model(window).iter().filter_map(|it| Some((sampled.statement(it.stack)?, it.time)))
        {
            *times.entry(statement).or_default() += time.duration();
        }
        times.into_iter().filter(|&(_, time)| time > usual / 10).for_each(|(it, _)| *long.entry(it).or_default() += 1);
    }
    let is_rare = |sample: &Sample| {
        sampled.statement(sample.stack).and_then(|it| long.get(&it)).is_some_and(|&count| count * 3 <= steps.len())
    };
    let slow = steps.iter().filter(|(_, window)| window.duration() > usual + usual / 2);
    let stall = |&(position, window): &(usize, Interval)| {
        let rare: Vec<Sample> = outside_model(window).into_iter().filter(is_rare).collect();
        let time = time_of(rare.iter().copied()).size().min(window.duration() - usual);
        (time > (window.duration() - usual) / 2).then_some((time, position, window, rare))
    };
    let mut stalls: Vec<_> = slow.filter_map(stall).collect();
    stalls.sort_by_key(|&(time, position, ..)| (-time, position));
    let rare = || stalls.iter().flat_map(|stall| &stall.3).copied();
    let &(_, position, window, _) = stalls.first().filter(|_| case.take(&time_of(rare())))?;
    let others: Vec<_> = stalls[1..].iter().take(5).map(|stall| stall.1.to_string()).collect();
    let (slow, usual) = (readable_time(window.duration()), readable_time(usual));
    Some(Loss {
        kind: "stall",
        time: stalls.iter().map(|stall| i128::from(stall.0)).sum(),
        what: match stalls.len() {
            1 => format!("is lost in a stall in step {position}"),
            count => format!("is lost in stalls in {count} steps"),
        },
        blame: Blame { line: sampled.by_line(rare()).into_iter().next().map(|(line, _)| line), call: None },
        evidence: std::iter::once(format!("Step {position} takes {slow}, and the median step {usual}."))
            .chain((!others.is_empty()).then(|| format!("Also slow: step {}.", others.join(", "))))
            .collect(),
        advice: "Move that work to a background thread or process, or do it less often.".to_owned(),
        step: Some(position),
        example: Some(window),
    })
}
