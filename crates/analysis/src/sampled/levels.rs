//! The live bytes of a line over time.

use std::collections::BTreeMap;

use steplens_model::Ps;
use steplens_model::profile::Allocation;

use super::spots::Spots;

/// The end of one window of allocations.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub time: Ps,
    pub live: i128,
    /// The most that was live within the window.
    pub peak: i128,
    pub has_freed: bool,
}

/// The records of each spot, still in time order.
pub fn by_spot<'a>(
    records: impl IntoIterator<Item = &'a Allocation>,
    spots: &mut Spots<'_>,
) -> BTreeMap<usize, Vec<&'a Allocation>> {
    let mut grouped: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    records.into_iter().for_each(|record| grouped.entry(spots.of(record.stack)).or_default().push(record));
    grouped
}

/// `records` are of one process, in time order.
pub fn levels<'a>(records: &'a [&Allocation]) -> impl Iterator<Item = Level> + 'a {
    records.chunk_by(|a, b| a.time == b.time).scan(0_i128, |live, window| {
        let sum = |of: fn(&Allocation) -> u64| window.iter().map(|&record| i128::from(of(record))).sum::<i128>();
        let (before, freed) = (*live, sum(|it| it.freed));
        *live = (before + sum(|it| it.allocated) - freed).max(0);
        Some(Level {
            time: window[0].time,
            live: *live,
            peak: (before + sum(|it| it.rise)).max(*live),
            has_freed: freed > 0,
        })
    })
}
