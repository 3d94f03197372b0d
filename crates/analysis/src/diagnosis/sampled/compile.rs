//! Compilation. A recording begins with the program, so compiling once is only warming up.

use foldhash::HashMap;
use steplens_model::profile::{Purpose, Sample, StackId};
use steplens_model::words::{counted, readable_time};
use steplens_model::{Framework, Interval};

use super::{Case, time_of};
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;

/// A statement that compiles this often, and goes on doing so, has more than a few shapes to warm up.
const AGAIN_AND_AGAIN: u64 = 4;

pub fn check(case: &mut Case<'_>) -> Option<Loss> {
    let sampled = case.sampled;
    let has = |sample: &Sample, purpose| sample.stack.is_some_and(|stack| sampled.code[stack].purpose.has(purpose));
    let compiling: Vec<Sample> = case.main_samples().filter(|sample| has(sample, Purpose::COMPILE)).collect();
    let (time, end) = (time_of(compiling.iter().copied()), case.main_samples().map(|sample| sample.time.end).max()?);
    if !case.take(&time) {
        return None;
    }
    let mut statements: HashMap<Option<StackId>, (u64, Interval)> = HashMap::default();
    let goes_on =
        |a: &Sample, b: &Sample| a.time.end == b.time.start && has(a, Purpose::COMPILER) == has(b, Purpose::COMPILER);
    for first in compiling.chunk_by(goes_on).map(|run| run[0]).filter(|first| has(first, Purpose::COMPILER)) {
        let (count, hull) = statements.entry(sampled.statement(first.stack)).or_insert((0, first.time));
        (*count, *hull) = (*count + 1, hull.hull(first.time));
    }
    let recurs =
        |(_, (count, hull)): &(_, (u64, Interval))| *count >= AGAIN_AND_AGAIN && end - hull.end < hull.duration() / 2;
    let again = statements.into_iter().filter(recurs).max_by_key(|&(statement, (count, _))| (count, statement));
    let loss = Loss { time: time.size().into(), example: time.longest(), ..Loss::default() };
    let Some((statement, (count, _))) = again else {
        let line = sampled.by_line(compiling.into_iter()).into_iter().next().map(|(line, _)| line);
        return Some(Loss {
            kind: "warm-up",
            what: "goes to compiling for the first time".to_owned(),
            blame: Blame { line, call: None },
            evidence: vec![format!("That takes {}.", readable_time(time.size()))],
            advice: "If the job restarts often, turn on the persistent compilation cache.".to_owned(),
            ..loss
        });
    };
    let advice = match sampled.view.file.framework {
        Some(Framework::PyTorch) => {
            "Run with TORCH_LOGS=recompiles to see the guard that fails. For changing shapes, compile with dynamic=True."
        }
        _ => {
            "Jit the function once, outside the loop, and keep its inputs to a few shapes. JAX_EXPLAIN_CACHE_MISSES=1 tells what changed."
        }
    };
    Some(Loss {
        kind: "compile",
        what: "goes to compiling again and again".to_owned(),
        blame: Blame { line: statement.map(|statement| sampled.line(statement)), call: None },
        evidence: vec![format!("That line compiled at least {}, and did not stop.", counted(count, "time"))],
        advice: advice.to_owned(),
        ..loss
    })
}
