//! The work that is not XLA's as items: framework ops with their kernels, and kernels of no known op.

use std::io;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use steplens_model::{Kind, KindSet, Label, LabelId, Ps, SpanRef, StepId, Track, WidePs};

use super::load::Each;
use super::signatures::Signatures;
use super::{Detail, Item, Key, Sort, Work, kernel_names, nodes, op_names};
use crate::calls::{Calls, Modules, PerSpan, Sites, is_op};
use crate::cost::Precision;
use crate::cost::torch::Formula;
use crate::demangle;
use crate::merge::{ByKey, Heaviest, Merge};
use crate::nesting::share_out;
use crate::rules::Class;
use crate::totals::by_label;
use crate::view::View;

/// The work of one call of an op, or of several.
#[derive(Clone, Copy, Debug, Default)]
struct Spent {
    calls: u64,
    kernels: u64,
    time: WidePs,
    /// Without what a time range cuts off.
    whole: WidePs,
    /// The duration and the label of the longest kernel.
    longest: Option<(Ps, LabelId)>,
    step: Option<StepId>,
}

impl Merge for Spent {
    fn merge(&mut self, other: Self) {
        *self = Self {
            calls: self.calls + other.calls,
            kernels: self.kernels + other.kernels,
            time: self.time + other.time,
            whole: self.whole + other.whole,
            longest: self.longest.max(other.longest),
            step: self.step.or(other.step),
        };
    }
}

fn is_plain_work(label: &Label) -> bool {
    KindSet::DEVICE_WORK.contains(label.kind) && label.hlo.is_none()
}

pub fn add(view: &View<'_>, calls: Option<&Calls<'_>>, detail: Detail, work: &mut Work) -> io::Result<()> {
    let trace = view.trace;
    let (catalog, has_device) = (&*trace.catalog, trace.has_device_work());
    let has_ops = trace.tracks.iter().any(|track| track.is_thread() && track.kinds.contains(Kind::Op));
    let is_followed = |label: &Label| has_ops && label.has_op_at_launch();
    let executions = nodes::executions(view);
    for (label, totals) in by_label(view, Track::is_device_work, |label| is_plain_work(label) && !is_followed(label)) {
        let (key, item) = of_label(view, label, totals.count, totals.total());
        let load = nodes::cost(trace, label).zip(totals.total()).map(|(cost, time)| {
            Each { cost, ..Each::default() }.load(executions(label).min(totals.count), time, &work.peaks)
        });
        work.items.push((key, Item { own: totals.own(), load: load.unwrap_or_default(), ..item }));
    }
    if !has_ops || (has_device && !catalog.labels().iter().any(|label| is_plain_work(label) && is_followed(label))) {
        return Ok(());
    }

    let own_calls = if calls.is_none() { Some(Calls::new(trace)?) } else { None };
    let Some(calls) = calls.or(own_calls.as_ref()) else { return Ok(()) };
    let units = Units::new(calls);
    let mut spent: ByKey<SpanRef, Spent> = ByKey::default();
    if has_device {
        let mut strays: ByKey<LabelId, Spent> = ByKey::default();
        let kernels = view.find(Track::is_device_work, |label| is_plain_work(label) && is_followed(label));
        let owners: Vec<_> = kernels.par_iter().map(|&kernel| units.of(calls.origin_of(kernel)?)).collect();
        for (kernel, owner) in kernels.into_iter().zip(owners) {
            let (track, index) = (trace.track_of(kernel), kernel.span as usize);
            let (label, whole) = (track.spans.label[index], track.spans.duration[index]);
            let (time, step) = (view.interval(kernel).duration().into(), view.step_index.step_of(track, index));
            let one = Spent { calls: 0, kernels: 1, time, whole: whole.into(), longest: Some((whole, label)), step };
            match owner {
                Some(op) => spent.entry(op).or_default().merge(one),
                None => strays.entry(label).or_default().merge(one),
            }
        }
        work.items.extend(strays.into_iter().map(|(label, it)| of_label(view, label, it.kernels, Some(it.time))));
    } else {
        on_host(view, &units, &mut spent);
    }
    add_called(view, calls, &units, spent.into_iter().collect(), detail, work)
}

/// The op that stands for each span: the outermost with a known cost, else the innermost.
struct Units {
    formulas: Vec<Option<Formula>>,
    of_span: PerSpan<Option<(u32, LabelId)>>,
    /// Ops that cast their inputs and call themselves again. Their cost is that of the inner call.
    wrappers: HashSet<SpanRef>,
}

impl Units {
    fn new(calls: &Calls<'_>) -> Self {
        let catalog = &*calls.trace.catalog;
        let formula =
            |label: &Label| Some(&catalog[label.name]).filter(|_| label.kind == Kind::Op).and_then(Formula::of);
        let (formulas, mut wrappers): (Vec<_>, _) =
            (catalog.labels().iter().map(formula).collect(), HashSet::default());
        let of_span = calls.inherit(None, |above: Option<(u32, LabelId)>, span, label| match above {
            _ if !is_op(&catalog[label], catalog) => above,
            Some((position, outer)) if formulas[outer as usize].is_some() => {
                if catalog[outer].name != catalog[label].name {
                    return above;
                }
                wrappers.insert(SpanRef { span: position, ..span });
                Some((span.span, label))
            }
            _ => Some((span.span, label)),
        });
        Self { formulas, of_span, wrappers }
    }

    fn of(&self, span: SpanRef) -> Option<SpanRef> {
        self.of_span.get(span).flatten().map(|(unit, _)| SpanRef { span: unit, ..span })
    }
}

fn on_host(view: &View<'_>, units: &Units, spent: &mut ByKey<SpanRef, Spent>) {
    let catalog = &*view.trace.catalog;
    for (thread, track) in view.trace.tracks.iter().zip(0..).filter(|(thread, _)| thread.is_thread()) {
        // XLA's ops within a TensorFlow op are items of their own.
        let ops = view.spans(thread).filter(|&(_, label, _)| matches!(catalog[label].kind, Kind::Op | Kind::HloOp));
        let unit = |index: usize, label: LabelId| {
            units.of(SpanRef { track, span: index as u32 }).filter(|_| catalog[label].kind == Kind::Op)
        };
        share_out(ops.map(|(index, label, time)| (unit(index, label), time)), |unit, part| {
            if let Some(unit) = unit {
                let step = || view.step_index.step_of(thread, unit.span as usize);
                let whole = view.trace.interval(unit).duration().into();
                spent.entry(unit).or_insert_with(|| Spent { whole, step: step(), ..Spent::default() }).time +=
                    WidePs::from(part.duration());
            }
        });
    }
}

fn add_called(
    view: &View<'_>,
    calls: &Calls<'_>,
    units: &Units,
    spent: Vec<(SpanRef, Spent)>,
    detail: Detail,
    work: &mut Work,
) -> io::Result<()> {
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    let formula = |op: SpanRef| units.formulas[trace.label_id(op) as usize].filter(|_| !units.wrappers.contains(&op));
    let ops: Vec<SpanRef> = spent.iter().map(|&(op, _)| op).collect();
    let (signatures, (sites, modules)) = rayon::join(
        || Signatures::read(trace, &ops, formula),
        || (Sites::new(calls), detail.scopes.then(|| Modules::new(calls))),
    );
    let signatures = signatures?;

    let mut groups: ByKey<_, Spent> = ByKey::default();
    for ((op, one), &signature) in spent.into_iter().zip(&signatures.of_span) {
        let place = modules.as_ref().and_then(|modules| modules.of_span.get(op)).and_then(|place| place.node);
        let key = (
            trace.label_id(op),
            formula(op).is_some(),
            signature,
            place,
            sites.of(calls, op),
            one.step.filter(|_| detail.steps),
        );
        groups.entry(key).or_default().merge(Spent { calls: 1, ..one });
    }
    let mut costs = HashMap::default();
    for ((label, is_costed, signature, place, site, step), spent) in groups {
        let formula = units.formulas[label as usize];
        let kernel = spent.longest.map(|(_, kernel)| kernel);
        let stated = nodes::cost(trace, label);
        let mut cost = formula.filter(|_| is_costed).map_or(stated.unwrap_or_default(), |formula| {
            *costs.entry((label, signature)).or_insert_with(|| formula.cost(&signatures.inputs(signature)))
        });
        let by_name = kernel.and_then(|kernel| kernel_names::precision(catalog.name(kernel)));
        if (cost.precision, by_name) == (Some(Precision::Fp32), Some(Precision::Tf32)) {
            cost.precision = by_name;
        }
        let load =
            Each { cost, is_estimate: stated.is_none(), ..Each::default() }.load(spent.calls, spent.whole, &work.peaks);
        step.into_iter().for_each(|step| work.steps[step.position()].merge(load));

        let name = catalog.optional(catalog[label].op).unwrap_or(catalog.name(label));
        let category = class_name(view, kernel.unwrap_or(label)).or(formula.map(Formula::category));
        let precision = cost.precision.or(by_name);
        let key = Key {
            name: name.to_owned(),
            shapes: signatures.shapes(signature),
            precision,
            scopes: modules.as_ref().map(|modules| modules.path(place)).unwrap_or_default(),
            sort: Sort::CalledOp,
            ..Key::default()
        };
        let item = Item {
            count: spent.calls,
            kernels: kernel.map(|_| spent.kernels),
            total: Some(spent.time),
            own: Some(spent.time),
            load,
            precision,
            category: Some(category.or(op_names::tensorflow_type(name)).unwrap_or("other").to_owned()),
            op: Some(name.to_owned()),
            source: Heaviest::new(sites.source(site), Some(spent.time)),
            ..Item::default()
        };
        work.items.push((key, item));
    }
    Ok(())
}

/// The class of work that is no computation.
fn class_name(view: &View<'_>, label: LabelId) -> Option<&'static str> {
    view.class(label).filter(|&class| class != Class::Compute).map(Class::name)
}

/// Device work under the op that it names, else under its own name.
fn of_label(view: &View<'_>, id: LabelId, count: u64, time: Option<WidePs>) -> (Key, Item) {
    let catalog = &*view.trace.catalog;
    let (name, op) = (demangle(catalog.name(id)), catalog.optional(catalog[id].op));
    let category = class_name(view, id).or(op.and_then(op_names::tensorflow_type)).unwrap_or("other");
    let (precision, sort) = (kernel_names::precision(&name), if op.is_some() { Sort::NamedOp } else { Sort::Kernel });
    let item = Item {
        count,
        kernels: Some(count),
        total: time,
        own: time,
        precision,
        category: Some(category.to_owned()),
        op: op.map(str::to_owned),
        ..Item::default()
    };
    (Key { name: op.unwrap_or(&name).to_owned(), precision, sort, ..Key::default() }, item)
}
