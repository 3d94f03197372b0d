//! The critical path in the timeline's own ids.

use steplens_model::WidePs;

use super::{EventId, Timeline};
use crate::ranks::path::critical_path;
use crate::{Error, Query};

/// A stretch of the critical path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct PathSegment {
    pub track: usize,
    pub row: usize,
    /// None between events.
    pub id: Option<EventId>,
    pub name: String,
    pub class: &'static str,
    /// After the start of the run.
    pub start: WidePs,
    pub duration: WidePs,
}

impl Timeline {
    /// The step that was chosen and its critical path, as far as that is on this timeline's ranks. `query` must select
    /// the ranks of its clock, so that the times agree.
    pub fn critical_path(
        &self,
        query: &Query<'_>,
        step: Option<u64>,
    ) -> Result<(Option<usize>, Vec<PathSegment>), Error> {
        let path = critical_path(query, step)?;
        let segments = path.segments.into_iter().filter_map(|segment| {
            let rank = self.ranks.binary_search_by_key(&segment.rank, |rank| rank.number).ok()?;
            let indexed = self.ranks[rank].tracks.get(segment.track as usize)?;
            let row_of = |span: u32| indexed.rows.iter().position(|row| row.spans.binary_search(&span).is_ok());
            let (span, row) = segment.span.and_then(|span| Some((span, row_of(span)?))).unzip();
            Some(PathSegment {
                track: indexed.id,
                row: row.unwrap_or(0),
                id: span.map(|span| EventId { track: indexed.id, span }),
                name: segment.name,
                class: segment.class.name(),
                start: segment.start,
                duration: segment.duration,
            })
        });
        Ok((path.step, segments.collect()))
    }
}
