//! Compilation during the steps: the whole call that compiled, tracing and lowering included.

use std::collections::BTreeMap;

use steplens_model::code::is_library;
use steplens_model::words::{counted, readable_time};
use steplens_model::{Attribute, Framework, Kind, PS_PER_MS, Program, SpanRef, jitted};

use crate::diagnosis::blame::{Blame, Line};
use crate::diagnosis::ledger::{Ledger, Loss};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::signs::Sign;
use crate::intervals::IntervalSet;

/// The outermost calls that compiled, in time order.
pub fn compiling_calls(scene: &Scene<'_>) -> Vec<SpanRef> {
    let whole = |span: SpanRef| {
        let is_part =
            |&call: &SpanRef| matches!(scene.sign_of(call), Some(Sign::Compile | Sign::Program | Sign::Chore));
        scene.calls().stack(span).filter(is_part).last()
    };
    let mut calls: Vec<_> = scene.signed(Sign::Compile).into_iter().filter_map(whole).chain(retraced(scene)).collect();
    calls.sort_by_key(|&call| (scene.trace.interval(call).start, call));
    calls.dedup();
    calls
}

/// The calls of a `tf.function` that traced it.
fn retraced(scene: &Scene<'_>) -> Vec<SpanRef> {
    let Some(track) = scene.main_thread.filter(|_| scene.view.file.framework == Some(Framework::TensorFlow)) else {
        return Vec::new();
    };
    let spans = scene.trace.tracks[track as usize].spans.sound();
    let slow =
        spans.filter(|&(_, label, time)| time.duration() > PS_PER_MS && scene.trace.catalog[label].kind == Kind::Other);
    let slow: Vec<_> = slow.map(|(span, ..)| SpanRef { track, span: span as u32 }).collect();
    let traced = scene.trace.map_attributes(&slow, &[Attribute::FunctionMode], |call, values| {
        values[0].text().is_some_and(|mode| mode.starts_with("traced")).then_some(call)
    });
    traced.map_err(|error| scene.view.warn_of(error)).into_iter().flatten().flatten().collect()
}

pub fn check(ledger: &mut Ledger<'_>) -> Option<Loss> {
    let (scene, trace) = (ledger.scene, ledger.scene.trace);
    let mut calls = compiling_calls(scene);
    calls.retain(|&call| scene.wall.within(trace.interval(call)).next().is_some());
    let claim = ledger.take(scene.time_of(&calls))?;

    let mut by_name: BTreeMap<&str, Vec<SpanRef>> = BTreeMap::new();
    calls.iter().for_each(|&call| by_name.entry(trace.name(call)).or_default().push(call));
    let (name, calls) = by_name.into_iter().max_by_key(|(_, calls)| scene.time_of(calls).size())?;
    let jitted = jitted::function(name);
    let programs = programs_of(scene, jitted.unwrap_or(name));
    let line = jitted.and_then(|function| line_in(&programs, function)).or_else(|| compiled_function(scene, calls[0]));
    let line = line.or_else(|| scene.blame_host(&scene.time_of(&calls)).line);
    let function = jitted.or(line.as_ref().and_then(|line| line.function.as_deref())).unwrap_or(name).to_owned();

    let each = readable_time(scene.time_of(&calls).size() / calls.len() as i64);
    let changed = changed_shapes(&programs);
    let advice = match (calls.len(), &changed, scene.view.file.framework) {
        (1, ..) => "Warm up before profiling. If the job restarts often, turn on the persistent compilation cache.",
        (_, Some(_), _) => "Pad the inputs to one shape, or to a few.",
        (_, _, Some(Framework::PyTorch)) => {
            "Run with TORCH_LOGS=recompiles to see the guard that fails. For changing shapes, compile with dynamic=True."
        }
        (_, _, Some(Framework::TensorFlow)) => "Pass tensors rather than Python values, and give an input_signature.",
        _ => {
            "Jit the function once, outside the loop, and pass changing values as arrays, not as static arguments. JAX_EXPLAIN_CACHE_MISSES=1 tells what changed."
        }
    };
    Some(Loss {
        kind: "compile",
        time: claim.time,
        what: format!("goes to compiling `{function}`"),
        blame: Blame { line, call: None },
        evidence: [format!("It compiled {}, for {each} each.", counted(calls.len() as u64, "time"))]
            .into_iter()
            .chain(changed)
            .collect(),
        advice: advice.to_owned(),
        step: step_of(scene, &claim.moments),
        example: claim.longest(),
    })
}

/// The step that all of `time` is in, if there is one.
fn step_of(scene: &Scene<'_>, time: &IntervalSet) -> Option<usize> {
    let hull = time.hull()?;
    scene.slots.iter().find(|(_, slot)| slot.hull(hull) == *slot).map(|&(position, _)| position)
}

fn programs_of<'a>(scene: &Scene<'a>, function: &str) -> Vec<&'a Program> {
    scene.trace.programs.iter().filter(|program| jitted::is_module_of(&program.name, function)).collect()
}

/// The first line of the function that made an instruction of its program.
fn line_in(programs: &[&Program], function: &str) -> Option<Line> {
    let program = programs.first()?;
    let frames = program.instructions.keys().flat_map(|name| program.stack(name));
    let is_it = |name: Option<&str>| name.is_some_and(|name| name.rsplit('.').next() == Some(function));
    let frame =
        frames.filter(|frame| is_it(frame.function) && !is_library(frame.file)).min_by_key(|it| (it.line, it.file))?;
    Some(Line { file: frame.file.to_owned(), line: frame.line, function: Some(function.to_owned()) })
}

/// Dynamo compiles a function as it is about to be entered, so that function is the next of the user's to be called.
fn compiled_function(scene: &Scene<'_>, compile: SpanRef) -> Option<Line> {
    let (spans, caller) = (&scene.trace.track_of(compile).spans, scene.site(compile));
    let next = spans.start.partition_point(|&start| start < scene.trace.interval(compile).end);
    let later = (next..spans.len()).take(200).map(|span| SpanRef { span: span as u32, ..compile });
    let entered =
        later.filter(|_| scene.view.file.framework == Some(Framework::PyTorch)).filter_map(|span| scene.site(span));
    scene.line(entered.into_iter().find(|&site| Some(site) != caller)?)
}

/// The first argument whose shape differs between the programs of one function.
fn changed_shapes(programs: &[&Program]) -> Option<String> {
    const MOST: usize = 4;
    let arguments = |program: &&Program| {
        let module = program.module().ok()?;
        let nodes =
            module[module.entry].nodes.iter().map(|&node| &module[node]).filter(|node| node.opcode == "parameter");
        let dims = |shape: String| shape.split('{').next().unwrap_or_default().to_owned();
        Some(
            nodes
                .map(|node| (node.info.op.clone().unwrap_or_else(|| node.name.clone()), dims(node.shape.to_string())))
                .collect(),
        )
    };
    let all: Vec<BTreeMap<String, String>> =
        programs.iter().take(MOST).filter(|_| programs.len() > 1).filter_map(arguments).collect();
    all.first()?.keys().find_map(|name| {
        let shapes: indexmap::IndexSet<&str> =
            all.iter().filter_map(|arguments| Some(arguments.get(name)?.as_str())).collect();
        let more = if programs.len() > MOST { " and others" } else { "" };
        (shapes.len() > 1)
            .then(|| format!("Its argument `{name}` changes shape: {}{more}.", Vec::from_iter(shapes).join(", ")))
    })
}
