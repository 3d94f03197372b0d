//! The one time axis of a run's ranks. It is worked out apart from their indexes, so that a timeline of a few ranks
//! shows each where the timeline of all would.

use foldhash::HashMap;
use steplens_model::WidePs;

use crate::ranks::{Job, Summary};
use crate::view::View;
use crate::{Error, Query};

/// How the selected ranks' clocks are brought onto the first's.
#[derive(Clone, Debug)]
pub struct CommonClock {
    /// By rank, where it is not 0.
    offsets: HashMap<u32, WidePs>,
    /// The first time of any rank: 0, unless clocks differ.
    pub(super) start: WidePs,
    /// The last time of any rank.
    pub(super) end: WidePs,
}

impl CommonClock {
    /// Takes one pass over the ranks, if there are several.
    pub fn of(query: &Query<'_>) -> Result<Self, Error> {
        let mut clock = Self { offsets: HashMap::default(), start: 0, end: query.duration() };
        if query.run.ranks().into_iter().filter(|&rank| query.has_rank(rank)).count() < 2 {
            return Ok(clock);
        }
        let (summaries, extents): (Vec<_>, Vec<_>) =
            query.summarize(|view| (Summary::without_exposure(view), extent(view)))?.into_iter().unzip();
        let offsets = Job::new(&summaries).offsets.into_iter().map(|offset| offset.unwrap_or(0));
        clock.offsets = summaries.iter().map(|summary| summary.rank).zip(offsets).collect();
        clock.offsets.retain(|_, offset| *offset != 0);
        if !clock.offsets.is_empty() {
            let aligned = |(summary, extent): (&Summary, Option<[WidePs; 2]>)| {
                Some(extent?.map(|time| time - clock.offset(summary.rank)))
            };
            let extents: Vec<_> = summaries.iter().zip(extents).filter_map(aligned).collect();
            clock.start = extents.iter().map(|&[start, _]| start).min().unwrap_or(0);
            clock.end = extents.iter().map(|&[_, end]| end).max().unwrap_or(0);
        }
        Ok(clock)
    }

    /// What to take off the times that `rank` recorded.
    pub(super) fn offset(&self, rank: u32) -> WidePs {
        self.offsets.get(&rank).copied().unwrap_or(0)
    }
}

/// The first and the last time of a rank's spans and samples, as recorded.
fn extent(view: &View<'_>) -> Option<[WidePs; 2]> {
    let sampled = view.trace.profile.as_ref().and_then(|profile| profile.extent());
    let whole = view.trace.extent.into_iter().chain(sampled).reduce(|a, b| a.hull(b))?;
    Some([whole.start, whole.end].map(|time| view.since_start(time)))
}
