//! Shares out time among sampled lines, each moment once.

use std::cmp::Reverse;

use foldhash::HashMap;
use steplens_model::WidePs;
use steplens_model::code::file_name;
use steplens_model::profile::{Sample, StackId, State, Thread};

use super::side::Kind;
use crate::Line;
use crate::intervals::IntervalSet;
use crate::sampled::{Sampled, during};

/// The other threads that are asked what they did while the main one waited.
const BUSIEST: usize = 32;

/// Charges `time` to what the main thread does. While that is blocked or without the GIL, it goes to a thread or a
/// process that runs the user's code, since that is what it waits for. Gives the time that no sample has.
pub fn charge(sampled: &Sampled<'_>, mut time: IntervalSet, kind: &mut Kind) -> WidePs {
    if let Some(totals) = sampled.totals() {
        let mut rest = WidePs::from(time.size());
        for (line, time) in totals.lines.iter().filter_map(|line| Some((line, line.measures.wall()?))) {
            add(sampled, kind, Some(sampled.summed_line(line)), "(Python)", time);
            rest -= time;
        }
        return rest.max(0);
    }
    let (mains, is_main) = (sampled.main_threads(), sampled.is_main());
    let works = |sample: &Sample| sample.state.is_running() && sampled.statement(sample.stack).is_some();
    let threads = sampled.processes().flat_map(|process| &process.threads);
    let mut others: Vec<&Thread> = threads.filter(|thread| thread.runs_python && !is_main(thread)).collect();
    others.sort_by_cached_key(|thread| {
        Reverse(during(thread, &time).filter(works).map(|it| it.time.duration()).sum::<i64>())
    });
    others.truncate(BUSIEST);

    let mut sums: HashMap<(Option<StackId>, State), WidePs> = HashMap::default();
    let mut take = |threads: &[&Thread], is_taken: &dyn Fn(&Sample) -> bool| {
        for thread in threads {
            let mut taken = IntervalSet::default();
            for sample in during(thread, &time).filter(is_taken) {
                *sums.entry((sample.stack, sample.state)).or_default() += WidePs::from(sample.time.duration());
                taken.push(sample.time);
            }
            if taken.hull().is_some() {
                time = time.without(&taken);
            }
        }
    };
    take(&mains, &|sample| !matches!(sample.state, State::Blocked | State::Gil));
    take(&others, &works);
    take(&mains, &|_| true);
    for ((stack, state), time) in sums {
        let statement = sampled.statement(stack);
        let op = match stack.filter(|&stack| Some(stack) != statement).map(|stack| sampled.code.frame(stack)) {
            Some(callee) => format!("{} in {}", callee.function, file_name(callee.file)),
            None => format!("({})", state.name()),
        };
        add(sampled, kind, statement.map(|statement| sampled.line(statement)), &op, time);
    }
    time.size().into()
}

fn add(sampled: &Sampled<'_>, kind: &mut Kind, line: Option<Line>, op: &str, time: WidePs) {
    *kind.ops.entry(op.to_owned()).or_default() += time;
    *kind.modules.entry("(no module)".to_owned()).or_default() += time;
    // Lines are paired by what they run, and nothing tells that better than their text.
    let (times, name) = match line {
        Some(line) => {
            let text = sampled.text(&line);
            (kind.lines.entry((line, None)).or_default(), text)
        }
        None => (&mut kind.unplaced, None),
    };
    *times.entry(name.unwrap_or_else(|| op.to_owned())).or_default() += time;
}
