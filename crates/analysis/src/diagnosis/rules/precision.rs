//! Matrix products in full fp32, on hardware that is several times faster in fewer bits.

use steplens_model::{Kind, Label, WidePs};

use crate::cost::peaks::Peaks;
use crate::cost::{Cost, Precision};
use crate::diagnosis::ledger::{Ledger, Loss};
use crate::work::kernel_names::{is_product, precision, uses_tensor_cores};

/// Real models gain about this much, whatever the peaks promise.
const BEST_SPEEDUP: f64 = 3.0;

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, catalog) = (ledger.scene, &*ledger.scene.trace.catalog);
    let is_slow_product = |label: &Label| {
        let name = catalog[label.name].split('(').next().unwrap_or_default();
        // AMD's Matrix Cores take fp32 too, at an eighth of their best rate.
        let is_plain = || uses_tensor_cores(name) != Some(true) || name.contains("Cijk_");
        label.kind == Kind::Kernel && is_product(name) && precision(name) == Some(Precision::Fp32) && is_plain()
    };
    let wall = &scene.wall;
    let (claim, blame) = ledger.work(|label| is_slow_product(&catalog[label]), None, |_| wall.clone())?;
    let peaks = Peaks::of(scene.trace, &scene.view.rules.peaks);
    let rate = |precision| peaks.flop_rate(&Cost { precision: Some(precision), is_matrix: true, ..Cost::default() });
    let ratio = Some(rate(Precision::Fp16)? / rate(Precision::Fp32)?).filter(|&ratio| ratio >= BEST_SPEEDUP)?;
    let share = claim.time as f64 * 100.0 / scene.wall.size() as f64;
    let advice = if peaks.flops.contains_key(&Precision::Tf32) {
        "Compute in bfloat16, as under torch.autocast, or allow TF32 with torch.set_float32_matmul_precision(\"high\")."
    } else {
        "Compute in 16 bits, as under torch.autocast with a GradScaler."
    };
    Some(Loss {
        kind: "fp32",
        time: (claim.time as f64 * (1.0 - 1.0 / BEST_SPEEDUP)) as WidePs,
        what: "could be won by not multiplying matrices in fp32".to_owned(),
        blame,
        evidence: vec![format!(
            "Such kernels take {share:.0}% of the time. This device's peak is {ratio:.0} times higher in 16 bits; the estimate assumes {BEST_SPEEDUP}."
        )],
        advice: advice.to_owned(),
        step: None,
        example: claim.longest(),
    })
}
