//! Gives a line to the time in a framework's trace that has none, from the samples of the thread that drives the job.

use steplens_model::profile::{Sample, Thread};
use steplens_model::{Interval, Ps};

use crate::Line;
use crate::diagnosis::blame::{Blame, Profile};
use crate::diagnosis::scene::Scene;
use crate::intervals::IntervalSet;
use crate::sampled::{Sampled, during};

impl<'a> Scene<'a> {
    /// The samples of the rank, and those of its main thread.
    pub fn twin(&self) -> Option<(Sampled<'a>, &'a Thread)> {
        let sampled = Sampled::of(self.view)?;
        let thread = sampled.twin(self.main_thread.and_then(|track| self.trace.tracks[track as usize].thread))?;
        Some((sampled, thread))
    }

    /// The line that the main thread was on for most of `time`, less what it was on during `usual`.
    pub fn sampled_line_beyond(&self, time: &IntervalSet, usual: &IntervalSet) -> Option<Line> {
        let (sampled, thread) = self.twin()?;
        let usual: foldhash::HashMap<_, _> =
            sampled.by_line(sampled.looks(thread, usual).into_iter()).into_iter().collect();
        let looks = sampled.looks(thread, time);
        let all: i128 = looks.iter().map(|look| i128::from(look.time.duration())).sum();
        let beyond = sampled.by_line(looks.into_iter()).into_iter().rev().map(|(line, time)| {
            let time = time - usual.get(&line).unwrap_or(&0);
            (line, time)
        });
        beyond.max_by_key(|&(_, time)| time).filter(|&(_, time)| time > 0 && time * 10 >= all).map(|(line, _)| line)
    }

    /// The blame of what was traced during `time`, with a line from the samples if it has none.
    pub fn blame_or_sampled(&self, traced: &Profile, time: &IntervalSet) -> Blame {
        let blame = self.blame(traced);
        match blame.line.is_none().then(|| self.sampled_line(time)).flatten() {
            // Where most of the time was not traced, the longest traced call need not be on that line at all.
            Some(line) => {
                Blame { line: Some(line), call: blame.call.filter(|_| traced.0.values().sum::<Ps>() > time.size() / 2) }
            }
            None => blame,
        }
    }

    pub fn sampled_line(&self, time: &IntervalSet) -> Option<Line> {
        self.sampled_line_beyond(time, &IntervalSet::default())
    }
}

impl Sampled<'_> {
    /// What is known of a thread during `time`, as samples whose lengths are their weights.
    ///
    /// A sample's stretch only ends with a look. In a long interval that matters little, but of a short one, nothing is
    /// known unless a look falls into it.
    pub fn looks(&self, thread: &Thread, time: &IntervalSet) -> Vec<Sample> {
        let period: Ps = self.profile.recorder.period().unwrap_or(0);
        let is_long = |interval: &&Interval| interval.duration() >= 2 * period;
        let long: IntervalSet = time.intervals().iter().filter(is_long).copied().collect();
        let short = time.intervals().iter().filter(|interval| !is_long(interval)).flat_map(|&interval| {
            let seen = thread.within(interval).iter().filter(move |sample| sample.time.end <= interval.end);
            seen.map(|sample| Sample { time: Interval { start: sample.time.end - period, ..sample.time }, ..*sample })
        });
        during(thread, &long).chain(short).collect()
    }
}
