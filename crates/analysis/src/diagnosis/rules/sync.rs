//! Calls such as `.item()` that make the host wait for the device, after which the device waits for the host.

use foldhash::HashMap;
use steplens_model::words::counted;
use steplens_model::{Ps, SpanRef};

use crate::diagnosis::blame::Profile;
use crate::diagnosis::gaps::Cause;
use crate::diagnosis::ledger::{Ledger, Loss};

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, claim) = (ledger.scene, ledger.idle(Cause::Synchronisation)?);
    let mut by_call: HashMap<SpanRef, Ps> = HashMap::default();
    for (call, gap) in ledger.gaps().all.iter().filter_map(|gap| Some((gap.sync?, gap))) {
        *by_call.entry(call).or_default() += gap.time.duration();
    }
    let mut profile = Profile::default();
    by_call.iter().for_each(|(&call, &time)| scene.add(&mut profile, scene.as_written(call), time));
    let (what, evidence, advice) = if by_call.values().sum::<Ps>() > claim.moments.size() / 2 {
        (
            "the device idles because the host had waited for it",
            format!("{} let the device's queue run dry.", counted(by_call.len() as u64, "blocking call")),
            "Keep values on the device and read them every so many steps; copy with non_blocking=True from pinned memory.",
        )
    } else {
        (
            "the device waits for something else",
            "Its next work is queued, or the host is waiting too: for another stream, device or transfer.".to_owned(),
            "`steplens show critical-path` tells what it waits for.",
        )
    };
    Some(Loss {
        kind: "sync",
        time: claim.time,
        what: what.to_owned(),
        blame: scene
            .blame(&profile)
            .or_line(|| scene.sampled_line(&scene.time_of(&Vec::from_iter(by_call.into_keys())))),
        evidence: vec![evidence],
        advice: advice.to_owned(),
        step: None,
        example: claim.longest(),
    })
}
