//! Threads that have work to do, and wait for the GIL.

use steplens_model::WidePs;
use steplens_model::profile::{Role, State, Thread};
use steplens_model::words::readable_time;

use super::{Case, longest, time_of};
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::sampled::during;
use crate::sampled::tally::Spent;

/// A thread that wakes only to sleep again waits for the GIL each time, hundreds of times longer than it then runs.
const MOST_WAIT_FOR_WORK: WidePs = 32;

pub fn check(case: &mut Case<'_>) -> Option<Loss> {
    let sampled = case.sampled;
    let lost = |thread: &Thread| {
        let spent = Spent::of(during(thread, &case.free)).measures(true);
        spent.gil.filter(|&waited| waited <= spent.cpu() * MOST_WAIT_FOR_WORK).unwrap_or(0)
    };
    let processes = sampled.processes().filter(|process| matches!(process.role, Role::Main | Role::Child));
    let threads = processes.flat_map(|process| process.threads.iter().map(move |thread| (process, thread)));
    let mut waiters: Vec<_> = threads.map(|(process, thread)| (lost(thread), process, thread)).collect();
    // A helper that does little holds little up, however long it waits. The main thread is the program.
    let (is_main, free) = (sampled.is_main(), &case.free);
    let busy = |thread: &Thread| time_of(during(thread, free).filter(|sample| sample.state.is_running())).size();
    waiters.retain(|&(time, _, thread)| case.matters(time) && (is_main(thread) || case.matters(busy(thread).into())));
    let &(time, process, thread) = waiters.iter().max_by_key(|&&(time, ..)| time)?;

    let waits = time_of(during(thread, free).filter(|sample| sample.state == State::Gil));
    let holding = process.threads.iter().flat_map(|other| during(other, &waits)).filter(|it| it.state.is_running());
    let (in_python, others): (Vec<_>, Vec<_>) = holding.partition(|sample| sample.state == State::Python);
    // Compiled code may run without the lock, so it is blamed only if little else can be.
    let is_python = time_of(in_python.iter().copied()).size() >= waits.size() / 3;
    let holders = sampled.by_line(in_python.into_iter().chain(others.into_iter().filter(|_| !is_python)));
    case.take(&waits);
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
        example: longest(&waits),
    })
}
