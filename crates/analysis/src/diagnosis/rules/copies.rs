//! Copies that no computation hides. Those of host memory that is not pinned have a remedy of their own.

use steplens_model::{Attribute, Catalog, Kind, Label, LabelId, SpanRef, Trace, Track};

use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::Core;
use crate::intervals::IntervalSet;
use crate::rules::Class;

const EVIDENCE: &str = "Nothing else runs on the device meanwhile.";

fn exposed(core: &Core<'_>) -> IntervalSet {
    core.activity.map_or_else(IntervalSet::default, |it| it.copy.without(&it.compute).without(&it.comm))
}

/// PyTorch tells it in the name, and XLA, whose events have no category, in the details.
fn could_be_pageable(label: &Label, catalog: &Catalog) -> bool {
    label.kind == Kind::Copy && (label.category.is_none() || catalog[label.name].contains("Pageable"))
}

fn are_pageable(trace: &Trace, copies: &[SpanRef]) -> Vec<bool> {
    let read = trace.map_attributes(copies, &[Attribute::MemoryKinds], |copy, values| {
        trace.label(copy).category.is_some() || values[0].text().is_some_and(|details| details.contains("pageable"))
    });
    read.unwrap_or_default()
}

pub fn check_pageable(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let trace = ledger.scene.trace;
    let could_be = |label: LabelId| could_be_pageable(&trace.catalog[label], &trace.catalog);
    trace.catalog.labels().iter().find(|label| could_be_pageable(label, &trace.catalog))?;
    ledger.untaken(exposed)?;
    let (claim, blame) = ledger.work(could_be, Some(&|copies| are_pageable(trace, copies)), exposed)?;
    Some(Loss {
        kind: "pageable",
        time: claim.time,
        what: "goes to copies of host memory that is not pinned".to_owned(),
        blame,
        evidence: vec![EVIDENCE.to_owned()],
        advice: "Pin the memory, as pin_memory=True does for a DataLoader, and copy with non_blocking=True.".to_owned(),
        step: None,
        example: claim.longest(),
    })
}

pub fn check_others(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, view, trace) = (ledger.scene, ledger.scene.view, ledger.scene.trace);
    if !scene.has_device || !ledger.matters(scene.mean(|core| core.activity.map_or(0, |it| it.copy.size()))) {
        return None;
    }
    let candidates = view.find(Track::is_device_work, |label| could_be_pageable(label, &trace.catalog));
    // Telling which are pageable reads the file again.
    if !candidates.is_empty() {
        ledger.untaken(exposed)?;
    }
    let are_pageable = are_pageable(trace, &candidates);
    let rest = |core: &Core<'_>| {
        let device = core.activity.and_then(|activity| activity.device);
        let pageable =
            candidates.iter().zip(&are_pageable).filter(|&(&it, &is)| is && trace.track_of(it).device == device);
        let pageable = IntervalSet::of(pageable.map(|(&copy, _)| trace.interval(copy)));
        if pageable.hull().is_none() { exposed(core) } else { exposed(core).without(&pageable) }
    };
    let is_copy = |label| view.class(label) == Some(Class::Copy);
    let (claim, blame) = ledger.work(is_copy, None, rest)?;
    Some(Loss {
        kind: "copy",
        time: claim.time,
        what: "goes to copies that nothing hides".to_owned(),
        blame,
        evidence: vec![EVIDENCE.to_owned()],
        advice: "Keep that data on the device, or start its copy a step ahead, on a stream of its own.".to_owned(),
        step: None,
        example: claim.longest(),
    })
}
