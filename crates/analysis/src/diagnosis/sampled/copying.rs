//! Lines that spend their time copying host memory.

use foldhash::HashMap;
use steplens_model::profile::{LineTotal, Purpose, Role, Sample, State};
use steplens_model::words::{readable_bytes, readable_time};
use steplens_model::{PS_PER_NS, WidePs};

use super::{Case, time_of};
use crate::Line;
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::sampled::during;

/// Copies are counted, not timed. One into fresh pages takes about this long for a byte, and others take less.
const SLOWEST: WidePs = PS_PER_NS as WidePs;

const MOST_LINES: usize = 3;

/// What a model copies within its ops is their work, and set-up is done once.
const NEEDED: Purpose = Purpose::MODEL.with(Purpose::IMPORT).with(Purpose::COMPILE);

pub fn check(case: &mut Case<'_>) -> Vec<Loss> {
    let sampled = case.sampled;
    let processes = || sampled.processes().filter(|process| matches!(process.role, Role::Main | Role::Child));
    let own =
        |stack| sampled.statement(stack).filter(|_| stack.is_some_and(|it| !sampled.code[it].purpose.has(NEEDED)));
    if let Some(totals) = sampled.totals() {
        let of_line = |line: &LineTotal| {
            let (bytes, times) = (line.measures.copy_bytes?, [line.measures.native, line.measures.system]);
            let time = times.into_iter().flatten().sum::<WidePs>().min(bytes.saturating_mul(SLOWEST));
            case.matters(time).then(|| loss(sampled.summed_line(line), bytes, time))
        };
        return totals.lines.iter().filter_map(of_line).collect();
    }
    let mut statements: HashMap<_, i128> = HashMap::default();
    for record in
        processes().flat_map(|process| &process.allocations).filter(|it| it.copied > 0 && sampled.has_time(it.time))
    {
        own(record.stack).into_iter().for_each(|it| *statements.entry(it).or_default() += i128::from(record.copied));
    }
    let mut lines: HashMap<Line, (i128, foldhash::HashSet<_>)> = HashMap::default();
    for (statement, bytes) in statements {
        let line = lines.entry(sampled.line(statement)).or_default();
        line.0 += bytes;
        line.1.insert(statement);
    }
    let mut lines = Vec::from_iter(lines);
    lines.sort_by(|(a, first), (b, second)| (second.0, a).cmp(&(first.0, b)));
    let of_line = |(line, (bytes, statements)): (Line, (i128, foldhash::HashSet<_>))| {
        let is_copying = |it: &Sample| {
            matches!(it.state, State::Native | State::System)
                && own(it.stack).is_some_and(|it| statements.contains(&it))
        };
        let threads = processes().flat_map(|process| &process.threads);
        let busy = time_of(threads.flat_map(|thread| during(thread, &case.free)).filter(is_copying));
        // With less than this, the line's time is mostly some other work.
        let time =
            Some(WidePs::from(busy.size()).min(bytes * SLOWEST)).filter(|&time| time * 3 >= busy.size().into())?;
        (case.matters(time) && case.take(&busy)).then(|| Loss { example: busy.longest(), ..loss(line, bytes, time) })
    };
    lines.into_iter().take(MOST_LINES).filter_map(of_line).collect()
}

fn loss(line: Line, bytes: i128, time: WidePs) -> Loss {
    Loss {
        kind: "copying",
        time,
        what: "goes to copying memory".to_owned(),
        blame: Blame { line: Some(line), call: None },
        evidence: vec![format!("The line copies {}, in an estimated {}.", readable_bytes(bytes as f64), readable_time(time))],
        advice: "Take a view instead of a copy, write into a buffer that is made once, and join pieces once rather than one by one."
            .to_owned(),
        ..Loss::default()
    }
}
