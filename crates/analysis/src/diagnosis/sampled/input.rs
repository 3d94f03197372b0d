//! The main thread waiting in a `DataLoader`.

use steplens_model::profile::{Purpose, Role, Sample};
use steplens_model::words::readable_time;

use super::{Case, time_of};
use crate::diagnosis::blame::Blame;
use crate::diagnosis::ledger::Loss;
use crate::sampled::during;

pub fn check(case: &mut Case<'_>) -> Option<Loss> {
    let sampled = case.sampled;
    let has = |sample: &Sample, purpose| sample.stack.is_some_and(|stack| sampled.code[stack].purpose.has(purpose));
    let waits: Vec<Sample> = case.main_samples().filter(|sample| has(sample, Purpose::LOADER)).collect();
    let time = time_of(waits.iter().copied());
    if !case.take(&time) {
        return None;
    }
    let is_fetching = time_of(waits.iter().copied().filter(|it| has(it, Purpose::FETCH))).size() > time.size() / 2;
    let workers: Vec<_> = sampled.processes().filter(|process| process.role == Role::LoaderWorker).collect();
    let fetching = workers.iter().filter_map(|worker| worker.main_thread()).flat_map(|thread| during(thread, &time));
    let in_workers = sampled.by_line(fetching.filter(|sample| !is_fetching && has(sample, Purpose::FETCH)));
    // Workers that fetch for only a part of the wait are not what it is for.
    let is_for_workers = in_workers.iter().map(|(_, time)| time).sum::<i128>() * 3 >= time.size().into();
    let in_workers = in_workers.into_iter().next().filter(|_| is_for_workers).map(|(line, _)| line);
    let own = sampled.by_line(waits.into_iter()).into_iter().next().map(|(line, _)| line);

    let mut evidence = vec![format!("Getting batches takes {}.", readable_time(time.size()))];
    if let (Some(_), Some(own)) = (&in_workers, &own) {
        let file = steplens_model::code::file_name(&own.file);
        evidence.push(format!("The loop waits at {file}:{}, and the workers are mostly on this line.", own.line));
    }
    evidence.extend(sampled.is_alone().then(|| "Samples do not tell whether a device is busy meanwhile.".to_owned()));
    let advice = match &in_workers {
        None if is_fetching || workers.is_empty() => {
            "The DataLoader runs in the main process. Give it num_workers > 0."
        }
        None => {
            "The time goes to starting the workers or to receiving from them. Try persistent_workers=True and larger batches."
        }
        Some(_) => "The DataLoader's workers cannot keep up. Raise num_workers, or make the dataset's samples cheaper.",
    };
    Some(Loss {
        kind: "input",
        time: time.size().into(),
        what: "waits for input".to_owned(),
        blame: Blame { line: in_workers.or(own), call: None },
        evidence,
        advice: advice.to_owned(),
        step: None,
        example: time.longest(),
    })
}
