//! Memory over time. Every device tells what its ops asked for; only a GPU tells what was in use, and by whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::code::is_library;
use steplens_model::graph::Graph;
use steplens_model::memory::{Action, Allocator, AllocatorSource, Block, Detail, Event, Level, Origin, Site};
use steplens_model::{Counter, Interval, Ps, Trace};

use super::draw::{Drawn, device_name};
use super::messages::Node;

/// The nodes of a device that get a counter of their own.
const LARGEST_HOLDERS: usize = 10;

const CAVEAT: &str = "a profile context has only the blocks of its steps, and those that outlive a step end with it";

/// What happens to one device's memory.
#[derive(Default)]
struct History {
    requested: Vec<Change>,
    held: Vec<Change>,
    in_use: Vec<(Ps, f64)>,
}

#[derive(Clone, Copy)]
struct Change {
    time: Ps,
    node: usize,
    bytes: i128,
}

/// Gives `trace` its counters and allocators.
pub fn add(graph: &Graph, nodes: &[Node<'_>], drawn: &Drawn, trace: &mut Trace) {
    let processes: HashMap<&str, usize> = trace.processes.iter().map(|it| it.name.as_str()).zip(0..).collect();
    let mut allocators = Vec::new();
    for (device, mut history) in histories(graph, nodes, drawn) {
        let process = processes.get(device).copied().unwrap_or(0);
        history.requested.sort_by_key(|change| change.time);
        history.held.sort_by_key(|change| change.time);
        history.in_use.sort_by_key(|&(time, _)| time);
        let mut series = vec![
            ("bytes in use".to_owned(), history.in_use.clone()),
            ("bytes requested in the step".to_owned(), running_sum(&history.requested)),
        ];
        let name = |node: usize| format!("bytes held by {}", graph.nodes[node].name);
        series.extend(largest_holders(&history.held).into_iter().map(|(node, samples)| (name(node), samples)));
        series.retain(|(_, samples)| !samples.is_empty());
        trace.counters.extend(series.into_iter().map(|(name, samples)| Counter { name, process, samples }));
        allocators.extend((!history.held.is_empty()).then(|| allocator(graph, device, &history)));
    }
    if !allocators.is_empty() {
        trace.allocators = Some(Arc::new(Recorded(allocators)));
    }
}

fn histories<'a>(graph: &'a Graph, nodes: &[Node<'_>], drawn: &Drawn) -> BTreeMap<&'a str, History> {
    let (windows, clock): (HashMap<i64, Interval>, _) = (drawn.steps.iter().copied().collect(), drawn.clock);
    let mut histories = BTreeMap::<_, History>::new();
    for (node, recorded) in nodes.iter().enumerate() {
        let Some(device) = graph.nodes[node].device.as_deref() else { continue };
        let history = histories.entry(device).or_default();
        for (step, window) in recorded.steps.iter().filter_map(|it| Some((it, windows.get(&it.usage.step)?))) {
            let within = |micros| Some(clock.time(micros)?.clamp(window.start, window.end));
            for (reading, time) in step.readings.iter().filter_map(|it| Some((it, within(it.time)?))) {
                history.in_use.extend((reading.in_use > 0).then_some((time, reading.in_use as f64)));
                if reading.requested > 0 {
                    let bytes = i128::from(reading.requested);
                    history.requested.push(Change { time: time.min(window.end - 1), node, bytes });
                    history.requested.push(Change { time: window.end, node, bytes: -bytes });
                }
            }
            let mut records: Vec<_> = step.allocations.iter().filter_map(|it| Some((within(it.0)?, it.1))).collect();
            records.sort_by_key(|&(time, _)| time);
            let mut live = BTreeMap::<i128, usize>::new();
            for (time, bytes) in records.into_iter().map(|(time, bytes)| (time, i128::from(bytes))) {
                // A block of an earlier step is not among those that are counted, so its release is not either.
                match live.entry(bytes.abs()).or_default() {
                    count if bytes > 0 => *count += 1,
                    0 => continue,
                    count => *count -= 1,
                }
                history.held.push(Change { time, node, bytes });
            }
            let left = live.into_iter().flat_map(|(bytes, count)| std::iter::repeat_n(bytes, count));
            history.held.extend(left.map(|bytes| Change { time: window.end, node, bytes: -bytes }));
        }
    }
    histories
}

/// `changes` are in time order.
fn running_sum(changes: &[Change]) -> Vec<(Ps, f64)> {
    let mut sum = 0;
    let sample = |at_once: &[Change]| {
        sum += at_once.iter().map(|change| change.bytes).sum::<i128>();
        (at_once[0].time, sum as f64)
    };
    changes.chunk_by(|a, b| a.time == b.time).map(sample).collect()
}

fn largest_holders(held: &[Change]) -> Vec<(usize, Vec<(Ps, f64)>)> {
    let mut by_node = held.to_vec();
    by_node.sort_by_key(|change| change.node);
    let mut holders: Vec<_> =
        by_node.chunk_by(|a, b| a.node == b.node).map(|it| (it[0].node, running_sum(it))).collect();
    holders.sort_by_cached_key(|(_, samples)| Reverse(samples.iter().map(|&(_, bytes)| bytes as u64).max()));
    holders.truncate(LARGEST_HOLDERS);
    holders
}

/// The level is the steps' own blocks, and whatever else the allocator had in use when it was last read.
fn allocator(graph: &Graph, device: &str, History { held, in_use, .. }: &History) -> Allocator {
    let tracked = running_sum(held);
    let untracked = |&(time, bytes): &(Ps, f64)| {
        let own = tracked[..tracked.partition_point(|&(at, _)| at <= time)].last().map_or(0.0, |&(_, own)| own);
        (bytes - own) as u64
    };
    let (mut sum, mut sites) = (0, HashMap::<usize, Arc<Site>>::default());
    let event = |&Change { time, node, bytes }: &Change| {
        sum += bytes;
        let reading = in_use.get(in_use.partition_point(|&(at, _)| at <= time).saturating_sub(1));
        let used = u64::try_from(sum).unwrap_or(u64::MAX).saturating_add(reading.map_or(0, untracked));
        let origin = Origin::Known(Arc::clone(sites.entry(node).or_insert_with(|| Arc::new(site(graph, node)))));
        Event {
            time: Some(time),
            action: if bytes > 0 { Action::Allocate } else { Action::Free },
            block: Block { bytes: u64::try_from(bytes.abs()).ok(), origin, ..Block::default() },
            level: Level { used, allocated: used, ..Level::default() },
        }
    };
    let events = held.iter().map(event).collect();
    Allocator { name: device_name(device), held: Vec::new(), events, caveat: Some(CAVEAT) }
}

fn site(graph: &Graph, node: usize) -> Site {
    let node = &graph.nodes[node];
    let frame = graph.stack(node).rfind(|frame| !is_library(&frame.file));
    Site {
        op: Some(node.name.clone()),
        source: frame.map(|frame| format!("{}:{}", frame.file, frame.line)),
        ..Site::default()
    }
}

#[derive(Debug)]
struct Recorded(Vec<Allocator>);

impl AllocatorSource for Recorded {
    fn allocators(&self, _: &Trace) -> io::Result<Vec<Allocator>> {
        Ok(self.0.clone())
    }

    fn sites(&self, _: &Trace, origins: &[Origin], _: Detail) -> io::Result<Vec<Arc<Site>>> {
        let site = |origin: &Origin| if let Origin::Known(site) = origin { Arc::clone(site) } else { Arc::default() };
        Ok(origins.iter().map(site).collect())
    }
}
