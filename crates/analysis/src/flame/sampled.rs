//! Flame graphs of samples.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::WidePs;
use steplens_model::profile::{Code, Role, StackId};

use super::FlameNode;
use super::tree::{ROOT, Tree};
use crate::sampled::Sampled;
use crate::{Error, Query, hue};

/// Deeper frames are charged to their caller at this depth.
const DEEPEST: u32 = 512;

/// What makes a sampled frame wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Weight {
    /// The time of its threads, running or waiting.
    Wall,
    /// Their time on a core.
    Cpu,
    /// What it allocated. [`FlameNode::total`] and [`FlameNode::own`] are then bytes.
    Bytes,
    /// The measure at this position in [`SeriesSummary::all`](crate::SeriesSummary::all), in its own unit.
    Series(usize),
}

/// The flame graph of the run's samples, in depth-first order; empty if none has that `weight`.
pub fn sampled_flame(query: &Query<'_>, weight: Weight, is_bottom_up: bool) -> Result<Vec<FlameNode>, Error> {
    let tree =
        query.reduce(|view| Ok(Sampled::of(view).map(|sampled| of_rank(&sampled, weight)).unwrap_or_default()))?;
    Ok(if is_bottom_up { tree.bottom_up() } else { tree.top_down() })
}

/// The main thread's frames are at the top. All else is set apart, or idle threads would look like a part of it.
pub fn of_rank(sampled: &Sampled<'_>, weight: Weight) -> Tree {
    let mut sums: HashMap<(Option<&str>, Option<StackId>), WidePs> = HashMap::default();
    let mut add = |group, stack, amount: WidePs| *sums.entry((group, stack)).or_default() += amount;
    for total in sampled.totals().into_iter().flat_map(|totals| &totals.stacks) {
        let amount = match weight {
            Weight::Wall => total.wall.map(WidePs::from),
            Weight::Cpu => total.cpu.map(WidePs::from),
            Weight::Bytes => total.alloc_bytes.map(WidePs::from),
            Weight::Series(_) => break,
        };
        add(None, Some(total.stack), amount.unwrap_or(0));
    }
    let series =
        if let Weight::Series(position) = weight { Some(sampled.profile.series().get(position)) } else { None };
    series.into_iter().flatten().flat_map(|it| &it.values).for_each(|&(stack, value)| add(None, stack, value));
    let is_main = sampled.is_main();
    for process in sampled.processes().filter(|_| series.is_none()) {
        let group = match process.role {
            _ if process.main_thread().is_some_and(&is_main) => None,
            Role::LoaderWorker => Some("(loader workers)"),
            Role::Launcher => Some("(launcher)"),
            Role::Main | Role::Child => Some("(other processes)"),
        };
        if weight == Weight::Bytes {
            let records = process.allocations.iter().filter(|record| sampled.has_time(record.time));
            records.for_each(|record| add(group, record.stack, record.allocated.into()));
            continue;
        }
        for thread in &process.threads {
            let group = group.or((!is_main(thread)).then_some("(other threads)"));
            let samples = sampled.samples(thread).filter(|sample| weight == Weight::Wall || sample.state.is_running());
            samples.for_each(|sample| add(group, sample.stack, sample.time.duration().into()));
        }
    }
    let (mut tree, mut nodes) = (Tree::default(), HashMap::default());
    for ((group, stack), amount) in sums {
        let top = group.map_or(ROOT, |group| tree.child(ROOT, group, || hue::STEP));
        let node = match stack {
            Some(stack) => node_of(sampled.code, stack, top, &mut tree, &mut nodes),
            None if series.is_some() => tree.child(top, "(no stack)", || hue::STEP),
            None => tree.child(top, "(no Python frame)", || hue::STEP),
        };
        tree.charge(node, amount);
    }
    tree
}

fn node_of(
    code: &Code,
    stack: StackId,
    top: usize,
    tree: &mut Tree,
    nodes: &mut HashMap<(usize, StackId), usize>,
) -> usize {
    let new: Vec<_> = code.callers(stack).take_while(|&stack| !nodes.contains_key(&(top, stack))).collect();
    for &stack in new.iter().rev() {
        let (parent, name) = (code[stack].parent.map_or(top, |parent| nodes[&(top, parent)]), code.name(stack));
        let node = if code[stack].depth < DEEPEST { tree.child(parent, &name, || hue::of_name(&name)) } else { parent };
        nodes.insert((top, stack), node);
    }
    nodes[&(top, stack)]
}
