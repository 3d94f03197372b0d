//! How far each host's clock is from the first's. The members of a collective finish at nearly the same moment, so
//! the typical difference of their recorded ends is the difference of their clocks.

use std::collections::VecDeque;

use foldhash::HashMap;
use indexmap::IndexMap;
use steplens_model::{PS_PER_US, WidePs};

use super::summary::{Key, Queue, Summary};

/// Ends differ by about this much even on one clock.
const RESOLUTION: WidePs = 20 * PS_PER_US as WidePs;

/// The pairs of calls that one guess is judged by.
const SAMPLES: usize = 64;

/// The fewest pairs whose scatter means anything.
const ENOUGH: usize = 3;

/// A queue, with its rank.
#[derive(Clone, Copy)]
struct Series<'a>(&'a Summary, &'a Queue);

#[derive(Clone, Copy)]
struct Estimate {
    offset: WidePs,
    scatter: WidePs,
    pairs: usize,
}

/// For each rank, what to take off its times; none if no collective ties its host to another rank.
pub fn offsets(ranks: &[Summary]) -> Vec<Option<WidePs>> {
    // A rank that names no host may have a clock of its own.
    let mut hosts: IndexMap<Result<&str, usize>, Vec<usize>> = IndexMap::new();
    for (position, rank) in ranks.iter().enumerate() {
        hosts.entry(rank.host.as_deref().ok_or(position)).or_default().push(position);
    }
    let series: Vec<_> = hosts.values().map(|members| longest_series(members.iter().map(|&at| &ranks[at]))).collect();
    let mut sharers: HashMap<&Key, Vec<usize>> = HashMap::default();
    for (host, own) in series.iter().enumerate() {
        own.keys().for_each(|&key| sharers.entry(key).or_default().push(host));
    }

    let (mut placed, mut seen) = (vec![None; hosts.len()], vec![false; hosts.len()]);
    let mut anchors: HashMap<&Key, (Series<'_>, WidePs)> = HashMap::default();
    for first in 0..hosts.len() {
        let mut waiting = VecDeque::from([first]);
        while let Some(host) = waiting.pop_front() {
            if std::mem::replace(&mut seen[host], true) {
                continue;
            }
            let estimates = series[host].iter().filter_map(|(key, &own)| {
                let &(other, offset) = anchors.get(key)?;
                let estimate = compare(own, other, offset)?;
                Some(((key.group.is_none(), estimate.pairs < ENOUGH, estimate.scatter), estimate))
            });
            let best = estimates.min_by_key(|&(doubt, _)| doubt).map(|(_, estimate)| estimate);
            let is_clear = |estimate: Estimate| estimate.offset.abs() > RESOLUTION.max(2 * estimate.scatter);
            let offset = best.map(|estimate| if is_clear(estimate) { estimate.offset } else { 0 });
            placed[host] = offset.or((host == 0).then_some(0));
            for (&key, &own) in &series[host] {
                anchors.entry(key).or_insert((own, offset.unwrap_or(0)));
                waiting.extend(sharers.remove(key).unwrap_or_default());
            }
        }
    }
    let mut offsets = vec![None; ranks.len()];
    for (members, offset) in hosts.values().zip(placed) {
        members.iter().for_each(|&rank| offsets[rank] = offset);
    }
    offsets
}

fn longest_series<'a>(ranks: impl Iterator<Item = &'a Summary>) -> IndexMap<&'a Key, Series<'a>> {
    let mut longest: IndexMap<&Key, Series<'_>> = IndexMap::new();
    for rank in ranks {
        for queue in rank.queues.iter().filter(|queue| queue.ends_promptly && queue.key.operation.holds_everyone()) {
            let best = longest.entry(&queue.key).or_insert(Series(rank, queue));
            if queue.calls.len() > best.len() {
                *best = Series(rank, queue);
            }
        }
    }
    longest
}

impl Series<'_> {
    fn len(self) -> usize {
        self.1.calls.len()
    }

    fn end(self, call: usize) -> WidePs {
        self.0.origin + WidePs::from(self.1.calls[call].time.end)
    }

    fn marker(self, call: usize) -> Option<u64> {
        self.0.steps[self.1.calls[call].step?.position()].marker
    }

    /// The calls that are the first of a marked step. The very first may not be, if the recording began late.
    fn step_starts(self) -> impl Iterator<Item = (u64, usize)> {
        let changes = (1..self.len()).filter(move |&call| self.marker(call) != self.marker(call - 1));
        changes.filter_map(move |call| Some((self.marker(call)?, call)))
    }
}

/// Recordings begin at different calls, so this tries several ways to lay the two series side by side.
fn compare(own: Series<'_>, other: Series<'_>, other_offset: WidePs) -> Option<Estimate> {
    let at = |shift: isize| estimate(own, other, shift).map(|it| Estimate { offset: it.offset + other_offset, ..it });
    let starts: HashMap<u64, usize> = other.step_starts().collect();
    let by_markers = own.step_starts().find_map(|(marker, call)| Some(*starts.get(&marker)? as isize - call as isize));

    let middle = own.len() / 2;
    let middle_end = own.end(middle) + other_offset - other.0.origin;
    let by_time = other.1.calls.partition_point(|call| WidePs::from(call.time.end) < middle_end) as isize;
    let guesses = [0, other.len() as isize - own.len() as isize, by_time - middle as isize];
    let mut shifts: Vec<isize> = guesses.into_iter().flat_map(|guess| guess - 2..=guess + 2).collect();
    shifts.extend(by_markers);
    shifts.sort_unstable();
    shifts.dedup();
    let estimates: Vec<_> = shifts.into_iter().filter_map(|shift| Some((shift, at(shift)?))).collect();
    // Steps of even length fit at several shifts. Then markers decide, or else the clocks are taken to be near.
    let least = estimates.iter().map(|(_, estimate)| estimate.scatter).min()?;
    let fitting = estimates.into_iter().filter(|(_, estimate)| estimate.scatter <= 3 * least + RESOLUTION);
    fitting.min_by_key(|&(shift, it)| (Some(shift) != by_markers, it.offset.abs())).map(|(_, estimate)| estimate)
}

/// Pairs each of `own` calls with the other's that is `shift` further on.
fn estimate(own: Series<'_>, other: Series<'_>, shift: isize) -> Option<Estimate> {
    let shared = (-shift).max(0)..(own.len() as isize).min(other.len() as isize - shift);
    let shorter = own.len().min(other.len());
    if shared.len() < shorter.div_ceil(2).max(shorter.min(ENOUGH)) {
        return None;
    }
    let pairs = shared.clone().step_by(shared.len().div_ceil(SAMPLES)).map(|i| (i as usize, (i + shift) as usize));
    let mut differences: Vec<WidePs> = pairs.clone().map(|(a, b)| own.end(a) - other.end(b)).collect();
    differences.sort_unstable();
    let count = differences.len();
    let offset = (differences[(count - 1) / 2] + differences[count / 2]) / 2;
    let mut deviations: Vec<WidePs> = differences.iter().map(|difference| (difference - offset).abs()).collect();
    deviations.sort_unstable();
    let mut scatter = deviations[count * 3 / 4];
    if count < ENOUGH {
        let transfers = pairs.map(|(a, b)| own.1.calls[a].time.duration().min(other.1.calls[b].time.duration()));
        scatter = scatter.max(WidePs::from(transfers.min()?) / 2);
    }
    Some(Estimate { offset, scatter, pairs: shared.len() })
}
