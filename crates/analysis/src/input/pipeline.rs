//! The tree of a rank's tf.data iterators. An iterator's name lists the stages from the root down to it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::{Catalog, Kind, LabelId};

/// Whether a stage fetches from its input ahead of its callers, on threads of its own.
pub fn runs_ahead(stage: &str) -> bool {
    let starts = ["Prefetch", "Parallel", "LegacyParallel", "MapAndBatch", "ParseExample", "DataService"];
    starts.iter().any(|start| stage.starts_with(start))
}

pub fn reads_files(stage: &str) -> bool {
    let starts = ["TFRecord", "TextLine", "FixedLengthRecord", "SSTable", "RecordIO", "ArrayRecord", "CSV"];
    starts.iter().any(|start| stage.starts_with(start))
}

/// The last stage in an iterator's name.
pub fn stage_of(long_name: &str) -> &str {
    long_name.rsplit("::").next().unwrap_or(long_name)
}

/// A stage that makes an iterator for each file or epoch numbers them, and those are one. A zip's inputs are not.
fn without_instances(name: &str) -> String {
    let has_fixed_inputs = |stage| ["Zip", "Concatenate", "DirectedInterleave"].contains(&stage);
    let stages = name.split("::").map(|part| match part.split_once('[') {
        Some((stage, _)) if !has_fixed_inputs(stage) => format!("{stage}[*]"),
        _ => part.to_owned(),
    });
    stages.collect::<Vec<_>>().join("::")
}

pub struct Stage {
    pub long_name: String,
    /// Before it in [`Pipeline::stages`].
    pub parent: Option<usize>,
}

impl Stage {
    pub fn runs_ahead(&self) -> bool {
        runs_ahead(stage_of(&self.long_name))
    }
}

/// All pipelines of a rank. Those with the same stages are one.
#[derive(Default)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    pub by_label: HashMap<LabelId, usize>,
}

impl Pipeline {
    pub fn of(catalog: &Catalog) -> Self {
        let mut names: BTreeMap<String, Vec<LabelId>> = BTreeMap::new();
        for (label, id) in catalog.labels().iter().zip(0..).filter(|(label, _)| label.kind == Kind::Input) {
            names.entry(without_instances(&catalog[label.name])).or_default().push(id);
        }
        let (mut this, mut prefixes) = (Self::default(), Vec::<usize>::new());
        for (long_name, labels) in names {
            let rest_after = |stage: usize| long_name.strip_prefix(&this.stages[stage].long_name);
            while prefixes.pop_if(|stage| rest_after(*stage).is_none()).is_some() {}
            // A cache hands its work to a second iterator beside it.
            let is_below = |rest: &str| rest.starts_with([':', '[']) || rest == "Impl";
            let parent = prefixes.iter().copied().rfind(|&stage| rest_after(stage).is_some_and(is_below));
            prefixes.push(this.stages.len());
            this.by_label.extend(labels.into_iter().map(|label| (label, this.stages.len())));
            this.stages.push(Stage { long_name, parent });
        }
        this
    }

    pub fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.stages.len()];
        for (position, stage) in self.stages.iter().enumerate() {
            stage.parent.into_iter().for_each(|parent| children[parent].push(position));
        }
        children
    }
}
