//! Keeps account of a rank's lost time, so that no moment is lost twice.

use std::cell::OnceCell;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Interval, LabelId, PS_PER_US, Ps, SpanRef, Track, WidePs};

use super::blame::{Blame, Profile};
use super::gaps::{Cause, Gap, Judge};
use super::scene::{Core, Scene};
use crate::intervals::{IntervalSet, covered};
use crate::relay::{Word, word};

/// Tells for each span whether it is kept.
type Sieve<'a> = dyn Fn(&[SpanRef]) -> Vec<bool> + 'a;

/// A trace in which less than this is 5% is too short to judge.
const SMALLEST: Ps = 100 * PS_PER_US;

/// One rank's part of a finding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loss {
    #[serde(deserialize_with = "word")]
    pub kind: Word,
    /// What fixing it could win.
    pub time: WidePs,
    /// Completes "24% of the time ...".
    pub what: String,
    pub blame: Blame,
    pub evidence: Vec<String>,
    pub advice: String,
    pub step: Option<usize>,
    /// Where to see it, in the trace's time.
    pub example: Option<Interval>,
}

/// Time that a rule has taken.
pub struct Claim {
    /// The mean over the cores.
    pub time: WidePs,
    /// As it is on the first core.
    pub moments: IntervalSet,
}

impl Claim {
    pub fn longest(&self) -> Option<Interval> {
        self.moments.longest()
    }
}

/// The idle time that is left when the rules on the host's activities have had theirs.
#[derive(Default)]
pub struct Gaps {
    /// For each [`Cause`], the mean over the cores.
    times: [WidePs; Cause::Unknown as usize + 1],
    /// Those of the first core.
    pub all: Vec<Gap>,
}

pub struct Ledger<'a> {
    pub scene: &'a Scene<'a>,
    pub taken: IntervalSet,
    gaps: OnceCell<Gaps>,
}

impl<'a> Ledger<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        Self { scene, taken: IntervalSet::default(), gaps: OnceCell::new() }
    }

    /// Whether a loss is large enough to look into. It is less than a finding needs, since ranks differ.
    pub fn matters(&self, time: WidePs) -> bool {
        time >= SMALLEST.into() && time * 40 >= self.scene.wall.size().into()
    }

    /// What is not yet taken of some of each core's time, if that matters.
    pub fn untaken(&self, of: impl Fn(&Core<'_>) -> IntervalSet + Sync) -> Option<Claim> {
        let taken = &self.taken;
        let mut parts: Vec<_> = self.scene.cores.par_iter().map(|core| of(core).without(taken)).collect();
        let time = parts.iter().map(|part| WidePs::from(part.size())).sum::<WidePs>() / parts.len().max(1) as WidePs;
        self.matters(time).then(|| Claim { time, moments: parts.swap_remove(0) })
    }

    /// Takes a time in which the host is busy, and gives the part of it that holds the work up, if that matters.
    pub fn take(&mut self, busy: IntervalSet) -> Option<Claim> {
        let claim = self.untaken(|core| core.idle.and(&busy));
        self.set_aside(busy);
        claim
    }

    pub fn set_aside(&mut self, time: IntervalSet) {
        self.taken = std::mem::take(&mut self.taken).union(time);
    }

    pub fn gaps(&self) -> &Gaps {
        self.gaps.get_or_init(|| {
            let (scene, mut gaps) = (self.scene, Gaps::default());
            if !scene.has_device || !self.matters(scene.mean(|core| core.idle.size())) {
                return gaps;
            }
            let (judge, taken) = (Judge::new(scene), &self.taken);
            let of_core = |(position, core)| {
                let mut own = Gaps::default();
                judge.each_gap(core, taken, |gap| {
                    own.times[gap.cause as usize] += WidePs::from(gap.time.duration());
                    if position == 0 {
                        own.all.push(gap);
                    }
                });
                own
            };
            for own in scene.cores.par_iter().enumerate().map(of_core).collect::<Vec<_>>().into_iter().rev() {
                gaps = Gaps { times: std::array::from_fn(|cause| gaps.times[cause] + own.times[cause]), all: own.all };
            }
            gaps.times = gaps.times.map(|time| time / scene.cores.len().max(1) as WidePs);
            gaps
        })
    }

    /// The idle time of one cause, if that matters.
    pub fn idle(&self, cause: Cause) -> Option<Claim> {
        let gaps = self.gaps();
        let moments = || gaps.all.iter().filter(|gap| gap.cause == cause).map(|gap| gap.time).collect();
        let time = gaps.times[cause as usize];
        self.matters(time).then(|| Claim { time, moments: moments() })
    }

    /// The time of some of the devices' work, as far as it is in what `within` gives of each core, with its blame.
    /// `are_kept` decides span by span where the label does not tell.
    pub fn work(
        &self,
        is_chosen: impl Fn(LabelId) -> bool + Sync,
        are_kept: Option<&Sieve<'_>>,
        within: impl Fn(&Core<'_>) -> IntervalSet + Sync,
    ) -> Option<(Claim, Blame)> {
        let (scene, trace) = (self.scene, self.scene.trace);
        let mut spans = scene.view.find_by_id(Track::is_device_work, is_chosen);
        let total = |spans: &[SpanRef]| spans.iter().map(|&span| WidePs::from(trace.interval(span).duration())).sum();
        if !self.matters(total(&spans)) {
            return None;
        }
        if let Some(kept) = are_kept.map(|are_kept| are_kept(&spans)) {
            spans = spans.into_iter().zip(kept).filter_map(|(span, is_kept)| is_kept.then_some(span)).collect();
        }
        let (wall, by_track) = (&scene.wall, Vec::from_iter(spans.chunk_by(|a, b| a.track == b.track)));
        let on = |core: &Core<'_>| {
            let device = core.activity.and_then(|activity| activity.device);
            let own = by_track.iter().filter(|spans| trace.track_of(spans[0]).device == device);
            IntervalSet::of(own.flat_map(|spans| spans.iter().map(|&span| trace.interval(span))))
                .and(&within(core))
                .and(wall)
        };
        let claim = self.untaken(on)?;
        let (mut profile, mut near) = (Profile::default(), 0);
        for &span in &spans {
            let time: Ps = covered(claim.moments.within_near(trace.interval(span), &mut near));
            if time > 0 {
                scene.add(&mut profile, span, time);
            }
        }
        Some((claim, scene.blame(&profile)))
    }
}
