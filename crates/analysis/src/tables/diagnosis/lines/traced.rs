//! The time of each line in a framework's trace.

use foldhash::HashMap;
use steplens_model::code::Frame;
use steplens_model::{DeviceKind, Interval, Kind, KindSet, Label, LabelId, Layout, SpanRef, Track, WidePs};

use crate::calls::is_call;
use crate::diagnosis::Line;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::signs::Sign;
use crate::merge::{Merge, sum};
use crate::nesting::share_out;
use crate::rules::Class;
use crate::view::View;

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub device: Option<WidePs>,
    /// Python, native and waiting.
    pub host: Option<[WidePs; 3]>,
}

impl Merge for Times {
    fn merge(&mut self, other: Self) {
        self.device = sum(self.device, other.device);
        self.host =
            self.host.into_iter().chain(other.host).reduce(|a, b| std::array::from_fn(|part| a[part] + b[part]));
    }
}

/// Without `with_host`, only device time: where there are samples, they have the host's.
pub fn of_rank(view: &View<'_>, with_host: bool) -> Vec<(Option<Line>, Times)> {
    let (scene, catalog) = (Scene::new(view, &[]).with_all_sites(), &*view.trace.catalog);
    let part_of = |(label, id): (&Label, LabelId)| match (scene.sign(id), label.kind) {
        (Some(Sign::Wait | Sign::Sync), _) => 2,
        _ if view.class(id) == Some(Class::Communication) => 2,
        (_, Kind::Annotation) => 0,
        (_, Kind::Frame) if Frame::parse(&catalog[label.name]).is_some() || catalog[label.name].starts_with("nn.") => 0,
        _ => 1,
    };
    let parts: Vec<usize> = catalog.labels().iter().zip(0..).map(part_of).collect();
    // With samples, the time of NeuronCores has been charged beside theirs.
    let is_neurons = |device: usize| view.trace.devices[device].kind == DeviceKind::NeuronCore;
    let is_counted = |track: &Track| track.is_device_work() && (with_host || !track.device.is_some_and(is_neurons));
    let mut times: HashMap<Option<LabelId>, Times> = HashMap::default();
    for (line, track) in
        view.trace.tracks.iter().zip(0..).filter(|(line, _)| (with_host && line.is_thread()) || is_counted(line))
    {
        // A pool's own spans only wrap the ops that it runs.
        let is_pool = line.kinds.contains(Kind::HloOp) && !line.kinds.contains(Kind::Frame);
        let counts =
            |kind| if line.device.is_some() || is_pool { KindSet::DEVICE_WORK.contains(kind) } else { is_call(kind) };
        let spans = view
            .spans(line)
            .filter(|&(_, label, _)| counts(catalog[label].kind))
            .map(|(span, label, time)| ((span, label), time));
        let mut charge = |(span, label): (usize, LabelId), time: Interval| {
            let (times, time) = (
                times.entry(scene.site(SpanRef { track, span: span as u32 })).or_default(),
                WidePs::from(time.duration()),
            );
            match line.device {
                Some(_) => *times.device.get_or_insert(0) += time,
                None => times.host.get_or_insert_default()[parts[label as usize]] += time,
            }
        };
        match line.layout {
            Layout::Nested => share_out(spans, charge),
            _ => spans.for_each(|(span, time)| charge(span, time)),
        }
    }
    times.into_iter().map(|(site, times)| (site.and_then(|site| scene.line(site)), times)).collect()
}
