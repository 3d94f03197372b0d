//! Kernels that only rearrange tensors.

use steplens_model::{KindSet, Label, SpanRef};

use crate::diagnosis::ledger::{Ledger, Loss};
use crate::work::kernel_names::is_product;

const REARRANGING: [&str; 6] =
    ["nchwtonhwc", "nhwctonchw", "transpose", "tensortransform", "swapdimension", "permute_kernel"];

/// PyTorch's one kernel for casts and for copies between layouts.
const ANY_COPY: &str = "direct_copy_kernel";

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, trace, catalog) = (ledger.scene, ledger.scene.trace, &*ledger.scene.trace.catalog);
    let could_be = |label: &Label| {
        KindSet::DEVICE_WORK.contains(label.kind)
            && match label.hlo {
                Some(hlo) => {
                    catalog.optional(catalog[hlo].category) == Some("data formatting")
                        || catalog[catalog[hlo].name].contains("transpose")
                }
                None => {
                    let name = catalog[label.name].to_ascii_lowercase();
                    name.contains(ANY_COPY)
                        || (REARRANGING.iter().any(|word| name.contains(word))
                            && !is_product(&catalog[label.name])
                            && !name.starts_with("triton"))
                }
            }
    };
    let rearranges = |&kernel: &SpanRef| {
        let mut ops = scene.calls().origin_of(kernel).into_iter().flat_map(|launch| scene.calls().stack(launch));
        !trace.name(kernel).contains(ANY_COPY)
            || ops.any(|op| matches!(trace.name(op), "aten::contiguous" | "aten::reshape"))
    };
    let are_kept = |kernels: &[SpanRef]| kernels.iter().map(rearranges).collect();
    let wall = &scene.wall;
    let (claim, blame) = ledger.work(|label| could_be(&catalog[label]), Some(&are_kept), |_| wall.clone())?;
    let advice = if blame.call.as_ref().is_some_and(|kernel| kernel.to_ascii_lowercase().contains("nhwc")) {
        "Keep the model and its images in the layout that the convolutions want: memory_format=torch.channels_last."
    } else {
        "Make the tensor in the layout that its consumer wants, or let the compiler fuse the two."
    };
    Some(Loss {
        kind: "layout",
        time: claim.time,
        what: "goes to rearranging tensors".to_owned(),
        blame,
        evidence: vec!["These kernels transpose or copy, and compute nothing.".to_owned()],
        advice: advice.to_owned(),
        step: None,
        example: claim.longest(),
    })
}
