//! Names the stage that holds a rank's input up.

use std::cmp::Reverse;
use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::{Kind, PS_PER_US, Ps, Track, WidePs};

use super::blocking::{self, Calls};
use super::pipeline::Pipeline;
use crate::intervals::covered;
use crate::nesting::share_out;
use crate::view::View;

/// A call that finds its element ready takes less. XProf draws the line here too.
const SLOW_CALL: Ps = 50 * PS_PER_US;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bottleneck {
    pub long_name: String,
    /// For how long it held its pipeline up.
    pub blocking: Ps,
    /// The outermost name scope, or the op without one, that tf.data's threads were in for most of that time.
    pub scope: Option<String>,
}

/// None without tf.data, or if no call of a pipeline was slow. Without the spans' arguments, it can blame the input of
/// a parallel stage for work on elements that nobody waits for yet.
pub fn bottleneck(view: &View<'_>) -> io::Result<Option<Bottleneck>> {
    let pipeline = Pipeline::of(&view.trace.catalog);
    let calls = blocking::measure(view, &pipeline)?;
    Ok(slow_stage(&pipeline, &calls).map(|stage| Bottleneck {
        long_name: pipeline.stages[stage].long_name.clone(),
        blocking: calls[stage].blocking.size(),
        scope: busiest_scope(view, &calls[stage]),
    }))
}

pub fn slow_stage(pipeline: &Pipeline, calls: &[Calls]) -> Option<usize> {
    let mut roots = Vec::new();
    let mut is_slow = vec![false; calls.len()];
    for (position, stage) in pipeline.stages.iter().enumerate() {
        let root = stage.parent.map_or(position, |parent| roots[parent]);
        roots.push(root);
        is_slow[position] = calls[position].slowest.is_some_and(|call| call.duration() > SLOW_CALL);
    }
    let mut is_candidate: Vec<bool> = roots.iter().map(|&root| is_slow[root]).collect();
    // These two only carry the elements of the host's pipeline to a device.
    for (position, stage) in pipeline.stages.iter().enumerate() {
        if stage.long_name.ends_with("::Prefetch::Generator") {
            stage.parent.into_iter().chain([position]).for_each(|carrier| is_candidate[carrier] = false);
        }
    }
    let candidates = (0..calls.len()).filter(|&stage| is_candidate[stage]);
    let blocking = candidates.map(|stage| (calls[stage].blocking.size(), Reverse(stage)));
    blocking.max().filter(|&(time, _)| time > 0).map(|(_, Reverse(stage))| stage)
}

fn busiest_scope(view: &View<'_>, calls: &Calls) -> Option<String> {
    let (catalog, blocking) = (&*view.trace.catalog, &calls.blocking);
    let is_for_input =
        |track: &&Track| track.is_thread() && (track.is_input_pool() || track.kinds.contains(Kind::Input));
    let mut times: HashMap<&str, WidePs> = HashMap::default();
    for track in view.trace.tracks.iter().filter(is_for_input).filter(|track| track.kinds.contains(Kind::Op)) {
        let ops = view.spans(track).filter(|&(_, label, _)| catalog[label].kind == Kind::Op);
        share_out(ops.map(|(_, label, interval)| (label, interval)), |label, part| {
            let (time, name) = (covered(blocking.within(part)), catalog.name(label));
            if time > 0 && !name.contains(":IteratorGetNext") {
                *times.entry(name.split(['/', ':']).next().unwrap_or(name)).or_default() += WidePs::from(time);
            }
        });
    }
    let (scope, time) = times.into_iter().max_by_key(|&(scope, time)| (time, Reverse(scope)))?;
    (2 * time >= calls.blocking.size().into()).then(|| scope.to_owned())
}
