//! A host that cannot launch work as fast as the device does it.

use steplens_model::Framework;
use steplens_model::words::{counted, readable_time};

use crate::diagnosis::blame::Blame;
use crate::diagnosis::gaps::Cause;
use crate::diagnosis::ledger::{Ledger, Loss};

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, claim) = (ledger.scene, ledger.idle(Cause::LaunchOverhead)?);
    let gaps = claim.moments.intervals().len().max(1) as i64;
    let advice = match scene.view.file.framework {
        _ if !scene.trace.neuron.is_empty() => {
            "Launch less: compile more of the step into one model, or raise the batch size."
        }
        Some(Framework::PyTorch) => {
            "Launch less: capture the step in a CUDA graph, as torch.compile(mode=\"reduce-overhead\") does, or raise the batch size."
        }
        Some(Framework::TensorFlow) => "Launch less: compile the step with jit_compile=True, or raise the batch size.",
        _ => "Launch less: put the whole step under one jit, or raise the batch size.",
    };
    Some(Loss {
        kind: "launch",
        time: claim.time,
        what: "the device idles between small kernels".to_owned(),
        blame: Blame { call: None, ..scene.blame_host(&claim.moments) },
        evidence: vec![format!(
            "That is {}, of {} on average.",
            counted(gaps as u64, "gap"),
            readable_time(claim.moments.size() / gaps)
        )],
        advice: advice.to_owned(),
        step: None,
        example: scene.slots.get(scene.slots.len() / 2).map(|&(_, slot)| slot).or(claim.moments.hull()),
    })
}
