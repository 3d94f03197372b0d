//! What the report says of a profile as a whole.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use steplens_model::profile::{Footprint, Measures, Recorder};

use super::Sampled;
use super::series::SeriesSummary;
use super::tally::Spent;
use crate::Section;

/// The sampled side of a run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ProfileSummary {
    /// How it was made. The counts and costs of several recordings are added up.
    pub recorder: Recorder,
    /// The version of the first interpreter.
    pub python: Option<String>,
    /// The folder that holds all of the user's files, with its last `/`; empty if there is none.
    pub home: String,
    /// Those with samples in the selection.
    pub processes: usize,
    /// Likewise.
    pub threads: usize,
    /// The times of the ranks' main threads, added up. For a profile of sums, of all its lines.
    pub main_thread: Measures,
    /// The times of all other threads and processes.
    pub others: Measures,
    /// The most that any one process had resident.
    pub peak_resident_bytes: Option<u64>,
    /// The most that any one process had allocated at once.
    pub peak_live_bytes: Option<u64>,
    /// The rows of `lines` with the highest peaks, if memory was watched.
    #[serde(skip)]
    pub memory: Option<Section>,
    /// What a profile of nothing but stacks measures, first the one to show.
    pub series: Vec<SeriesSummary>,
}

impl ProfileSummary {
    pub(crate) fn of(sampled: &Sampled<'_>) -> Self {
        let peak = |of: fn(&Footprint) -> Option<u64>| {
            let points = sampled.processes().flat_map(|process| &process.footprints);
            points.filter(|point| sampled.has_time(point.time)).filter_map(of).max()
        };
        let mut this = Self {
            recorder: (*sampled.profile.recorder).clone(),
            python: sampled.processes().find_map(|process| process.python.clone()),
            home: sampled.code.home().to_owned(),
            peak_resident_bytes: peak(|point| point.resident_bytes),
            peak_live_bytes: peak(|point| point.live_bytes),
            series: SeriesSummary::of(sampled.profile),
            ..Self::default()
        };
        if let Some(totals) = sampled.totals() {
            totals
                .lines
                .iter()
                .map(|line| &line.measures)
                .chain([&totals.unplaced])
                .for_each(|it| this.main_thread.add(it));
        }
        let is_main = sampled.is_main();
        for process in sampled.processes() {
            let before = this.threads;
            for thread in &process.threads {
                let spent = Spent::of(sampled.samples(thread));
                if spent != Spent::default() {
                    this.threads += 1;
                    let side = if is_main(thread) { &mut this.main_thread } else { &mut this.others };
                    side.add(&spent.measures(thread.runs_python));
                }
            }
            this.processes += usize::from(this.threads > before);
        }
        this
    }

    /// Of the summaries of ranks.
    pub(crate) fn merge(ranks: Vec<Self>) -> Option<Self> {
        // The ranks of one recording share its recorder.
        let recorders: HashSet<Recorder> = ranks.iter().map(|rank| rank.recorder.clone()).collect();
        let mut all = ranks.into_iter();
        let mut this = all.next()?;
        for rank in all {
            (this.processes, this.threads) = (this.processes + rank.processes, this.threads + rank.threads);
            this.main_thread.add(&rank.main_thread);
            this.others.add(&rank.others);
            this.peak_resident_bytes = this.peak_resident_bytes.max(rank.peak_resident_bytes);
            this.peak_live_bytes = this.peak_live_bytes.max(rank.peak_live_bytes);
        }
        let sum = |of: fn(&Recorder) -> Option<u64>| recorders.iter().filter_map(of).reduce(u64::saturating_add);
        this.recorder = Recorder {
            samples: sum(|it| it.samples),
            torn: sum(|it| it.torn),
            late: sum(|it| it.late),
            lost_allocations: sum(|it| it.lost_allocations),
            cpu: recorders.iter().filter_map(|it| it.cpu).reduce(i64::saturating_add),
            peak_bytes: recorders.iter().filter_map(|it| it.peak_bytes).max(),
            is_unfinished: recorders.iter().any(|it| it.is_unfinished),
            ..this.recorder
        };
        Some(this)
    }
}
