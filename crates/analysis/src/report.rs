//! The first screen: what ran, how long a step takes, where that time goes, and the top of each table.

use indexmap::IndexSet;
use steplens_model::words::counted;
use steplens_model::{Framework, WidePs};

use crate::activity::Activity;
use crate::diagnosis::{Diagnosis, Finding, findings};
use crate::tables::{devices, hlo_ops, kernels, ops, steps};
use crate::timing::{StepTimes, WallTime, rank_times, step_times, wall_time};
use crate::work::Work;
use crate::{Error, Messages, Query, Table, Value};

/// The summary of a run.
#[derive(Debug)]
pub struct Report {
    /// The run's name.
    pub run: String,
    /// The software that it is of.
    pub framework: Option<Framework>,
    /// The selected ranks.
    pub ranks: Vec<u32>,
    /// The number of ranks in the job.
    pub world_size: Option<u32>,
    /// The number of devices with work.
    pub devices: usize,
    /// Their distinct products, or families where the product is not recorded.
    pub device_models: Vec<String>,
    /// When it began, since 1970.
    pub start: Option<WidePs>,
    /// First start to last end.
    pub duration: WidePs,
    /// Events as stored.
    pub records: u64,
    /// For each kind of step, first the one that takes most time.
    pub steps: Vec<StepTimes>,
    /// The costliest first.
    pub findings: Vec<Finding>,
    /// Absent if no op ran anywhere.
    pub wall_time: Option<WallTime>,
    /// The tops of `devices`, `kernels`, `hlo-ops` and `ops`, in that order.
    pub sections: Vec<Section>,
    /// Warnings and notes.
    pub messages: Messages,
}

/// The first rows of a table.
#[derive(Debug)]
pub struct Section {
    /// The table.
    pub table: &'static Table,
    /// Its first rows.
    pub rows: Vec<Vec<Value<'static>>>,
    /// How many it has in all.
    pub total_rows: usize,
}

impl Report {
    /// The rows of each table that fit on a first screen.
    pub const USUAL_TOP: usize = 8;

    /// The report on `query`, with `top` rows of each table.
    pub fn new(query: &Query<'_>, top: usize) -> Result<Self, Error> {
        let ranks: Vec<u32> = query.run.ranks().into_iter().filter(|&rank| query.has_rank(rank)).collect();
        let has_several_ranks = ranks.len() > 1;
        let summaries = query.summarize(|view| {
            let of_time = || {
                let activities = Activity::of_rank(view);
                let of_devices = || (rank_times(view, &activities), devices::rows(view, &activities));
                rayon::join(|| Diagnosis::of(view, &activities, has_several_ranks), of_devices)
            };
            let of_names =
                || rayon::join(|| ops::summarize(view, false), || (kernels::summarize(view), Work::as_recorded(view)));
            rayon::join(of_time, of_names)
        })?;
        let (of_time, of_names): (Vec<_>, Vec<_>) = summaries.into_iter().unzip();
        let (diagnoses, (times, devices)): (Vec<_>, (Vec<_>, Vec<_>)) = of_time.into_iter().unzip();
        let (ops, (kernels, hlo_ops)): (Vec<_>, (Vec<_>, Vec<_>)) = of_names.into_iter().unzip();
        let findings = findings(query, diagnoses)?;
        let devices: Vec<devices::Row> = devices.into_iter().flatten().collect();
        let models = devices.iter().map(|row| row.device.model.as_deref().unwrap_or(row.device.kind.name()).to_owned());

        let (steps, wall_time) = (step_times(&times), wall_time(&times));
        let mut messages = Messages::of(query);
        if let [only] = &steps[..]
            && only.count < 4
        {
            messages
                .notes
                .push(format!("with {}, a slow one cannot be told from the usual", counted(only.count as u64, "step")));
        }
        let framework = query.files().find_map(|file| file.info.framework);
        if framework.is_some() && query.files().all(|file| file.info.ranks.iter().all(|rank| rank.steps == 0)) {
            messages.notes.push(steps::NO_STEPS.to_owned());
        }
        Ok(Self {
            run: query.run.name.clone(),
            framework,
            ranks,
            world_size: query.files().find_map(|file| file.info.world_size),
            devices: devices.len(),
            device_models: models.collect::<IndexSet<_>>().into_iter().collect(),
            start: query.run.start_since_epoch(),
            duration: query.duration(),
            records: query.files().map(|file| file.info.records).sum(),
            steps,
            findings,
            wall_time,
            sections: vec![
                section(&devices::TABLE, devices.iter().map(devices::Row::cells), top),
                section(&kernels::TABLE, kernels::merge(kernels).iter().map(kernels::Row::cells), top),
                section(&hlo_ops::TABLE, hlo_ops::merge(hlo_ops).iter().map(hlo_ops::Row::cells), top),
                section(&ops::TABLE, ops::merge(ops).iter().map(ops::Row::cells), top),
            ],
            messages,
        })
    }
}

fn section<'a, const N: usize>(
    table: &'static Table,
    rows: impl ExactSizeIterator<Item = [Value<'a>; N]>,
    top: usize,
) -> Section {
    Section {
        table,
        total_rows: rows.len(),
        rows: rows.take(top).map(|row| row.map(Value::into_owned).to_vec()).collect(),
    }
}
