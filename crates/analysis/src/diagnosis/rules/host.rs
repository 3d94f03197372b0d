//! Other code on the host that holds the work up.

use steplens_model::words::readable_time;
use steplens_model::{Kind, PS_PER_MS, Ps};

use crate::diagnosis::gaps::Cause;
use crate::diagnosis::ledger::{Claim, Ledger, Loss};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::signs::Sign;
use crate::intervals::IntervalSet;

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let scene = ledger.scene;
    let (claim, what) = if scene.has_device {
        (ledger.idle(Cause::HostCode)?, "the device idles while the host runs other code")
    } else {
        (on_cpu(ledger)?, "goes to code outside the model")
    };
    let (longest, allocating) = (claim.longest()?, scene.time_of(&scene.signed(Sign::Allocate)).and(&claim.moments));
    let advice = if allocating.size() > claim.moments.size() / 2 {
        "That is the driver allocating memory. Warm up first, keep shapes steady, and do not empty the allocator's cache."
    } else {
        "Do that less often, in a background thread, or with array operations rather than in Python."
    };
    Some(Loss {
        kind: "host",
        time: claim.time,
        what: what.to_owned(),
        blame: scene.blame_host(&claim.moments),
        evidence: vec![format!("The longest stretch lasts {}.", readable_time(longest.duration()))],
        advice: advice.to_owned(),
        step: None,
        example: Some(longest),
    })
}

/// Without a device, every moment is host code. So this takes only the long calls of the user's own functions that
/// never reach the model, without their ops and collectives, and only if they hold a tenth of the time up.
fn on_cpu(ledger: &mut Ledger<'_>) -> Option<Claim> {
    let scene = ledger.scene;
    let mut aside = calls_aside(scene);
    if let Some(activity) = scene.cores.first()?.activity {
        aside = aside.without(&activity.comm).without(&activity.compute);
    }
    ledger.take(aside).filter(|claim| claim.time * 10 >= scene.wall.size().into())
}

fn calls_aside(scene: &Scene<'_>) -> IntervalSet {
    let (trace, mut found) = (scene.trace, IntervalSet::default());
    let Some(track) = scene.main_thread.filter(|&track| trace.tracks[track as usize].kinds.contains(Kind::Frame))
    else {
        return found;
    };
    let (spans, sites) = (&trace.tracks[track as usize].spans, scene.sites());
    let is_model = |label| scene.sign(label).is_some_and(Sign::is_model);
    let model: IntervalSet = spans.sound().filter(|&(_, label, _)| is_model(label)).map(|(.., time)| time).collect();
    let mut covered_until = Ps::MIN;
    for (_, label, time) in
        spans.sound().filter(|&(_, label, time)| time.duration() >= PS_PER_MS && sites.frame(label).is_some())
    {
        let is_call = trace.catalog[label].kind == Kind::Frame && time.start >= covered_until;
        if is_call && model.hull().is_some() && model.within(time).next().is_none() {
            found.push(time);
            covered_until = time.end;
        }
    }
    found
}
