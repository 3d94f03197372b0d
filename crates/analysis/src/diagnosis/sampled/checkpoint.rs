//! Checkpoints that are written so often that no step stands out as a stall.

use steplens_model::profile::{Purpose, Sample};
use steplens_model::words::readable_time;

use super::{Case, time_of};
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;

/// A job that saves its result, and perhaps its best, has nothing to do less often.
const FEWEST_SAVES: usize = 3;

pub fn check(case: &mut Case<'_>) -> Option<Loss> {
    let sampled = case.sampled;
    let is_saving = |sample: &Sample| sample.stack.is_some_and(|stack| sampled.code[stack].purpose.has(Purpose::SAVE));
    let saving: Vec<Sample> = case.main_samples().filter(is_saving).collect();
    if saving.is_empty() {
        return None;
    }
    let time = time_of(saving.iter().copied());
    // A sample whose stack was torn must not make two saves of one, so a save lasts until another statement runs.
    let placed = case.main_samples().filter_map(|sample| Some((sampled.statement(sample.stack)?, is_saving(&sample))));
    let placed: Vec<_> = placed.collect();
    let saves = placed.chunk_by(|a, b| a.0 == b.0).filter(|run| run.iter().any(|&(_, saves)| saves)).count();
    (saves >= FEWEST_SAVES && case.take(&time)).then(|| Loss {
        kind: "checkpoint",
        time: time.size().into(),
        what: "goes to saving checkpoints".to_owned(),
        blame: Blame { line: sampled.by_line(saving.into_iter()).into_iter().next().map(|(line, _)| line), call: None },
        evidence: vec![format!(
            "The job waits for {saves} saves, of {} each.",
            readable_time(time.size() / saves as i64)
        )],
        advice: "Save less often, or copy the state and write it from a background thread.".to_owned(),
        example: time.longest(),
        ..Loss::default()
    })
}
