//! The work of a run as items with a time and a cost: XLA instructions, framework ops, and kernels of no known op.
//!
//! Each moment of work is the own time of exactly one item. The op tables and the roofline only group these.

mod instructions;
pub mod kernel_names;
mod load;
mod nodes;
pub mod op_names;
mod ops;
pub mod signatures;

use std::io;

use serde::{Deserialize, Serialize};
use steplens_model::WidePs;

pub use self::load::Load;
use crate::calls::Calls;
use crate::cost::Precision;
use crate::cost::peaks::Peaks;
use crate::merge::{ByKey, First, Heaviest, Merge, merge_by_key, sum};
use crate::view::View;

/// What an item is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sort {
    #[default]
    Instruction,
    /// An op that the producer named on the kernel itself.
    NamedOp,
    /// An op on a thread, with the kernels that it launched if there is a device.
    CalledOp,
    Kernel,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    pub name: String,
    pub program_id: Option<u64>,
    /// An instruction's module, if its program is not known.
    pub module: Option<String>,
    pub shapes: Option<String>,
    pub precision: Option<Precision>,
    /// The `nn.Module`s around an op, if they were asked for.
    pub scopes: Vec<String>,
    pub sort: Sort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Item {
    pub count: u64,
    pub kernels: Option<u64>,
    pub total: Option<WidePs>,
    pub own: Option<WidePs>,
    pub load: Load,
    pub precision: Option<Precision>,
    pub module: Option<String>,
    pub category: Option<String>,
    pub op: Option<String>,
    pub source: Heaviest,
    /// The instruction that stands for all with the same code.
    pub group: Option<String>,
    /// The first rank whose trace holds its program.
    pub program_holder: Option<u32>,
}

impl Merge for Item {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.kernels = sum(self.kernels, other.kernels);
        (self.total, self.own) = (sum(self.total, other.total), sum(self.own, other.own));
        self.load.merge(other.load);
        self.source.merge(other.source);
        // The greater, so that the result does not depend on the order of merging.
        self.precision = self.precision.max(other.precision);
        let texts = [&mut self.module, &mut self.category, &mut self.op, &mut self.group];
        for (mine, theirs) in texts.into_iter().zip([other.module, other.category, other.op, other.group]) {
            *mine = mine.take().max(theirs);
        }
        self.program_holder = self.program_holder.into_iter().chain(other.program_holder).min();
    }
}

impl Item {
    /// The part of its load that no other item has.
    pub fn own_load(&self) -> Load {
        if repeats_cost(self.category.as_deref(), self.load.is_estimate) { Load::default() } else { self.load }
    }
}

/// A loop's recorded cost is that of its body, and both ends of a transfer record all of it.
fn repeats_cost(category: Option<&str>, is_estimate: bool) -> bool {
    matches!(category, Some("while" | "call" | "conditional" | "megacore fusion"))
        || (!is_estimate && category == Some("copy-start"))
}

/// Whether an instruction computes again what was dropped to save memory.
pub fn is_remat(name: &str, op: Option<&str>) -> bool {
    name.contains(".remat") || op.is_some_and(|op| op.contains("rematted_computation"))
}

/// What to work out beyond the items' times and costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Detail {
    pub scopes: bool,
    pub steps: bool,
}

/// The work of one rank.
#[derive(Debug, Default)]
pub struct Work {
    pub items: Vec<(Key, Item)>,
    /// The load of each step, if asked for.
    pub steps: Vec<Load>,
    pub peaks: Peaks,
}

impl Work {
    pub fn of(view: &View<'_>, detail: Detail) -> io::Result<Self> {
        Self::with_calls(view, None, detail)
    }

    /// The same, for a caller that may have the call trees already.
    pub fn with_calls(view: &View<'_>, calls: Option<&Calls<'_>>, detail: Detail) -> io::Result<Self> {
        let mut work = Self::of_instructions(view, detail)?;
        ops::add(view, calls, detail, &mut work)?;
        Ok(work)
    }

    pub fn of_instructions(view: &View<'_>, detail: Detail) -> io::Result<Self> {
        let steps = vec![Load::default(); if detail.steps { view.trace.steps.len() } else { 0 }];
        let mut work = Self { items: Vec::new(), steps, peaks: Peaks::of(view.trace, &view.rules.peaks) };
        instructions::add(view, &mut work)?;
        Ok(work)
    }

    /// The instructions with only the costs that their events record, which takes no further reading.
    pub fn as_recorded(view: &View<'_>) -> Self {
        Self { items: instructions::as_recorded(view), ..Self::default() }
    }

    pub fn summary(self, view: &View<'_>) -> RunWork {
        RunWork { items: merge_by_key(self.items), peaks: First::of(view, self.peaks) }
    }
}

/// The work of several ranks.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunWork {
    items: ByKey<Key, Item>,
    peaks: First<Peaks>,
}

impl Merge for RunWork {
    fn merge(&mut self, other: Self) {
        self.items.merge(other.items);
        self.peaks.merge(other.peaks);
    }
}

impl RunWork {
    /// The items by own time, and the peaks of the first rank.
    pub fn finish(self) -> (Vec<(Key, Item)>, Peaks) {
        (self.items.ranked(|item| item.own), self.peaks.get().cloned().unwrap_or_default())
    }
}
