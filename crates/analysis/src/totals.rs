//! Counts and times per label: the one pass behind every table of names.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Label, LabelId, Layout, Mark, Ps, Track, WidePs};

use crate::merge::{Merge, sum};
use crate::nesting::Sharing;
use crate::view::View;

/// The sums over some spans. Spans whose duration is unknown are counted and add no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub count: u64,
    timed: u64,
    total: WidePs,
    own: Option<WidePs>,
    min: Ps,
    max: Ps,
}

impl Default for Totals {
    fn default() -> Self {
        Self { count: 0, timed: 0, total: 0, own: None, min: Ps::MAX, max: 0 }
    }
}

impl Merge for Totals {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.timed += other.timed;
        self.total += other.total;
        self.own = sum(self.own, other.own);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

impl Totals {
    #[inline]
    pub fn add(&mut self, duration: Ps) {
        self.count += 1;
        self.timed += 1;
        self.total += WidePs::from(duration);
        self.min = self.min.min(duration);
        self.max = self.max.max(duration);
    }

    #[inline]
    fn add_own(&mut self, time: Ps) {
        self.own = Some(self.own.unwrap_or(0) + WidePs::from(time));
    }

    pub fn total(&self) -> Option<WidePs> {
        (self.timed > 0).then_some(self.total)
    }

    /// The time in these spans and in none of the chosen ones inside them. Async spans have none.
    pub fn own(&self) -> Option<WidePs> {
        self.own.filter(|_| self.timed > 0)
    }

    pub fn mean(&self) -> Option<WidePs> {
        self.total.checked_div(self.timed.into())
    }

    pub fn min(&self) -> Option<Ps> {
        (self.timed > 0).then_some(self.min)
    }

    pub fn max(&self) -> Option<Ps> {
        (self.timed > 0).then_some(self.max)
    }
}

/// The totals of each label that `is_chosen`, over the selected spans of the tracks that `is_wanted`.
pub fn by_label(
    view: &View<'_>,
    is_wanted: impl Fn(&Track) -> bool + Sync,
    is_chosen: impl Fn(&Label) -> bool + Sync,
) -> Vec<(LabelId, Totals)> {
    let tracks: Vec<_> = view.trace.tracks.iter().filter(|track| is_wanted(track)).collect();
    if tracks.is_empty() {
        return Vec::new();
    }
    let chosen: Vec<bool> = view.trace.catalog.labels().iter().map(is_chosen).collect();
    let of_tracks = tracks
        .into_par_iter()
        .with_max_len(16)
        .fold(|| Slots::new(chosen.len()), |slots, track| slots.add_track(view, track, &chosen));
    of_tracks.reduce_with(Slots::add_all).map_or(Vec::new(), |slots| slots.totals)
}

/// Totals for the labels that occur, found through a plain table since that look-up is the inner loop.
struct Slots {
    /// For each label, one more than its position in `totals`, or 0.
    positions: Vec<u32>,
    totals: Vec<(LabelId, Totals)>,
}

impl Slots {
    fn new(labels: usize) -> Self {
        Self { positions: vec![0; labels], totals: Vec::new() }
    }

    #[inline]
    fn slot(&mut self, label: LabelId) -> usize {
        let position = &mut self.positions[label as usize];
        if *position == 0 {
            self.totals.push((label, Totals::default()));
            *position = self.totals.len() as u32;
        }
        *position as usize - 1
    }

    fn add_all(mut self, other: Self) -> Self {
        for (label, totals) in other.totals {
            let slot = self.slot(label);
            self.totals[slot].1.merge(totals);
        }
        self
    }

    fn add_track(mut self, view: &View<'_>, track: &Track, chosen: &[bool]) -> Self {
        let mut sharing = Sharing::default();
        view.spans_where(track, |label| chosen[label as usize]).for_each(|(_, label, interval)| {
            let slot = self.slot(label);
            let totals = &mut self.totals[slot].1;
            totals.add(interval.duration());
            match track.layout {
                Layout::Nested => {
                    totals.own.get_or_insert(0);
                    sharing.open(slot, interval, |slot, part| self.totals[slot].1.add_own(part.duration()));
                }
                Layout::Stream => totals.add_own(interval.duration()),
                Layout::Async => {}
            }
        });
        sharing.finish(|slot, part| self.totals[slot].1.add_own(part.duration()));

        let spans = &track.spans;
        // Nearly every track is wholly sound, which a pass without branches tells far sooner.
        if spans.mark.iter().fold(true, |all, &mark| all & (mark == Mark::Sound)) {
            return self;
        }
        for (index, &mark) in spans.mark.iter().enumerate().filter(|&(_, &mark)| mark != Mark::Sound) {
            if chosen[spans.label[index] as usize] && view.has_span(track, index) {
                let slot = self.slot(spans.label[index]);
                let totals = &mut self.totals[slot].1;
                if mark.has_duration() {
                    totals.add(spans.duration[index])
                } else {
                    totals.count += 1
                }
                // Without a start, what lies inside a span is unknown, except on a stream, where nothing does.
                if mark.has_duration() && track.layout == Layout::Stream {
                    totals.add_own(spans.duration[index]);
                }
            }
        }
        self
    }
}
