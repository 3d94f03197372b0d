//! How near the work comes to what the hardware can do.

mod peaks;
mod points;

use steplens_model::WidePs;

use crate::activity::Activity;
use crate::cost::peaks::Peaks;
use crate::view::View;
use crate::work::{Item, Key, Sort};
use crate::{Query, Table};

pub static TABLES: &[&Table] = &[&points::TABLE, &peaks::TABLE];

/// The time that a rank had for its work: the sum of its devices' spans, or the host's.
pub(super) fn working_time(view: &View<'_>, activities: &[Activity]) -> WidePs {
    let spans = Activity::principal(activities).into_iter().filter_map(Activity::extent);
    spans.flat_map(|span| view.selected(span).intervals().to_vec()).map(|part| WidePs::from(part.duration())).sum()
}

/// Tells why utilisation is missing or too low, and how to mend that.
pub(super) fn note_unknowns(query: &Query<'_>, items: &[(Key, Item)], peaks: &Peaks) {
    let is_computing = |item: &Item| !matches!(item.category.as_deref(), Some("communication" | "copy" | "wait"));
    let time = |is_wanted: &dyn Fn(&Key, &Item) -> bool| -> WidePs {
        items.iter().filter(|(key, item)| is_computing(item) && is_wanted(key, item)).filter_map(|(_, it)| it.own).sum()
    };
    let (all, unknown) = (time(&|_, _| true), time(&|_, item| item.load.flops.is_none()));
    if unknown * 20 > all {
        let causes: [(WidePs, &str); 3] = [
            (
                time(&|key, _| key.sort == Sort::CalledOp && key.shapes.is_none() && key.name.starts_with("aten::")),
                "; record with `record_shapes=True`",
            ),
            (
                time(&|key, item| key.sort == Sort::Instruction && item.program_holder.is_none()),
                "; the trace lacks its XLA programs",
            ),
            (
                time(&|key, _| key.sort == Sort::Kernel),
                "; most of it was launched by a graph, by no op, or before the recording",
            ),
        ];
        let advice = causes.into_iter().find(|&(time, _)| time * 2 > unknown).map_or("", |(_, advice)| advice);
        query.remarks.note(format!("the cost of {}% of the computing time is unknown{advice}", unknown * 100 / all));
    }
    if unknown < all && !peaks.is_known() {
        let model = peaks.model.as_deref().unwrap_or("device");
        query.remarks.note(format!("the peaks of this {model} are unknown; give --peak-tflops and --peak-gbps"));
    }
}
