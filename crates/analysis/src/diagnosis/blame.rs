//! Says whose some time is: each moment goes to one span, and from there to a line.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::code::Frame;
use steplens_model::{Interval, Kind, KindSet, LabelId, Layout, Mark, Ps, SpanRef, Track};

use super::scene::Scene;
use crate::calls::is_call;
use crate::intervals::{IntervalSet, covered};
use crate::nesting::share_out;
use crate::sampled::Sampled;
use crate::{display_name, names};

/// A place in the user's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    /// As the trace has it.
    pub file: String,
    /// The statement for samples and XLA's ops, and the start of the function for a traced call.
    pub line: u32,
    /// Absent from old XLA programs.
    pub function: Option<String>,
}

impl Line {
    /// `file:line`
    pub fn source(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

impl From<Frame<'_>> for Line {
    fn from(Frame { file, line, function }: Frame<'_>) -> Self {
        Self { file: file.to_owned(), line, function: (!function.is_empty()).then(|| function.to_owned()) }
    }
}

/// Time by site and by the label of the innermost span.
#[derive(Debug, Default)]
pub struct Profile(pub HashMap<(Option<LabelId>, LabelId), Ps>);

impl Profile {
    /// The site with most time, and that time.
    pub fn top_site(&self) -> Option<(LabelId, Ps)> {
        let mut sums: HashMap<LabelId, Ps> = HashMap::default();
        for (site, time) in self.0.iter().filter_map(|(&(site, _), &time)| Some((site?, time))) {
            *sums.entry(site).or_default() += time;
        }
        sums.into_iter().filter(|&(_, time)| time > 0).max_by_key(|&(site, time)| (time, Reverse(site)))
    }

    pub fn time_at(&self, site: LabelId) -> Ps {
        self.0.iter().filter(|(key, _)| key.0 == Some(site)).map(|(_, time)| time).sum()
    }

    /// What is left of this when `usual` is taken away.
    pub fn beyond(mut self, usual: &Self) -> Self {
        usual.0.iter().for_each(|(&key, time)| *self.0.entry(key).or_default() -= time);
        self
    }
}

/// Who is to blame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blame {
    pub line: Option<Line>,
    /// The call, the op or the kernel that takes most of the time there.
    pub call: Option<String>,
}

impl Blame {
    pub fn or_line(self, line: impl FnOnce() -> Option<Line>) -> Self {
        Self { line: self.line.or_else(line), ..self }
    }
}

impl Scene<'_> {
    /// Gives each moment of `time` to the innermost span of the first of `tracks` that has one then, and returns the
    /// moments that none has.
    pub fn partition(
        &self,
        tracks: &[u32],
        mut time: IntervalSet,
        mut charge: impl FnMut(SpanRef, Interval),
    ) -> IntervalSet {
        for &position in tracks {
            let (track, Some(hull)) = (&self.trace.tracks[position as usize], time.hull()) else { break };
            let is_worker = track.device.is_some() || !self.threads.contains(&position);
            let counts =
                |kind| if is_worker { KindSet::DEVICE_WORK.contains(kind) || kind == Kind::Op } else { is_call(kind) };
            let spans =
                track.spans.label.iter().enumerate().map(|(span, &label)| (span, label, track.spans.interval(span)));
            // The frames that were open when the recording ended hold the loop itself.
            let is_timed = |span: usize, kind| match track.spans.mark[span] {
                Mark::LeftOpen => kind == Kind::Frame,
                mark => mark == Mark::Sound,
            };
            let spans = spans.take_while(|&(.., it)| it.start < hull.end).filter(|&(span, label, it)| {
                let kind = self.trace.catalog[label].kind;
                it.end > hull.start && counts(kind) && is_timed(span, kind) && track.layout != Layout::Async
            });
            let (mut covered, mut ahead) = (IntervalSet::default(), time.intervals());
            share_out(spans.map(|(span, _, it)| (span as u32, it)), |span, part| {
                covered.push(part);
                ahead = &ahead[ahead.iter().take_while(|it| it.end <= part.start).count()..];
                let pieces = ahead.iter().take_while(|it| it.start < part.end).filter_map(|it| it.clip(part));
                pieces.for_each(|piece| charge(SpanRef { track: position, span }, piece));
            });
            time = time.without(&covered);
        }
        time
    }

    /// The tracks that work is done on: those of the first device, or the pools of XLA and TensorFlow on a host.
    pub fn workers(&self) -> Vec<u32> {
        let device = self.cores.first().and_then(|core| core.activity?.device);
        let works = |track: &Track| match device {
            Some(_) => track.device == device && track.is_device_work(),
            None => {
                let is_pool = track.name.starts_with("tf_Compute") || self.trace.graph.is_some();
                track.kinds.contains(Kind::HloOp) || (is_pool && track.kinds.contains(Kind::Op))
            }
        };
        let tracks = self
            .trace
            .tracks
            .iter()
            .zip(0..)
            .filter(|&(track, position)| works(track) && !self.threads.contains(&position));
        tracks.map(|(_, position)| position).collect()
    }

    pub fn profile(&self, tracks: &[u32], time: IntervalSet) -> Profile {
        let mut profile = Profile::default();
        self.partition(tracks, time, |span, part| self.add(&mut profile, span, part.duration()));
        profile
    }

    pub fn add(&self, profile: &mut Profile, span: SpanRef, time: Ps) {
        let label = self.trace.label_id(span);
        *profile.0.entry((self.site(span), label)).or_default() += time;
    }

    /// What the driving threads do during `time`, from moments spread evenly over it. That is enough to name the
    /// heaviest line, and costs the same on any trace.
    pub fn sample(&self, time: &IntervalSet) -> Profile {
        const MOMENTS: i128 = 4096;
        let (size, mut profile) = (i128::from(time.size()), Profile::default());
        let (mut parts, mut passed) = (time.intervals().iter().peekable(), 0);
        for moment in 0..if size > 0 { MOMENTS } else { 0 } {
            // Moved within its share by the golden ratio, so that no period of the job keeps step with it.
            let offset = (size * (moment * 1000 + moment * 618 % 1000) / (MOMENTS * 1000)) as Ps;
            while let Some(part) = parts.next_if(|part| passed + part.duration() <= offset) {
                passed += part.duration();
            }
            let Some(at) = parts.peek().map(|part| part.start + (offset - passed)) else { break };
            let call = self.threads.iter().find_map(|&thread| self.calls().at(thread, at));
            call.into_iter().for_each(|call| self.add(&mut profile, call, (size / MOMENTS).max(1) as Ps));
        }
        profile
    }

    pub fn blame_host(&self, time: &IntervalSet) -> Blame {
        let profile = self.sample(time);
        let (blame, half) = (self.blame_or_sampled(&profile, time), time.size() / 2);
        let placed: Ps = profile.0.iter().filter(|(key, _)| key.0.is_some()).map(|(_, time)| time).sum();
        // A recording has spans only for the calls of a device's runtime, and the time may well lie between them.
        if placed < half && Sampled::of(self.view).is_some_and(|sampled| sampled.is_of_one_file()) {
            let call = blame.call.filter(|_| profile.0.values().sum::<Ps>() >= half);
            return Blame { line: self.sampled_line(time).or(blame.line), call };
        }
        blame
    }

    /// By the part of `time` that each of `spans` covers.
    pub fn blame_spans(&self, spans: &[SpanRef], time: &IntervalSet) -> Blame {
        let mut profile = Profile::default();
        spans.iter().for_each(|&span| self.add(&mut profile, span, covered(time.within(self.trace.interval(span)))));
        self.blame(&profile)
    }

    pub fn blame(&self, profile: &Profile) -> Blame {
        let all: Ps = profile.0.values().filter(|&&time| time > 0).sum();
        let placed: Ps = profile.0.iter().filter(|(key, _)| key.0.is_some()).map(|(_, &time)| time.max(0)).sum();
        let site = profile.top_site().filter(|&(_, time)| time >= placed / 10 && placed >= all / 5);
        let (catalog, here) = (&*self.trace.catalog, site.map(|(site, _)| site));
        // The names of built-in methods differ from call to call by an address.
        let mut calls: HashMap<String, Ps> = HashMap::default();
        for (&(_, label), &time) in profile.0.iter().filter(|&(&(at, label), _)| {
            (here.is_none() || at == here) && (at != Some(label) || catalog[label].kind != Kind::Frame)
        }) {
            *calls.entry(names::of_call(catalog.name(label))).or_default() += time;
        }
        let whole = site.map_or(all, |(_, time)| time);
        let call = calls
            .into_iter()
            .filter(|&(_, time)| time > 0 && time >= whole / 5)
            .max_by(|a, b| (a.1, &b.0).cmp(&(b.1, &a.0)));
        Blame { line: here.and_then(|site| self.line(site)), call: call.map(|(name, _)| display_name(&name, 60)) }
    }

    /// The outermost op around a call of a driver: users know `aten::item`, not what is within it.
    pub fn as_written(&self, call: SpanRef) -> SpanRef {
        let around = self.calls().stack(call).take_while(|&it| self.trace.label(it).kind != Kind::Frame);
        around.filter(|&it| self.trace.name(it).starts_with("aten::")).last().unwrap_or(call)
    }

    pub fn line(&self, site: LabelId) -> Option<Line> {
        self.sites().frame(site).map(Line::from)
    }
}
