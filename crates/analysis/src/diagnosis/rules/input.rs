//! Waiting for the next batch, from a loader or from the program's own code.

use steplens_model::words::readable_time;
use steplens_model::{Kind, Label, WidePs};

use crate::diagnosis::feeding::feeding_time;
use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::Scene;
use crate::input::bottleneck::bottleneck;
use crate::intervals::IntervalSet;

/// All the time in which the host prepares input. Code that only looks like a loader counts if it holds a tenth of the
/// time up.
pub fn input_time(scene: &Scene<'_>) -> IntervalSet {
    let (known, guessed) = (scene.time_of(scene.input_waits()), feeding_time(scene));
    let is_telling = scene.mean(|core| core.idle.and(&guessed.without(&known)).size()) * 10 >= scene.wall.size().into();
    if is_telling { known.union(guessed) } else { known }
}

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, waits, time) = (ledger.scene, ledger.scene.input_waits(), input_time(ledger.scene));
    let (waited, in_loader) = (time.and(&scene.wall).size(), scene.time_of(waits).and(&scene.wall).size());
    let Some(claim) = ledger.take(time) else { return infeed(ledger) };
    let mut evidence = vec![match scene.slots.len() as i64 {
        0 => format!("Getting batches takes {}.", readable_time(waited)),
        steps => format!("Getting the batch takes {} a step.", readable_time(waited / steps)),
    }];
    if WidePs::from(waited) * 9 > claim.time * 10 {
        evidence.push(format!(
            "{:.0}% of that is not hidden behind other work.",
            claim.time as f64 * 100.0 / waited as f64
        ));
    }
    let loader = waits.first().filter(|_| in_loader * 2 > waited).map(|&wait| scene.trace.name(wait));
    // A graph's waits are ops with a line of their own, and no thread of the program's is recorded.
    let mut blame = match scene.trace.graph {
        Some(_) => scene.blame_spans(waits, &claim.moments),
        None => scene.blame_host(&claim.moments),
    };
    // Only a loader in the main process has calls of its own to name.
    blame
        .call
        .take_if(|call| loader.is_some_and(|name| !name.contains("SingleProcess") || call.starts_with("enumerate(")));
    let advice = match loader {
        Some(name) if name.contains("SingleProcess") => {
            "The DataLoader runs in the main process. Give it num_workers > 0."
        }
        Some(name) if name.contains("DataLoader") => {
            "The DataLoader's workers cannot keep up. Raise num_workers, or make the dataset's samples cheaper."
        }
        Some(_) => {
            if let Some(slow) = bottleneck(scene.view).map_err(|error| scene.view.warn_of(error)).ok().flatten() {
                let scope = slow.scope.map(|scope| format!(", mostly in `{scope}`")).unwrap_or_default();
                evidence.push(format!("The slow stage is {}{scope}.", slow.long_name));
            }
            "Make that stage cheaper, cache() after it or run it with more parallel calls, and end with prefetch()."
        }
        None => "Prepare the next batch in a background thread or process while the step runs, or once beforehand.",
    };
    Some(Loss {
        kind: "input",
        time: claim.time,
        what: "waits for input".to_owned(),
        blame,
        evidence,
        advice: advice.to_owned(),
        step: None,
        example: claim.longest(),
    })
}

/// A TPU waits for its input within an op.
fn infeed(ledger: &Ledger<'_>) -> Option<Loss> {
    let (scene, catalog) = (ledger.scene, &*ledger.scene.trace.catalog);
    let is_infeed = |label: &Label| {
        label.kind == Kind::HloOp && label.hlo.and_then(|hlo| catalog.optional(catalog[hlo].category)) == Some("infeed")
    };
    let wall = &scene.wall;
    let (claim, blame) = ledger.work(|label| is_infeed(&catalog[label]), None, |_| wall.clone())?;
    Some(Loss {
        kind: "input",
        time: claim.time,
        what: "waits for input, in infeed ops".to_owned(),
        blame,
        advice: "`steplens show input-ops` tells which stage of the host's pipeline is slow.".to_owned(),
        example: claim.longest(),
        ..Loss::default()
    })
}
