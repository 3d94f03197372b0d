//! Time per part of the model: PyTorch's modules, or the name scopes of JAX and TensorFlow.

use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::code::module_name;
use steplens_model::{KindSet, Label, SpanRef, Track, WidePs};

use crate::calls::{Calls, InModule, Modules, Sites, is_call};
use crate::merge::{Heaviest, Merge, sum};
use crate::nesting::share_out;
use crate::outline::Outline;
use crate::table::send;
use crate::tables::{FLOP_RATE, FLOPS};
use crate::totals::by_label;
use crate::view::View;
use crate::work::{Detail, Load, Sort, Work, op_names};
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "modules",
    about: "The tree of `nn.Module`s or name scopes, with the backward pass charged to the part that it is of",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "the trace names no modules or scopes; in PyTorch, record with `with_stack=True`",
    rows,
};

const COLUMNS: [Column; 11] = [
    Column::new("depth", Unit::Depth, "0 for the outermost"),
    Column::new("name", Unit::Text, "The module's class and number, or the scope"),
    Column::new("total_us", Unit::Time, "Forward and backward, of it and all in it: on the devices, if there are any"),
    Column::new("count", Unit::Count, "The calls of a module"),
    Column::new("device_forward_us", Unit::Time, "Device work of the forward pass"),
    Column::new("device_backward_us", Unit::Time, "Device work of the backward pass, with what is computed again"),
    Column::new("host_forward_us", Unit::Time, "Host time of the forward pass"),
    Column::new("host_backward_us", Unit::Time, "Host time of the backward pass"),
    FLOPS,
    FLOP_RATE,
    Column::detail(
        "source",
        Unit::Text,
        "`file:line` of the code that calls the module, or has most of the scope's time",
    ),
];

#[derive(Clone, Default, Serialize, Deserialize)]
struct Part {
    count: Option<u64>,
    /// Forward and backward.
    host: [Option<WidePs>; 2],
    device: [Option<WidePs>; 2],
    load: Load,
    source: Heaviest,
}

impl Merge for Part {
    fn merge(&mut self, other: Self) {
        self.count = sum(self.count, other.count);
        for pass in 0..2 {
            self.host[pass] = sum(self.host[pass], other.host[pass]);
            self.device[pass] = sum(self.device[pass], other.device[pass]);
        }
        self.load.merge(other.load);
        self.source.merge(other.source);
    }
}

impl Part {
    fn timed(on_device: bool, is_backward: bool, time: Option<WidePs>) -> Self {
        let mut part = Self::default();
        (if on_device { &mut part.device } else { &mut part.host })[usize::from(is_backward)] = time;
        part
    }
}

fn rank(view: &View<'_>) -> io::Result<Vec<(Vec<String>, Part)>> {
    let (catalog, has_device) = (&*view.trace.catalog, view.trace.has_device_work());
    let has_modules = catalog.labels().iter().any(|label| module_name(&catalog[label.name]).is_some());
    let may_have_scopes = |label: &Label| label.op.is_some() || label.hlo.is_some() || label.is_scoped_op();
    if !has_modules && !catalog.labels().iter().any(may_have_scopes) {
        return Ok(Vec::new());
    }
    let calls = has_modules.then(|| Calls::new(view.trace)).transpose()?;
    let (work, mut parts) = rayon::join(
        || Work::with_calls(view, calls.as_ref(), Detail { scopes: has_modules, steps: false }),
        || calls.as_ref().map(|calls| of_modules(view, calls)).unwrap_or_default(),
    );
    for (key, item) in work?.items {
        let load = item.own_load();
        if key.sort == Sort::CalledOp {
            parts.push((key.scopes, Part { load, ..Part::default() }));
        } else if let Some((scopes, is_backward)) = item.op.as_deref().map(op_names::scopes) {
            parts.push((scopes, Part { load, source: item.source, ..Part::timed(has_device, is_backward, item.own) }));
        }
    }
    for (label, totals) in by_label(view, Track::is_thread, Label::is_scoped_op) {
        let (scopes, is_backward) = op_names::scopes(catalog.name(label));
        parts.push((scopes, Part::timed(false, is_backward, totals.own())));
    }
    Ok(parts)
}

fn of_modules(view: &View<'_>, calls: &Calls<'_>) -> Vec<(Vec<String>, Part)> {
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    let (modules, sites) = rayon::join(|| Modules::new(calls), || Sites::new(calls));
    let mut times: HashMap<(InModule, bool), WidePs> = HashMap::default();
    let mut counts: HashMap<_, u64> = HashMap::default();
    for (thread, track) in trace.tracks.iter().zip(0..).filter(|(thread, _)| thread.is_thread()) {
        let spans =
            view.spans(thread).filter(|&(_, label, _)| is_call(catalog[label].kind)).map(|(span, label, time)| {
                let span = SpanRef { track, span: span as u32 };
                let place = modules.of_span.get(span).unwrap_or_default();
                if place.node.is_some() && !place.is_backward && module_name(catalog.name(label)).is_some() {
                    *counts.entry((place.node, sites.of(calls, span))).or_default() += 1;
                }
                (place, time)
            });
        share_out(spans, |place, part| *times.entry((place, false)).or_default() += WidePs::from(part.duration()));
    }
    for work in view.find(Track::is_device_work, |label| KindSet::DEVICE_WORK.contains(label.kind)) {
        let place = calls.origin_of(work).and_then(|launch| modules.of_span.get(launch)).unwrap_or_default();
        *times.entry((place, true)).or_default() += WidePs::from(view.interval(work).duration());
    }
    let timed = times
        .into_iter()
        .map(|((place, on_device), time)| (place.node, Part::timed(on_device, place.is_backward, Some(time))));
    let counted = counts.into_iter().map(|((node, site), count)| {
        (
            node,
            Part {
                count: Some(count),
                source: Heaviest::new(sites.source(site), Some(count.into())),
                ..Part::default()
            },
        )
    });
    timed.chain(counted).map(|(node, part)| (modules.path(node), part)).collect()
}

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let (mut outline, mut has_device) = (Outline::default(), false);
    for (path, part) in query.sum(rank)? {
        has_device |= !path.is_empty() && part.device != [None; 2];
        outline.add(path, part);
    }
    let total = |part: &Part| {
        let [forward, backward] = if has_device { part.device } else { part.host };
        sum(forward, backward)
    };
    let pass_up = |part: &Part| Part {
        count: None,
        source: if part.count.is_some() { Heaviest::default() } else { part.source.clone() },
        ..*part
    };
    let rows = outline.rows(pass_up, |part| (total(part), part.host));
    let cells = rows.iter().map(|(depth, name, part)| {
        [
            Value::Integer(*depth as i128),
            Value::Text(name.into()),
            Value::time(total(part)),
            Value::integer(part.count),
            Value::time(part.device[0]),
            Value::time(part.device[1]),
            Value::time(part.host[0]),
            Value::time(part.host[1]),
            Value::integer(part.load.flops),
            part.load.flop_rate(),
            Value::text(part.source.text()),
        ]
    });
    send(cells, sink)
}
