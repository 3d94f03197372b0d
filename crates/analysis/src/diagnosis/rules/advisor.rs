//! The checks of TFProf's advisor, on a trace with a graph. Each gets the cost that the advisor does not tell.

use std::collections::BTreeMap;

use steplens_model::code::{file_name, is_library};
use steplens_model::graph::{Graph, Node};
use steplens_model::words::{counted, readable_time};
use steplens_model::{Kind, PS_PER_US, SpanRef, WidePs};

use crate::diagnosis::SMALLEST;
use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::{Core, Scene};
use crate::intervals::IntervalSet;
use crate::tfprof::{self, Amounts, Arrangement, Measure, Request, Steps};

/// The op types, scopes and lines that the evidence names.
const TOP: usize = 3;

/// A GPU that works for less than half of the steps' time.
pub fn check_utilization(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, wall) = (ledger.scene, ledger.scene.wall.size());
    let (has_device, half) = (scene.has_device, wall / 2);
    let is_low = |core: &Core<'_>| has_device && core.idle.size() > half;
    let claim = ledger.untaken(|core| if is_low(core) { core.idle.clone() } else { IntervalSet::default() })?;
    let sentence = |core: &Core<'_>| {
        let (name, busy) = (&scene.trace.devices[core.activity?.device?].name, wall - core.idle.size());
        Some(format!("The utilization of {name} is {:.0}%, which is low.", percent(busy.into(), wall.into())))
    };
    let lanes: Vec<u32> = (0..).zip(&scene.trace.tracks).filter(|(_, it)| it.is_thread()).map(|(at, _)| at).collect();
    Some(Loss {
        kind: "utilization",
        time: claim.time,
        what: "the accelerator has nothing to run".to_owned(),
        blame: scene.blame(&scene.profile(&lanes, claim.moments.clone())),
        evidence: scene.cores.iter().filter(|core| is_low(core)).filter_map(sentence).collect(),
        advice: "Use a larger batch, and move the ops that run on the host meanwhile to the GPU or ahead of the step."
            .to_owned(),
        step: None,
        example: claim.longest(),
    })
}

/// Batch normalization that is made of many small ops.
pub fn check_batch_norm(ledger: &mut Ledger<'_>) -> Option<Loss> {
    if ledger.scene.trace.graph.as_ref()?.nodes.iter().any(|node| node.op.contains("FusedBatchNorm")) {
        return None;
    }
    let is_part = |node: &Node| node.name.contains("BatchNorm") || node.name.contains("batch_normalization");
    let advice = "Use the fused op, FusedBatchNorm, which is faster: fused=True.";
    advise(ledger, is_part, "batch-norm", "goes to batch normalization that is not fused", advice)
}

/// Images that are laid out for a CPU, on a GPU.
pub fn check_data_format(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let is_slow = |node: &Node| node.is_channels_last && node.device.as_ref().is_some_and(|it| it.contains("gpu"));
    let advice = "Try data_format NCHW, which is often faster on a GPU, except in half precision on tensor cores.";
    advise(ledger, is_slow, "data-format", "goes to ops that take NHWC on a GPU", advice)
}

/// The op type that takes most time, with the scopes and the lines that do.
pub fn check_expensive(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, graph) = (ledger.scene, ledger.scene.trace.graph.as_deref()?);
    let steps = Steps::selected(scene.view, graph);
    let top_level = |arrangement| {
        let rows =
            tfprof::rows(graph, arrangement, &Request::default(), &steps).into_iter().filter(|row| row.depth == 1);
        let amounts = |row: &tfprof::Row<'_>| if arrangement == Arrangement::Op { row.own } else { row.total };
        rows.map(|row| (row.name.to_string(), amounts(&row)[Measure::Micros])).collect::<Vec<_>>()
    };
    let (types, scopes) = (top_level(Arrangement::Op), top_level(Arrangement::Scope));
    let all: i128 = types.iter().map(|(_, micros)| micros).sum();
    // The time of the very first may be another finding's, or that of an op that ran once.
    let mut losses = types.iter().take(TOP).filter_map(|(op, _)| Some((op, work(ledger, |node| node.op == *op)?)));
    let (op, (loss, _)) = losses.find(|(_, (loss, _))| is_finding(scene, loss))?;
    let sentence = |(what, ranked): (&str, &[(String, i128)])| {
        let part = |(name, micros): &(String, i128)| {
            format!("{name} {} ({:.0}%)", readable_time(micros * i128::from(PS_PER_US)), percent(*micros, all))
        };
        let parts: Vec<_> = ranked.iter().take(TOP).filter(|(_, micros)| *micros > 0).map(part).collect();
        (!parts.is_empty()).then(|| format!("The costliest {what}: {}.", parts.join(", ")))
    };
    let lines = by_line(graph, &steps);
    Some(Loss {
        kind: "expensive-op",
        what: format!("goes to {op} ops"),
        evidence: [("op types", &types[..]), ("scopes", &scopes), ("lines", &lines)]
            .into_iter()
            .filter_map(sentence)
            .collect(),
        advice: "Make those ops fewer or smaller. `steplens show tfprof-code` has the calls that make them.".to_owned(),
        ..loss
    })
}

/// The time of the nodes that each line of the user's made, the greatest first.
fn by_line(graph: &Graph, steps: &Steps) -> Vec<(String, i128)> {
    let is_own: Vec<bool> = graph.frames.iter().map(|frame| !is_library(&frame.file)).collect();
    let mut sums: BTreeMap<_, i128> = BTreeMap::new();
    for node in graph.nodes.iter().filter(|node| !node.usage.is_empty()) {
        if let Some(frame) = node.stack.iter().rfind(|&&it| is_own[it as usize]).map(|&it| &graph.frames[it as usize]) {
            *sums.entry((&*frame.file, frame.line)).or_default() += Amounts::of(node, steps)[Measure::Micros];
        }
    }
    let named = |((file, line), micros)| (format!("{}:{line}", file_name(file)), micros);
    let mut lines: Vec<(String, i128)> = sums.into_iter().map(named).collect();
    lines.sort_by_key(|(_, micros)| -micros);
    lines
}

/// A finding on the time of some nodes. If that is too little for one, the advice is a note.
fn advise(
    ledger: &mut Ledger<'_>,
    is_chosen: impl Fn(&Node) -> bool,
    kind: &'static str,
    what: &str,
    advice: &str,
) -> Option<Loss> {
    let scene = ledger.scene;
    let mut nodes = scene.trace.graph.as_ref()?.nodes.iter().filter(|node| is_chosen(node));
    let (first, others) = (&nodes.next()?.name, nodes.count() as u64);
    let others = if others > 0 { format!(", and {}", counted(others, "other node")) } else { String::new() };
    let evidence = format!("That is {first}{others}.");
    let Some((loss, moments)) = work(ledger, is_chosen).filter(|(loss, _)| is_finding(scene, loss)) else {
        scene.view.remarks.note(format!("under 5% of the time {what}. {evidence} {}", advice.trim_end_matches('.')));
        return None;
    };
    ledger.set_aside(moments);
    Some(Loss { kind, what: what.to_owned(), evidence: vec![evidence], advice: advice.to_owned(), ..loss })
}

/// The time that no other rule has taken in which some nodes ran: on the accelerators, if there are any.
fn work(ledger: &Ledger<'_>, is_chosen: impl Fn(&Node) -> bool) -> Option<(Loss, IntervalSet)> {
    let (scene, trace) = (ledger.scene, ledger.scene.trace);
    let chosen: Vec<bool> = trace.graph.as_ref()?.nodes.iter().map(is_chosen).collect();
    let kind = if scene.has_device { Kind::Kernel } else { Kind::Op };
    let mut spans = scene.view.find(|track| track.kinds.contains(kind), |label| label.kind == kind);
    spans.retain(|&span| chosen.get(trace.source(span) as usize) == Some(&true));
    let wall = &scene.wall;
    let on = |core: &Core<'_>| {
        let is_own = |&&span: &&SpanRef| trace.track_of(span).device == core.activity.and_then(|it| it.device);
        IntervalSet::of(spans.iter().filter(is_own).map(|&span| trace.interval(span))).and(wall)
    };
    let claim = ledger.untaken(on)?;
    let moments = scene.time_of(&spans).and(wall).without(&ledger.taken);
    let blame = scene.blame_spans(&spans, &moments);
    Some((Loss { time: claim.time, blame, example: claim.longest(), ..Loss::default() }, moments))
}

fn is_finding(scene: &Scene<'_>, loss: &Loss) -> bool {
    loss.time as f64 >= SMALLEST * scene.wall.size() as f64
}

fn percent(part: WidePs, whole: WidePs) -> f64 {
    part as f64 * 100.0 / whole.max(1) as f64
}
