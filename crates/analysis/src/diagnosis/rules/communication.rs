//! Communication that no computation hides.

use steplens_model::WidePs;

use crate::diagnosis::Finding;
use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::Core;
use crate::intervals::IntervalSet;
use crate::ranks::Job;
use crate::rules::Class;

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, wall) = (ledger.scene, &ledger.scene.wall);
    let exposed =
        |core: &Core<'_>| core.activity.map_or_else(IntervalSet::default, |it| it.comm.without(&it.compute).and(wall));
    let claim = ledger.untaken(exposed)?;
    let view = scene.view;
    let is_collective = |label| view.class(label) == Some(Class::Communication);
    let blame = match ledger.work(is_collective, None, exposed) {
        Some((_, blame)) => blame,
        None => scene.blame_host(&claim.moments),
    };
    let all = scene.mean(|core| core.activity.map_or(0, |it| it.comm.and(&scene.wall).without(&ledger.taken).size()));
    let hidden = 100.0 - claim.time as f64 * 100.0 / all as f64;
    Some(Loss {
        kind: "communication",
        time: claim.time,
        what: "goes to communication that nothing hides".to_owned(),
        blame,
        evidence: vec![format!("{hidden:.0}% of all communication overlaps computation.")],
        advice: "Start collectives earlier and wait for them later, or send fewer bytes.".to_owned(),
        step: None,
        example: claim.longest(),
    })
}

/// Adds what only all ranks together show: whether the collectives move data, or wait for their last member.
pub fn split(finding: &mut Finding, job: &Job<'_>) {
    let (mut waiting, mut all): (WidePs, WidePs) = (0, 0);
    job.for_each(|collective| {
        for part in collective.0.iter().filter(|part| part.call.is_selected) {
            if let Some(wait) = collective.wait(part) {
                (waiting, all) = (waiting + wait, all + part.end - part.start);
            }
        }
    });
    if all == 0 {
        return;
    }
    finding.evidence.push(format!("{:.0}% of it is waiting for other ranks.", waiting as f64 * 100.0 / all as f64));
    if waiting * 2 > all {
        finding.advice =
            "The ranks arrive at different times. Even out their work, or give a pipeline more micro-batches."
                .to_owned();
    }
}
