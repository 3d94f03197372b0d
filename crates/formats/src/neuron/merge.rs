//! Adds a recording's use of Neuron to a trace that was made during it.

use foldhash::HashMap;
use steplens_model::Trace;
use steplens_model::neuron::{Call, Usage};

/// `recorded` is on the trace's clock. Where a system profile has the same process, that one's calls and executions
/// hold, and the recording gives them their stacks.
pub fn merge(trace: &mut Trace, mut recorded: Vec<Usage>) {
    let mut own: HashMap<u32, usize> =
        trace.neuron.iter().zip(0..).filter_map(|(it, at)| Some((it.pid?, at))).collect();
    for usage in &mut recorded {
        let Some(same) = usage.pid.and_then(|pid| own.remove(&pid)) else { continue };
        let mut threads: HashMap<Option<u64>, Vec<&Call>> = HashMap::default();
        usage.calls.iter().for_each(|call| threads.entry(call.thread).or_default().push(call));
        for call in &mut std::sync::Arc::make_mut(&mut trace.neuron)[same].calls {
            let (calls, middle) = (threads.get(&call.thread), call.time.start + call.time.duration() / 2);
            let last = calls.and_then(|calls| calls[..calls.partition_point(|it| it.time.start <= middle)].last());
            call.stack = last.filter(|it| middle <= it.time.end).and_then(|it| it.stack);
        }
        *usage = Usage { pid: usage.pid, readings: std::mem::take(&mut usage.readings), ..Usage::default() };
    }
    recorded.retain(|usage| usage.extent().is_some());
    super::draw(trace, recorded);
}
