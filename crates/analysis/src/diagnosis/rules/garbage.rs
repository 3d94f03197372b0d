//! Python's garbage collector holding the work up.

use steplens_model::words::{counted, readable_time};

use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::signs::Sign;

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let scene = ledger.scene;
    // It holds the interpreter's lock, so the thread that it runs on does not matter.
    let collections = scene.time_of(&scene.signed(Sign::Collect)).and(&scene.wall);
    let (count, time) = (collections.intervals().len() as u64, collections.size());
    let claim = ledger.take(collections)?;
    Some(Loss {
        kind: "gc",
        time: claim.time,
        what: "goes to collecting Python's garbage".to_owned(),
        blame: scene.blame_host(&claim.moments),
        evidence: vec![format!("{} took {}.", counted(count, "collection"), readable_time(time))],
        advice: "Call gc.freeze() after the set-up, and collect every few hundred steps rather than more often."
            .to_owned(),
        step: None,
        example: claim.longest(),
    })
}
