//! One run, reduced to what is compared: its steps by kind, and where their time goes.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::code::module_name;
use steplens_model::{Interval, Kind as SpanKind, LabelId, Track, WidePs};

use super::sampled;
use crate::activity::Activity;
use crate::calls::Modules;
use crate::diagnosis::scene::Scene;
use crate::intervals::{IntervalSet, covered};
use crate::merge::ByKey;
use crate::sampled::Sampled;
use crate::view::View;
use crate::work::op_names;
use crate::{Error, Line, Query, demangle, names};

type Times = BTreeMap<String, WidePs>;

/// A line, with the class of the module whose method it is in.
pub type Site = (Line, Option<String>);

/// The steps of one kind. Times are sums over all of them, on all ranks.
#[derive(Debug, Default)]
pub struct Kind {
    /// By position, the sum over ranks and their number.
    steps: BTreeMap<usize, (WidePs, WidePs)>,
    /// Each site's time by op.
    pub lines: BTreeMap<Site, Times>,
    /// The time without a line, by op or kernel.
    pub unplaced: Times,
    pub modules: Times,
    pub ops: Times,
    pub kernels: Times,
}

impl Kind {
    pub fn of_one_step(total: WidePs) -> Self {
        Self { steps: BTreeMap::from([(0, (total, 1))]), ..Self::default() }
    }

    pub fn durations(&self) -> Vec<WidePs> {
        self.steps.values().map(|(sum, ranks)| sum / ranks).collect()
    }

    pub fn total(&self) -> WidePs {
        self.steps.values().map(|(sum, _)| sum).sum()
    }

    pub fn per_step(&self, time: WidePs) -> WidePs {
        time / self.steps.values().map(|(_, ranks)| ranks).sum::<WidePs>().max(1)
    }

    fn add_unrecorded(&mut self, time: WidePs) {
        for times in [&mut self.unplaced, &mut self.modules, &mut self.ops].into_iter().filter(|_| time > 0) {
            *times.entry("(nothing recorded)".to_owned()).or_default() += time;
        }
    }

    fn merge(&mut self, other: Self) {
        if self.steps.is_empty() {
            *self = other;
            return;
        }
        let add = |mine: &mut Times, theirs: Times| {
            theirs.into_iter().for_each(|(name, time)| *mine.entry(name).or_default() += time)
        };
        for (position, (time, ranks)) in other.steps {
            let step = self.steps.entry(position).or_default();
            *step = (step.0 + time, step.1 + ranks);
        }
        other.lines.into_iter().for_each(|(site, times)| add(self.lines.entry(site).or_default(), times));
        add(&mut self.unplaced, other.unplaced);
        add(&mut self.modules, other.modules);
        add(&mut self.ops, other.ops);
        add(&mut self.kernels, other.kernels);
    }
}

#[derive(Debug, Default)]
pub struct Side {
    pub kinds: BTreeMap<Option<String>, Kind>,
    pub has_steps: bool,
    /// Whether samples are all that there is of it.
    pub is_sampled: bool,
}

impl Side {
    /// With `as_one`, the steps that were guessed from samples are passed over.
    pub fn of(query: &Query<'_>, as_one: bool) -> Result<Self, Error> {
        let ranks = query.gather(|view| match Sampled::of(view).filter(Sampled::is_alone) {
            Some(sampled) => (true, of_samples(&sampled, as_one)),
            None => (false, of_rank(view)),
        })?;
        let mut side = Self { is_sampled: ranks.iter().all(|&(is_sampled, _)| is_sampled), ..Self::default() };
        // Beside traced ranks, one that has only samples has no steps to compare.
        let is_sampled = side.is_sampled;
        let has_steps = ranks.iter().any(|(_, (has_steps, _))| *has_steps);
        let is_alike = |rank: &(bool, (bool, _))| rank.0 == is_sampled && (!is_sampled || rank.1.0 == has_steps);
        for (_, (has_steps, kinds)) in ranks.into_iter().filter(is_alike) {
            side.has_steps |= has_steps;
            kinds.into_iter().for_each(|(name, kind)| side.kinds.entry(name).or_default().merge(kind));
        }
        Ok(side)
    }

    pub fn has_kinds(&self) -> bool {
        self.kinds.keys().any(Option::is_some)
    }

    pub fn forget_kinds(&mut self) {
        for kind in std::mem::take(&mut self.kinds).into_values() {
            self.kinds.entry(None).or_default().merge(kind);
        }
    }
}

fn of_samples(sampled: &Sampled<'_>, as_one: bool) -> (bool, Vec<(Option<String>, Kind)>) {
    let (view, has_steps) = (sampled.view, !as_one && !sampled.view.trace.steps.is_empty());
    let whole = view.steps().filter(|(_, step)| view.clipped(step.window) == step.window);
    let slots: Vec<(usize, IntervalSet)> = if has_steps {
        whole.map(|(position, step)| (position, IntervalSet::of([step.window]))).collect()
    } else if sampled.profile.totals.is_some() {
        vec![(0, IntervalSet::of(view.trace.extent))]
    } else {
        let samples = sampled.main_threads().into_iter().flat_map(|thread| sampled.samples(thread));
        vec![(0, IntervalSet::of(samples.map(|sample| sample.time)))]
    };
    let steps = slots.iter().map(|(position, time)| (*position, (time.size().into(), 1))).collect();
    let (mut kind, time) =
        (Kind { steps, ..Kind::default() }, IntervalSet::of(slots.iter().flat_map(|it| it.1.intervals()).copied()));
    let is_any = time.size() > 0;
    let rest = sampled::charge(sampled, time, &mut kind);
    kind.add_unrecorded(rest);
    (has_steps, Vec::from_iter(is_any.then_some((None, kind))))
}

fn of_rank(view: &View<'_>) -> (bool, Vec<(Option<String>, Kind)>) {
    let activities = Activity::of_rank(view);
    let scene = Scene::new(view, &activities).with_all_sites();
    let mut slots: BTreeMap<Option<&String>, Vec<(usize, Interval)>> = BTreeMap::new();
    // A step that a time range cuts has no duration to compare.
    for (position, slot) in scene.slots.iter().copied() {
        let step = &view.trace.steps[position];
        if view.clipped(step.window) == step.window {
            slots.entry(step.kind.as_ref()).or_default().push((position, slot));
        }
    }
    if view.trace.steps.is_empty() {
        slots.extend(scene.wall.hull().map(|all| (None, vec![(0, all)])));
    }
    let modules = Modules::new(scene.calls());
    let kinds = slots.into_iter().map(|(name, slots)| (name.cloned(), of_kind(&scene, &modules, &slots)));
    (!view.trace.steps.is_empty(), kinds.collect())
}

/// Without the numbers that a compiler gives anew each time.
fn unnumbered(name: &str) -> &str {
    let name = name.strip_suffix(".kd").unwrap_or(name);
    let is_generated = name.contains("fusion") || name.starts_with("triton_") || name.contains('.');
    if is_generated && !name.contains(['<', ' ']) {
        name.trim_end_matches(|c: char| c.is_ascii_digit() || "._".contains(c))
    } else {
        name
    }
}

fn of_kind(scene: &Scene<'_>, modules: &Modules<'_>, slots: &[(usize, Interval)]) -> Kind {
    let (trace, catalog, calls) = (scene.trace, &*scene.trace.catalog, scene.calls());
    let is_op = |label: LabelId| {
        catalog[label].kind == SpanKind::Op
            && !catalog.name(label).contains("Backward")
            && !catalog.name(label).starts_with("autograd")
    };
    // The outermost op is the same whichever library does the work.
    let outermost =
        calls.inherit(None, |above: Option<LabelId>, _, label| above.or(Some(label).filter(|&it| is_op(it))));
    let classes = classes(scene);

    let time = IntervalSet::of(slots.iter().map(|&(_, slot)| slot));
    let mut sums: ByKey<(Option<LabelId>, Option<u32>, LabelId), WidePs> = ByKey::default();
    let rest = scene.partition(&[scene.workers(), scene.threads.clone()].concat(), time.clone(), |span, part| {
        let call = if trace.track_of(span).device.is_some() { calls.origin_of(span) } else { Some(span) };
        let module = call.and_then(|call| modules.of_span.get(call)?.node);
        let op = call.and_then(|call| outermost.get(call).flatten()).filter(|_| trace.label(span).op.is_none());
        *sums.entry((scene.site(span), module, op.unwrap_or(trace.label_id(span)))).or_default() +=
            WidePs::from(part.duration());
    });

    let steps = slots.iter().map(|&(position, slot)| (position, (slot.duration().into(), 1))).collect();
    let mut kind = Kind { steps, ..Kind::default() };
    let add = |times: &mut Times, name: &str, time: WidePs| *times.entry(name.to_owned()).or_default() += time;
    let (mut ops, mut unplaced) = (Vec::with_capacity(sums.len()), Vec::new());
    for ((site, module, label), time) in sums {
        let (named, hlo) =
            (catalog.optional(catalog[label].op), catalog[label].hlo.map(|hlo| &catalog[catalog[hlo].name]));
        let op = match (named.or(Some(catalog.name(label)).filter(|_| is_op(label))), catalog[label].kind) {
            (Some(op), _) => op_names::split(op).1.to_owned(),
            (None, SpanKind::Frame) => "(Python)".to_owned(),
            (None, _) => unnumbered(&hlo.map_or_else(|| names::of_call(catalog.name(label)), str::to_owned)).to_owned(),
        };
        let path =
            Some(modules.path(module)).filter(|path| !path.is_empty()).or(named.map(|op| op_names::scopes(op).0));
        add(
            &mut kind.modules,
            &path.filter(|path| !path.is_empty()).map_or("(no module)".to_owned(), |path| path.join("/")),
            time,
        );
        match site.and_then(|site| Some((scene.line(site)?, classes.get(&site).cloned().flatten()))) {
            Some(site) => add(kind.lines.entry(site).or_default(), &op, time),
            None => unplaced.push((op.clone(), time)),
        }
        ops.push((op, time));
    }
    (kind.ops, kind.unplaced) = (summed(ops), summed(unplaced));
    let unrecorded = rest.size().into();
    let unrecorded = Sampled::of(scene.view).map_or(unrecorded, |samples| sampled::charge(&samples, rest, &mut kind));
    kind.add_unrecorded(unrecorded);
    let mut kernels: ByKey<LabelId, WidePs> = ByKey::default();
    for span in scene.view.find(Track::is_device_work, |label| matches!(label.kind, SpanKind::Kernel | SpanKind::HloOp))
    {
        *kernels.entry(trace.label_id(span)).or_default() += WidePs::from(covered(time.within(trace.interval(span))));
    }
    let named = |(label, time): (LabelId, WidePs)| {
        (unnumbered(&demangle(catalog.name(label))).to_owned(), time / scene.cores.len() as WidePs)
    };
    Kind { kernels: summed(kernels.into_iter().filter(|&(_, time)| time > 0).map(named).collect()), ..kind }
}

/// With many names, one sort is far faster than adding each to a tree.
fn summed(mut times: Vec<(String, WidePs)>) -> Times {
    times.sort_by(|a, b| a.0.cmp(&b.0));
    times.dedup_by(|next, kept| {
        let is_same = next.0 == kept.0;
        kept.1 += if is_same { next.1 } else { 0 };
        is_same
    });
    times.into_iter().collect()
}

/// For each frame that only modules of one class call, that class. It tells one `forward` from another.
fn classes(scene: &Scene<'_>) -> HashMap<LabelId, Option<String>> {
    let (catalog, sites) = (&*scene.trace.catalog, scene.sites());
    let class = |label: LabelId| {
        module_name(catalog.name(label)).map(|name| name.rsplit_once('_').map_or(name, |(class, _)| class))
    };
    let classes: Vec<_> = (0..catalog.labels().len() as LabelId).map(class).collect();
    let mut found: HashMap<LabelId, Option<&str>> = HashMap::default();
    scene.calls().inherit(None, |above: Option<&str>, _, label| {
        if sites.frame(label).is_some_and(|frame| frame.function == "forward") {
            found.entry(label).and_modify(|class| *class = class.filter(|&it| Some(it) == above)).or_insert(above);
        }
        classes[label as usize].or(above)
    });
    found.into_iter().map(|(label, class)| (label, class.map(str::to_owned))).collect()
}
