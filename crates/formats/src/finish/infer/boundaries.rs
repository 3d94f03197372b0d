//! Puts the start of each step before its anchor, where the program's loop begins.

use foldhash::HashMap;
use indexmap::IndexMap;
use steplens_model::{Interval, Kind, KindSet, LabelId, Ps, Trace};

use super::{Anchors, Call, outermost};

/// The time of each step on the track of `anchors`, end to end.
pub fn steps(trace: &Trace, anchors: &Anchors) -> Vec<Interval> {
    const NO_CALLS: KindSet = KindSet::of(&[Kind::Memory, Kind::Instant, Kind::Profiler, Kind::Derived]);
    let times = &anchors.times[..];
    let anchors_before = |time: Ps| times.partition_point(|&anchor| anchor < time);
    // What holds several steps is the loop itself.
    let is_statement = |label: LabelId, time: Interval| {
        !NO_CALLS.contains(trace.catalog[label].kind) && anchors_before(time.end) - anchors_before(time.start) < 2
    };
    let calls = outermost(&trace.tracks[anchors.track], is_statement);
    let mut starts: IndexMap<LabelId, Vec<Ps>, foldhash::fast::RandomState> = IndexMap::default();
    calls.iter().for_each(|call| starts.entry(call.label).or_default().push(call.time.start));
    // The set-up before the loop and the clearing-up after it do not come between two anchors.
    starts.retain(|_, starts| starts.iter().any(|&start| (1..times.len()).contains(&anchors_before(start))));

    let iterations = starts.values().next().and_then(|first| iterations(first, times));
    let times = iterations.as_deref().unwrap_or(times);
    let in_each_step = starts.values().filter(|starts| starts.len() * 10 >= times.len() * 8);
    let leads = in_each_step.filter_map(|starts| Lead::new(starts, times)).take(16).collect::<Vec<_>>();
    let mut boundaries: Vec<Ps> = (0..times.len())
        .map(|step| leads.iter().find_map(|lead| lead.before(times, step)).unwrap_or(times[step]))
        .collect();
    // A pass without an anchor, such as an evaluation between training steps, still begins as they do.
    let unanchored = |lead: &&Lead<'_>| lead.usual == 1 && lead.starts.len() > times.len() + 1;
    if let Some(lead) = leads.iter().find(unanchored) {
        boundaries.extend(lead.further(&boundaries.clone()));
        boundaries.sort_unstable();
    }
    let recurring = calls.iter().filter(|call| starts.contains_key(&call.label));
    let end = recurring.map(|call| call.time.end).max().max(times.last().map(|last| last + 1));
    boundaries.extend(end.filter(|end| boundaries.last().is_none_or(|last| last < end)));
    boundaries.dedup();
    without_stubs(boundaries.windows(2).map(|pair| Interval { start: pair[0], end: pair[1] }).collect(), &calls, times)
}

/// The first anchor of each iteration, if the loop's first statement comes only before every so many, as it does with
/// an inner loop of accumulation or with two models that are trained in turn.
fn iterations(first_statement: &[Ps], anchors: &[Ps]) -> Option<Vec<Ps>> {
    // Any more, or fewer iterations, and that statement more likely begins an epoch.
    const MOST_ANCHORS: usize = 16;
    const FEWEST_ITERATIONS: usize = 5;
    let mut next: Vec<usize> = first_statement.iter().map(|&start| anchors.partition_point(|&it| it < start)).collect();
    next.dedup();
    next.retain(|&anchor| anchor < anchors.len());
    let period = *next.get(1).filter(|_| next[0] == 0 && next.len() >= FEWEST_ITERATIONS)?;
    let is_regular =
        next.iter().enumerate().all(|(n, &anchor)| anchor == n * period) && next.len() * period >= anchors.len();
    (is_regular && (2..=MOST_ANCHORS).contains(&period))
        .then(|| next.into_iter().map(|anchor| anchors[anchor]).collect())
}

/// A statement that comes before the first anchor and in every step.
struct Lead<'a> {
    starts: &'a [Ps],
    /// How often it comes up to the first anchor, and between two.
    first: usize,
    usual: usize,
}

impl<'a> Lead<'a> {
    fn new(starts: &'a [Ps], anchors: &[Ps]) -> Option<Self> {
        let until = |anchor: Ps| starts.partition_point(|&start| start <= anchor);
        let mut counts: HashMap<usize, usize> = HashMap::default();
        anchors.windows(2).for_each(|pair| *counts.entry(until(pair[1]) - until(pair[0])).or_default() += 1);
        let (usual, _) = counts.into_iter().max_by_key(|&(count, steps)| (steps, std::cmp::Reverse(count)))?;
        let first = until(*anchors.first()?);
        // One that the set-up calls too is counted from the anchor back.
        (first > 0 && usual > 0 && (first <= usual || usual == 1)).then_some(Self {
            starts,
            first: first.min(usual),
            usual,
        })
    }

    fn before(&self, anchors: &[Ps], step: usize) -> Option<Ps> {
        let position = self.starts.partition_point(|&start| start <= anchors[step]).checked_sub(self.first)?;
        Some(self.starts[position]).filter(|&start| step == 0 || start > anchors[step - 1])
    }

    /// Its calls beyond one in each step. If steps begin earlier than it does, the first in each is the step's own.
    fn further(&self, boundaries: &[Ps]) -> Vec<Ps> {
        let step = |start: Ps| boundaries.partition_point(|&boundary| boundary <= start);
        let in_steps = self.starts.chunk_by(|&a, &b| step(a) == step(b)).filter(|starts| step(starts[0]) > 0);
        in_steps.flat_map(|starts| &starts[1..]).copied().collect()
    }
}

/// A loader is asked once more than it has batches, and that alone is no step.
fn without_stubs(steps: Vec<Interval>, calls: &[Call], anchors: &[Ps]) -> Vec<Interval> {
    let calls_before = |time: Ps| calls.partition_point(|call| call.time.start < time);
    let has_anchor =
        |step: Interval| anchors.get(anchors.partition_point(|&it| it < step.start)).is_some_and(|&it| it < step.end);
    let mut durations: Vec<Ps> = steps.iter().map(|step| step.duration()).collect();
    durations.sort_unstable();
    let usual = durations.get(durations.len() / 2).copied().unwrap_or(0);
    let mut kept: Vec<Interval> = Vec::new();
    for step in steps {
        let is_stub = calls_before(step.end) - calls_before(step.start) <= 1 || step.duration() < usual / 20;
        match kept.last_mut() {
            Some(last) if is_stub && !has_anchor(step) => last.end = step.end,
            _ => kept.push(step),
        }
    }
    kept
}
