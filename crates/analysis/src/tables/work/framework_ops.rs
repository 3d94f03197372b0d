//! Time per op of the framework, on the host and on the devices.

use std::io;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Kind, KindSet, Label, LabelId, Ps, SpanRef, Track, WidePs};

use crate::calls::{Calls, Sites};
use crate::merge::{ByKey, Heaviest, Merge, merge_by_key, sum};
use crate::nesting::share_out;
use crate::table::send;
use crate::tables::{BYTE_RATE, BYTES, ESTIMATED, FLOP_RATE, FLOPS, SOURCE};
use crate::view::View;
use crate::work::signatures::Signatures;
use crate::work::{Detail, Load, Sort, Work, op_names};
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "framework-ops",
    about: "Each op of PyTorch, JAX or TensorFlow, with its time on the host and on the devices",
    columns: &COLUMNS,
    settings: &[BY],
    needs_arguments: true,
    when_empty: super::NO_WORK,
    rows,
};

const BY: Setting = Setting::new(
    "by",
    Takes::Choice(&["op", "type", "shape"]),
    "What a row is: an op, all ops of a type, or an op with one set of input shapes",
);

const COLUMNS: [Column; 16] = [
    Column::new("name", Unit::Symbol, "The op; for work of no known op, its instruction or its kernel"),
    Column::new("shapes", Unit::Text, "Its inputs, with `by=shape`, if PyTorch was told to `record_shapes`"),
    Column::new("count", Unit::Count, "Its calls. For XLA and for kernels, those of the part that ran most often"),
    Column::new("device_self_us", Unit::Time, "The device time of what it launched itself"),
    Column::new("device_self_fraction", Unit::Fraction, "Its share of all device time"),
    Column::new("host_self_us", Unit::Time, "The host's time in it and in no op inside it"),
    Column::new("host_self_fraction", Unit::Fraction, "Its share of the host's time in ops"),
    Column::detail("device_total_us", Unit::Time, "The device time of all that was launched within it"),
    Column::detail("host_total_us", Unit::Time, "The sum of its durations on the host"),
    FLOP_RATE,
    BYTE_RATE,
    Column::detail("type", Unit::Text, "Its type, such as `MatMul` or `dot_general`; null if there is no op"),
    SOURCE,
    FLOPS,
    BYTES,
    ESTIMATED,
];

/// The name, the type and the shapes.
type Key = (String, Option<String>, Option<String>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Op {
    /// Calls on the host, and executions of the most frequent part on a device.
    counts: [u64; 2],
    /// Self and total.
    host: [Option<WidePs>; 2],
    device: [Option<WidePs>; 2],
    load: Load,
    source: Heaviest,
}

impl Merge for Op {
    fn merge(&mut self, other: Self) {
        for side in 0..2 {
            self.counts[side] += other.counts[side];
            self.host[side] = sum(self.host[side], other.host[side]);
            self.device[side] = sum(self.device[side], other.device[side]);
        }
        self.load.merge(other.load);
        self.source.merge(other.source);
    }
}

fn key(op: &str, shapes: Option<String>) -> Key {
    let (name, kind) = op_names::split(op);
    (name.to_owned(), Some(kind.to_owned()), shapes)
}

fn rank(view: &View<'_>, with_shapes: bool) -> io::Result<ByKey<Key, Op>> {
    let (calls, has_device) = (Calls::new(view.trace)?, view.trace.has_device_work());
    let (work, called) =
        rayon::join(|| Work::with_calls(view, Some(&calls), Detail::default()), || called(view, &calls, with_shapes));
    let mut ops = merge_by_key(called?);
    for (item_key, item) in merge_by_key(work?.items) {
        let shapes = item_key.shapes.filter(|_| with_shapes);
        let op = ops.entry(item.op.as_deref().map_or((item_key.name, None, None), |op| key(op, shapes))).or_default();
        op.load.merge(item.own_load());
        if item_key.sort != Sort::CalledOp {
            let (times, none) = ([item.own, item.total], [None; 2]);
            let (host, device) = if has_device { (none, times) } else { (times, none) };
            op.counts[1] = op.counts[1].max(item.count);
            op.merge(Op { host, device, source: item.source, ..Op::default() });
        }
    }
    Ok(ops)
}

/// The ops on the threads, with the device work that only its launch ties to them.
fn called(view: &View<'_>, calls: &Calls<'_>, with_shapes: bool) -> io::Result<Vec<(Key, Op)>> {
    const OPS: KindSet = KindSet::of(&[Kind::Op, Kind::Input]);
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    if !trace.tracks.iter().any(|track| track.is_thread() && track.kinds.intersects(OPS)) {
        return Ok(Vec::new());
    }
    let (owners, mut launched) = (calls.ops(), ByKey::<SpanRef, [WidePs; 2]>::default());
    let is_unnamed = |it: &Label| KindSet::DEVICE_WORK.contains(it.kind) && it.has_op_at_launch();
    let owner = |span: SpanRef| owners.get(span).flatten().map(|op| SpanRef { span: op, ..span });
    for kernel in view.find(Track::is_device_work, is_unnamed) {
        let around = std::iter::successors(calls.origin_of(kernel).and_then(owner), |&op| owner(calls.parent(op)?));
        let time = WidePs::from(view.interval(kernel).duration());
        for (depth, op) in around.enumerate() {
            let [own, total] = launched.entry(op).or_default();
            (*own, *total) = (*own + if depth == 0 { time } else { 0 }, *total + time);
        }
    }

    // Each op with its self time and its duration. XLA's ops inside it have their own rows.
    let of_thread = |(track, thread): (usize, &Track)| {
        let (mut ops, mut own) = (Vec::new(), Vec::<Ps>::new());
        let spans = view.spans(thread).filter(|&(_, label, _)| OPS.with(Kind::HloOp).contains(catalog[label].kind));
        let numbered = spans.map(|(span, label, time)| {
            ops.push((SpanRef { track: track as u32, span: span as u32 }, label, time.duration()));
            (ops.len() - 1, time)
        });
        share_out(numbered, |op, part| {
            own.resize(own.len().max(op + 1), 0);
            own[op] += part.duration();
        });
        let times = own.into_iter().chain(std::iter::repeat(0));
        let ops = ops.into_iter().zip(times).filter(|&((_, label, _), _)| catalog[label].kind != Kind::HloOp);
        ops.map(|((op, _, total), own)| (op, Some([own, total]))).collect::<Vec<_>>()
    };
    let threads =
        trace.tracks.par_iter().enumerate().filter(|(_, track)| track.is_thread() && track.kinds.intersects(OPS));
    let mut ops: Vec<(SpanRef, Option<[Ps; 2]>)> = threads.flat_map_iter(of_thread).collect();
    // The selection can hold a kernel and not its op.
    let outside: Vec<_> = launched.keys().filter(|&op| ops.binary_search_by_key(op, |it| it.0).is_err()).collect();
    ops.extend(outside.into_iter().map(|&op| (op, None)));

    let spans: Vec<SpanRef> = ops.iter().map(|&(op, _)| op).filter(|_| with_shapes).collect();
    let (signatures, sites) = (Signatures::read(trace, &spans, |_| None)?, Sites::new(calls));
    let mut groups: ByKey<(LabelId, Option<u32>, Option<LabelId>), Op> = ByKey::default();
    for (position, (op, host)) in ops.into_iter().enumerate() {
        let label = trace.label_id(op);
        let group = groups.entry((label, signatures.of_span.get(position).copied(), sites.of(calls, op))).or_default();
        let device = launched.get(&op);
        group.counts[0] += u64::from(host.is_some());
        for side in 0..2 {
            group.host[side] = sum(group.host[side], host.map(|host| host[side].into()));
            group.device[side] = sum(group.device[side], device.map(|device| device[side]));
        }
    }
    let row = |((label, signature, site), op): ((LabelId, Option<u32>, _), Op)| {
        let name = catalog.optional(catalog[label].op).unwrap_or(catalog.name(label));
        let source = Heaviest::new(sites.source(site), op.device[1].or(op.host[1]));
        (key(name, signature.and_then(|signature| signatures.shapes(signature))), Op { source, ..op })
    };
    Ok(groups.into_iter().map(row).collect())
}

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let by = options.choice(BY);
    let regroup = |(key, mut op): (Key, Op)| {
        op.counts = [op.counts[0].max(op.counts[1]), 0];
        (if by == "type" { (key.1.clone().unwrap_or_else(|| "(no op)".to_owned()), key.1, None) } else { key }, op)
    };
    let ops = query.sum(|view| Ok(rank(view, by == "shape")?.into_iter().map(regroup)))?;
    let ops = ops.ranked(|op| (op.device[0].unwrap_or(0), op.device[1], op.host[0]));
    let all = |side: fn(&Op) -> Option<WidePs>| ops.iter().filter_map(|(_, op)| side(op)).sum::<WidePs>();
    let (on_host, on_devices) = (all(|op| op.host[0]), all(|op| op.device[0]));
    let cells = ops.iter().map(|((name, kind, shapes), op)| {
        [
            Value::Text(name.into()),
            Value::text(shapes.as_deref()),
            Value::Integer(op.counts[0].into()),
            Value::time(op.device[0]),
            Value::fraction(op.device[0], on_devices),
            Value::time(op.host[0]),
            Value::fraction(op.host[0], on_host),
            Value::time(op.device[1]),
            Value::time(op.host[1]),
            op.load.flop_rate(),
            op.load.byte_rate(),
            Value::text(kind.as_deref()),
            Value::text(op.source.text()),
            Value::integer(op.load.flops),
            Value::integer(op.load.bytes),
            op.load.estimated(),
        ]
    });
    send(cells, sink)
}
