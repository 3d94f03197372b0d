//! Other copies that no computation hides.

use steplens_model::Label;

use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::Core;
use crate::intervals::IntervalSet;
use crate::rules::Class;

pub fn exposed(core: &Core<'_>) -> IntervalSet {
    core.activity.map_or_else(IntervalSet::default, |it| it.copy.without(&it.compute).without(&it.comm))
}

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let scene = ledger.scene;
    let is_copy = |label: &Label| scene.view.rules.classify(label, &scene.trace.catalog) == Some(Class::Copy);
    ledger.untaken(exposed).filter(|_| scene.has_device)?;
    let (claim, blame) = ledger.work(is_copy, None, exposed)?;
    Some(Loss {
        kind: "copy",
        time: claim.time,
        what: "goes to copies that nothing hides".to_owned(),
        blame,
        evidence: vec!["Nothing else runs on the device meanwhile.".to_owned()],
        advice: "Keep that data on the device, or start its copy a step ahead, on a stream of its own.".to_owned(),
        step: None,
        example: claim.longest(),
    })
}
