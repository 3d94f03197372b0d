//! Threads that have work to do, and wait for the GIL.

use foldhash::HashMap;
use steplens_model::WidePs;
use steplens_model::code::Frame;
use steplens_model::profile::{Role, Sample, StackId, State};
use steplens_model::words::readable_time;

use super::{Case, time_of};
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::sampled::tally::Spent;
use crate::sampled::{Sampled, during};

/// A thread that wakes only to sleep again waits for the GIL each time, hundreds of times longer than it then runs.
const MOST_WAIT_FOR_WORK: WidePs = 32;

pub fn check(case: &mut Case<'_>) -> Option<Loss> {
    let sampled = case.sampled;
    let (is_main, free, mut sleeps) = (sampled.is_main(), &case.free, HashMap::default());
    let mut is_held_up = |it: &Sample| {
        it.state == State::Gil
            && it.stack.is_some_and(|stack| !*sleeps.entry(stack).or_insert_with(|| is_sleep(sampled, stack)))
    };
    let mut waiters = Vec::new();
    for process in sampled.processes().filter(|process| matches!(process.role, Role::Main | Role::Child)) {
        let threads = process.threads.iter().filter(|thread| thread.runs_python);
        let working: Vec<_> = threads.map(|thread| (thread, Spent::of(during(thread, free)).measures(true))).collect();
        let busiest = working.iter().map(|(_, spent)| spent.cpu()).max().unwrap_or(0);
        for (thread, spent) in working.into_iter().filter(|(_, spent)| spent.gil.is_some_and(|time| case.matters(time)))
        {
            // A helper that does little holds little up, however long it waits. The main thread is the program.
            let has_work = is_main(thread) || spent.cpu() * 4 >= busiest;
            let waits = time_of(during(thread, free).filter(&mut is_held_up));
            let time = WidePs::from(waits.size());
            if has_work && case.matters(time) && time <= spent.cpu() * MOST_WAIT_FOR_WORK {
                waiters.push((time, process, thread, waits));
            }
        }
    }
    let &(time, process, thread, ref waits) = waiters.iter().max_by_key(|&&(time, ..)| time)?;

    let holding = process.threads.iter().flat_map(|other| during(other, waits)).filter(|it| it.state.is_running());
    let (in_python, others): (Vec<_>, Vec<_>) = holding.partition(|sample| sample.state == State::Python);
    // Compiled code may run without the lock, so it is blamed only if little else can be.
    let is_python = time_of(in_python.iter().copied()).size() >= waits.size() / 3;
    let holders = sampled.by_line(in_python.into_iter().chain(others.into_iter().filter(|_| !is_python)));
    case.take(waits);
    let who = match waiters.iter().filter(|waiter| std::ptr::eq(waiter.1, process)).count() {
        1 if is_main(thread) => "The main thread waits for it for".to_owned(),
        1 => format!("Thread `{}` waits for it for", thread.name),
        count => format!("{count} threads wait for it, each for up to"),
    };
    let holder = holders.into_iter().next().map(|(line, _)| line);
    let held = holder.is_some().then(|| "Meanwhile, this line mostly holds it.".to_owned());
    Some(Loss {
        kind: "gil",
        time,
        what: "goes to waiting for the GIL".to_owned(),
        blame: Blame { line: holder, call: None },
        evidence: std::iter::once(format!("{who} {}.", readable_time(time))).chain(held).collect(),
        advice: "Only one thread runs Python at a time. Move that work to a process, or into array operations, which release the GIL."
            .to_owned(),
        step: None,
        example: waits.longest(),
    })
}

/// A thread that cannot have the GIL when it wakes has only slept a little longer.
fn is_sleep(sampled: &Sampled<'_>, stack: StackId) -> bool {
    let Frame { file, line, function } = sampled.code.frame(stack);
    (function == "wait" && file.ends_with("/threading.py"))
        || sampled.code.line_text(file, line).is_some_and(|it| it.contains("sleep("))
}
