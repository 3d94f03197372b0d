//! The scopes that a trace names: modules, name scopes and ranges, each with the ops in it.

use std::io;

use foldhash::HashMap;
use steplens_model::code::module_name;
use steplens_model::{Interval, Kind, KindSet, Label, LabelId, Layout, SpanRef, Track};

use super::{Part, Scope};
use crate::calls::{Calls, Modules, PerSpan, is_call, is_op};
use crate::nesting::share_out;
use crate::totals::by_label;
use crate::view::View;
use crate::work::{Detail, Sort, Work, op_names};
use crate::{Place, demangle};

/// Ranges that nest deeper are charged to the one at this depth.
const DEEPEST: usize = 64;

type Parts = Vec<(Vec<Scope>, Part)>;

/// Where a span is: in which node of a hierarchy, in which of its ops, and whether in the backward pass.
type Spot = (Option<u32>, Option<LabelId>, bool);

pub fn of_model(view: &View<'_>, place: Place) -> io::Result<Parts> {
    let catalog = &*view.trace.catalog;
    let is_module = |label: &Label| module_name(&catalog[label.name]).is_some();
    if !catalog.labels().iter().any(is_module) {
        return of_name_scopes(view, place);
    }
    let calls = Calls::or_warn(view);
    let (modules, ops) = (Modules::new(&calls), outermost_ops(&calls, is_module));
    let spot = |span| {
        let module = modules.of_span.get(span).unwrap_or_default();
        (module.node, ops.get(span).flatten(), module.is_backward)
    };
    let path = |node| modules.path(node).into_iter().map(|name| Scope::new(name, "module")).collect();
    Ok(charge(view, &calls, place, spot, path, "(no module)"))
}

pub fn of_ranges(view: &View<'_>, place: Place) -> Parts {
    let (calls, catalog) = (Calls::or_warn(view), &*view.trace.catalog);
    let is_range = |label: &Label| label.kind == Kind::Annotation;
    // Each range's name, parent and depth.
    let (mut nodes, mut children) = (Vec::<(&str, Option<u32>, usize)>::new(), HashMap::default());
    let ranges = calls.inherit(None, |above: Option<u32>, _, label| {
        let depth = above.map_or(0, |above| nodes[above as usize].2 + 1);
        if !is_range(&catalog[label]) || depth >= DEEPEST {
            return above;
        }
        Some(*children.entry((above, catalog[label].name)).or_insert_with(|| {
            nodes.push((catalog.name(label), above, depth));
            nodes.len() as u32 - 1
        }))
    });
    let ops = calls.inherit(None, |op, _, label| next_op(&calls, op, label, is_range));
    let path = |node| {
        let around = std::iter::successors(node, |&node: &u32| nodes[node as usize].1);
        let mut path: Vec<_> = around.map(|node| Scope::new(nodes[node as usize].0, "range")).collect();
        path.reverse();
        path
    };
    charge(view, &calls, place, |span| (ranges.get(span).flatten(), ops.get(span).flatten(), false), path, "(no range)")
}

/// For each span, the outermost op within its scope. The backward pass has those of the forward pass.
fn outermost_ops(calls: &Calls<'_>, is_scope: impl Fn(&Label) -> bool) -> PerSpan<Option<LabelId>> {
    calls.inherit_through_backward(None, |op, _, label| next_op(calls, op, label, &is_scope), |op| op)
}

fn next_op(calls: &Calls<'_>, op: Option<LabelId>, id: LabelId, is_scope: impl Fn(&Label) -> bool) -> Option<LabelId> {
    let (catalog, label) = (&*calls.trace.catalog, &calls.trace.catalog[id]);
    if is_scope(label) { None } else { op.or(is_op(label, catalog).then_some(id)) }
}

/// Shares out the time on `place`. Device work goes to the spot of its launch, and stands for itself if that is in no op.
fn charge(
    view: &View<'_>,
    calls: &Calls<'_>,
    place: Place,
    spot_of: impl Fn(SpanRef) -> Spot,
    path_of: impl Fn(Option<u32>) -> Vec<Scope>,
    outside: &str,
) -> Parts {
    let (catalog, mut times) = (&*view.trace.catalog, HashMap::<Spot, i128>::default());
    let is_on_place = |track: &Track| if place == Place::Host { track.is_thread() } else { track.is_device_work() };
    let counts = |kind| if place == Place::Host { is_call(kind) } else { KindSet::DEVICE_WORK.contains(kind) };
    for (lane, track) in view.trace.tracks.iter().zip(0..).filter(|(lane, _)| is_on_place(lane)) {
        let spans = view.spans_where(lane, |label| counts(catalog[label].kind)).map(|(span, label, time)| {
            let span = SpanRef { track, span: span as u32 };
            if place == Place::Host {
                return (spot_of(span), time);
            }
            let (node, op, is_backward) = calls.origin_of(span).map(&spot_of).unwrap_or_default();
            ((node, op.or(Some(label)), is_backward), time)
        });
        let mut add = |spot, time: Interval| *times.entry(spot).or_default() += i128::from(time.duration());
        match lane.layout {
            Layout::Nested => share_out(spans, add),
            _ => spans.for_each(|(spot, time)| add(spot, time)),
        }
    }
    let part = |((node, op, is_backward), time): (Spot, i128)| {
        let mut path = if node.is_some() { path_of(node) } else { vec![Scope::new(outside, "rest")] };
        path.extend(op.map(|op| Scope::new(demangle(catalog.name(op)), catalog[op].kind.name())));
        (path, Part::of(time, is_backward))
    };
    times.into_iter().map(part).collect()
}

fn of_name_scopes(view: &View<'_>, place: Place) -> io::Result<Parts> {
    let named = |op: &str, time: Option<i128>| {
        let (scopes, is_backward) = op_names::scopes(op);
        let mut path: Vec<_> = scopes.into_iter().map(|scope| Scope::new(scope, "scope")).collect();
        path.push(Scope::new(op_names::last_part(op), "op"));
        (path, Part::of(time.unwrap_or(0), is_backward))
    };
    let (mut parts, has_device) = (Parts::new(), view.trace.has_device_work());
    if has_device == (place == Place::Device) {
        for (key, item) in Work::of(view, Detail::default())?.items {
            let is_work = has_device || key.sort != Sort::CalledOp;
            let (path, part) = match item.op.as_deref().filter(|op| !op.is_empty()) {
                _ if !is_work => continue,
                Some(op) => named(op, item.own),
                None => {
                    let path = vec![Scope::new("(no scope)", "rest"), Scope::new(key.name, "op")];
                    (path, Part::of(item.own.unwrap_or(0), false))
                }
            };
            parts.push((path, Part { source: item.source, ..part }));
        }
    }
    if place == Place::Host {
        let ops = by_label(view, Track::is_thread, Label::is_scoped_op);
        parts.extend(ops.into_iter().map(|(label, totals)| named(view.trace.catalog.name(label), totals.own())));
    }
    Ok(parts)
}
