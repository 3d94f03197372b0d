//! The first screen: what ran, how long a step takes, where that time goes, and the top of each table.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use steplens_model::profile::Measures;
use steplens_model::words::counted;
use steplens_model::{Format, Framework, WidePs};

use crate::activity::Activity;
use crate::diagnosis::{Diagnosis, Finding, findings};
use crate::merge::ByRank;
use crate::sampled::Sampled;
use crate::sampled::spots::{By, Spot};
use crate::sampled::tally::{Tallies, Tally, ranked};
use crate::tables::diagnosis::lines;
use crate::tables::profile::frames;
use crate::tables::{devices, hlo_ops, kernels, ops, steps};
use crate::timing::{RankTimes, StepTimes, WallTime, rank_times, step_times, wall_time};
use crate::view::View;
use crate::work::{RunWork, Work};
use crate::{Error, Messages, NeuronSummary, ProfileSummary, Query, Table, Value};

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
    /// Absent if nothing was sampled.
    pub profile: Option<ProfileSummary>,
    /// Absent without data of AWS Neuron.
    pub neuron: Option<NeuronSummary>,
    /// The tops of `devices`, `kernels`, `hlo-ops` and `ops`, in that order, and then the host's part of `lines` if there
    /// are samples, and `frames` if there are nothing but stacks.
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
        let (ranks_apart, (ops, (kernels, hlo_ops))) = query.reduce(|view| Ok(summarize(view, ranks.len() > 1)))?;
        let (mut diagnoses, mut times, mut devices, mut neuron) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut profiles, mut lines, mut frames, mut is_traced) = (Vec::new(), Vec::new(), Vec::new(), false);
        for rank in ranks_apart.in_order() {
            diagnoses.push(rank.diagnosis);
            times.push(rank.times);
            devices.extend(rank.devices);
            neuron.extend(rank.neuron);
            is_traced |= rank.samples.as_ref().is_none_or(|samples| !samples.are_alone);
            if let Some(samples) = rank.samples {
                profiles.push(samples.profile);
                lines.extend(samples.lines);
                frames.extend(samples.frames);
            }
        }
        let lines = ranked(lines);
        let profile = ProfileSummary::merge(profiles).map(|it| ProfileSummary { memory: memory(&lines, top), ..it });
        let mut neuron = NeuronSummary::merge(neuron);
        neuron.iter_mut().for_each(|neuron| neuron.lines = using_neuron(&lines, top));
        let top_lines = profile.is_some().then(|| section(&lines::TABLE, lines::sampled_cells(&lines), top));
        let has_series = profile.as_ref().is_some_and(|profile| !profile.series.is_empty());
        let top_frames = has_series.then(|| section(&frames::TABLE, frames.into_iter(), top));
        let findings = findings(query, diagnoses)?;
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
        let has_no_steps = query.files().all(|file| file.info.ranks.iter().all(|rank| rank.steps == 0));
        if has_no_steps && query.files().all(|file| file.info.format == Format::Nsight) {
            messages.notes.push("nothing repeats like a step; an NVTX range named like `step 12` marks one".to_owned());
        } else if has_no_steps && framework.is_some() && is_traced {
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
            profile,
            neuron,
            sections: [
                section(&devices::TABLE, devices.iter().map(devices::Row::cells), top),
                section(&kernels::TABLE, kernels::rows(kernels).iter().map(kernels::Row::cells), top),
                section(&hlo_ops::TABLE, hlo_ops::rows(hlo_ops).iter().map(hlo_ops::Row::cells), top),
                section(&ops::TABLE, ops::rows(ops).iter().map(ops::Row::cells), top),
            ]
            .into_iter()
            .chain(top_lines)
            .chain(top_frames)
            .collect(),
            messages,
        })
    }
}

/// What is kept of each rank apart from the others.
#[derive(Serialize, Deserialize)]
struct Rank {
    diagnosis: Diagnosis,
    times: RankTimes,
    devices: Vec<devices::Row>,
    samples: Option<Samples>,
    neuron: Option<NeuronSummary>,
}

#[derive(Serialize, Deserialize)]
struct Samples {
    profile: ProfileSummary,
    lines: Vec<(Spot, Tally)>,
    frames: Vec<frames::Row>,
    /// Whether the rank has no trace beside them.
    are_alone: bool,
}

fn summarize(view: &View<'_>, has_other_ranks: bool) -> (ByRank<Rank>, (ops::Ops, (kernels::Kernels, RunWork))) {
    let of_time = || {
        let activities = Activity::of_rank(view);
        let of_devices = || (rank_times(view, &activities), devices::rows(view, &activities));
        rayon::join(|| Diagnosis::of(view, &activities, has_other_ranks), of_devices)
    };
    let of_work = || (kernels::summarize(view), Work::as_recorded(view).summary(view));
    let ((diagnosis, (times, devices)), names) =
        rayon::join(of_time, || rayon::join(|| ops::summarize(view, false), of_work));
    let samples = Sampled::of(view).map(|sampled| Samples {
        profile: ProfileSummary::of(&sampled),
        lines: Tallies::of(&sampled, By::Line).finish(),
        frames: frames::of_rank(view, 0),
        are_alone: sampled.is_alone(),
    });
    (ByRank::of(view, Rank { diagnosis, times, devices, samples, neuron: NeuronSummary::of_rank(view) }), names)
}

/// The lines that leak, then those that hold most, and of those that hold little, those that allocate or copy most.
fn memory(lines: &[(Spot, Tally)], top: usize) -> Option<Section> {
    let weight = |it: &Measures| it.peak_bytes.max(it.alloc_bytes.max(it.copy_bytes).map(|bytes| bytes / 10));
    let rows =
        lines.iter().map(|(_, tally)| (tally.measures.leak, weight(&tally.measures))).zip(lines::sampled_cells(lines));
    let mut rows: Vec<_> = rows.filter(|((leak, bytes), _)| *leak == Some(true) || *bytes > Some(0)).collect();
    rows.sort_by_key(|(order, _)| std::cmp::Reverse(*order));
    (!rows.is_empty()).then(|| section(&lines::TABLE, rows.into_iter().map(|(_, row)| row), top))
}

/// The lines with most time in Neuron's runtime or on its cores.
fn using_neuron(lines: &[(Spot, Tally)], top: usize) -> Option<Section> {
    let rows = lines.iter().map(|(_, it)| it.measures.nrt.max(it.measures.neuroncore)).zip(lines::sampled_cells(lines));
    let mut rows: Vec<_> = rows.filter(|(time, _)| *time > Some(0)).collect();
    rows.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    (!rows.is_empty()).then(|| section(&lines::TABLE, rows.into_iter().map(|(_, row)| row), top))
}

fn section<'a>(
    table: &'static Table,
    rows: impl ExactSizeIterator<Item = impl IntoIterator<Item = Value<'a>>>,
    top: usize,
) -> Section {
    Section {
        table,
        total_rows: rows.len(),
        rows: rows.take(top).map(|row| row.into_iter().map(Value::into_owned).collect()).collect(),
    }
}
