//! What was decided of a trace before steplens wrote it as Chrome JSON: its false times and its steps. Deciding anew
//! would go wrong for a part of a run, whose spans are clipped and whose steps are too few to repeat.

use serde_json::{Value, json};
use steplens_model::{Interval, Ps, Step, Trace, WidePs, clamp_time};

use crate::finish::Launch;
use crate::finish::steps::{self, Seed};

/// Tells a trace from the others of its file, and from what a script has made of it since.
fn digest(trace: &Trace, shift: WidePs) -> String {
    let starts =
        trace.tracks.iter().flat_map(|track| track.spans.sound()).map(|(.., time)| shift + WidePs::from(time.start));
    let (count, sum) = starts.fold((0_u64, 0), |(count, sum), start| (count + 1, start.wrapping_add(sum)));
    format!("{count} {sum}")
}

/// The name and the value of a trace's entry in the file. `shift` leads from its time to that of `ts`. Times are
/// picoseconds, as text.
pub fn entry(trace: &Trace, rank: Option<u32>, shift: WidePs) -> (String, Value) {
    let times = |time: Interval| [time.start, time.end].map(|time| (shift + WidePs::from(time)).to_string());
    let step = |it: &Step| {
        let on_device = it.device_duration.map(|duration| duration.to_string());
        json!([it.name, it.kind, times(it.window), it.host.map(times), on_device, it.is_whole, it.inferred])
    };
    let steps: Value = trace.steps.iter().map(step).collect();
    (rank.unwrap_or(0).to_string(), json!({"digest": digest(trace, shift), "steps": steps}))
}

/// The steps that `member` has for a trace that is still as it was written.
pub fn stored_steps(member: &Value, trace: &Trace, shift: WidePs) -> Option<Vec<Step>> {
    let entry = member["ranks"].get(trace.rank.unwrap_or(0).to_string())?;
    let number = |text: &Value| text.as_str()?.parse::<WidePs>().ok();
    let interval = |pair: &Value| {
        let [start, end] = [0, 1].map(|at| Some(clamp_time(number(&pair[at])?.checked_sub(shift)?)));
        Some(Interval { start: start?, end: end.max(start)? })
    };
    let step = |it: &Value| {
        Some(Step {
            name: it[0].as_str()?.to_owned(),
            kind: it[1].as_str().map(str::to_owned),
            window: interval(&it[2])?,
            host: interval(&it[3]),
            device_duration: number(&it[4]).map(|duration| Ps::max(clamp_time(duration), 0)),
            is_whole: it[5].as_bool()?,
            inferred: it[6].as_bool()?,
        })
    };
    let steps: Vec<Step> = entry["steps"].as_array()?.iter().map(step).collect::<Option<_>>()?;
    (entry["digest"] == digest(trace, shift)).then_some(steps)
}

/// Puts `stored` in the place of the steps that were found. If they are other steps, work goes by its launch.
pub fn restore(trace: &mut Trace, stored: Vec<Step>, launches: &[Launch]) {
    if !trace.steps.iter().map(|step| step.host).eq(stored.iter().map(|step| step.host)) {
        trace.tracks.iter_mut().for_each(|track| track.steps = Vec::new());
        let seeds: Vec<_> = stored.iter().map(|step| Seed::marked(String::new(), step.host)).collect();
        steps::assign_by_launch_time(trace, &seeds, launches);
    }
    trace.steps = stored;
}
