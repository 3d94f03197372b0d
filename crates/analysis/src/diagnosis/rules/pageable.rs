//! Copies from or to host memory that is not pinned, which are slow and overlap nothing.

use steplens_model::{Attribute, Kind, Label, SpanRef};

use super::copies::exposed;
use crate::diagnosis::ledger::{Ledger, Loss};

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (trace, catalog) = (ledger.scene.trace, &*ledger.scene.trace.catalog);
    // PyTorch tells it in the name, and XLA, whose events have no category, in the details.
    let could_be = |label: &Label| {
        label.kind == Kind::Copy && (label.category.is_none() || catalog[label.name].contains("Pageable"))
    };
    let is_pageable = |copies: &[SpanRef]| {
        let read = trace.map_attributes(copies, &[Attribute::Named("memcpy_details")], |copy, values| {
            trace.label(copy).category.is_some() || values[0].text().is_some_and(|details| details.contains("pageable"))
        });
        read.unwrap_or_default()
    };
    ledger.untaken(exposed)?;
    let (claim, blame) = ledger.work(could_be, Some(&is_pageable), exposed)?;
    Some(Loss {
        kind: "pageable",
        time: claim.time,
        what: "goes to copies of host memory that is not pinned".to_owned(),
        blame,
        evidence: vec!["Nothing else runs on the device meanwhile.".to_owned()],
        advice: "Pin the memory, as pin_memory=True does for a DataLoader, and copy with non_blocking=True.".to_owned(),
        step: None,
        example: claim.longest(),
    })
}
