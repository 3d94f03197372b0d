//! The stacks of a run by function, and the call graph and the scope tree that are made of them.

mod functions;
pub mod graph;
pub mod scopes;

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashMap;
use steplens_model::code::Owner;

pub use self::functions::Function;
use self::functions::RunCode;
use crate::merge::ByKey;
use crate::{Error, Measure, Query};

/// One stack: its innermost function, and the stack of its caller.
#[derive(Clone, Copy, Debug)]
struct Call {
    caller: Option<usize>,
    function: usize,
    own: i128,
}

/// A tree of calls, in which a caller comes before its callees.
#[derive(Debug)]
struct Stacks {
    functions: Vec<Function>,
    /// For each function that is Python's. Ops, kernels and ranges have none.
    owners: Vec<Option<Owner>>,
    calls: Vec<Call>,
    /// The names of the calls that start device work, if that is what is measured.
    launches: BTreeSet<String>,
}

impl Stacks {
    /// With `by_line`, each line of a function stands for itself.
    fn new(query: &Query<'_>, measure: &Measure, by_line: bool) -> Result<Self, Error> {
        let (tree, code) = measure.tree(query, |view| RunCode::of_rank(view, measure))?;
        let mut by_name = HashMap::default();
        let mut known: ByKey<Function, Option<Owner>> = ByKey::default();
        let mut position_of = |name| {
            *by_name.entry(name).or_insert_with(|| {
                let (function, owner) = code.function(name, measure, by_line);
                let entry = known.entry(function);
                let (position, so_far) = (entry.index(), entry.or_default());
                *so_far = owner.max(*so_far);
                position
            })
        };
        let calls = tree.calls().map(|(caller, name, own)| Call { caller, function: position_of(name), own }).collect();
        let (functions, owners) = known.into_iter().unzip();
        Ok(Self { functions, owners, calls, launches: code.launches })
    }

    /// The amount of each call with all that it calls.
    fn totals(&self) -> Vec<i128> {
        let mut totals: Vec<_> = self.calls.iter().map(|call| call.own).collect();
        for (position, call) in self.calls.iter().enumerate().rev() {
            call.caller.into_iter().for_each(|caller| totals[caller] += totals[position]);
        }
        totals
    }

    /// For each key, the amount of the stacks in which some call has it. A stack counts once, however it recurses.
    fn reach<Key: Copy + Hash + Eq, Keys: IntoIterator<Item = Key>>(
        &self,
        keys_of: impl Fn(usize) -> Keys,
    ) -> Vec<(Key, i128)> {
        let (totals, mut callees, mut waiting) = (self.totals(), vec![Vec::new(); self.calls.len()], Vec::new());
        for (position, call) in self.calls.iter().enumerate().filter(|&(position, _)| totals[position] != 0) {
            match call.caller {
                Some(caller) => callees[caller].push(position),
                None => waiting.push((position, true)),
            }
        }
        let mut sums: ByKey<Key, (usize, i128)> = ByKey::default();
        while let Some((position, is_entering)) = waiting.pop() {
            for key in keys_of(position) {
                let (open, sum) = sums.entry(key).or_default();
                *sum += if is_entering && *open == 0 { totals[position] } else { 0 };
                *open = if is_entering { *open + 1 } else { *open - 1 };
            }
            if is_entering {
                waiting.push((position, false));
                waiting.extend(callees[position].iter().map(|&callee| (callee, true)));
            }
        }
        sums.into_iter().map(|(key, (_, sum))| (key, sum)).collect()
    }

    /// For each call, the nearest of it and its callers that `is_wanted`.
    fn nearest(&self, is_wanted: impl Fn(&Call) -> bool) -> Vec<Option<usize>> {
        let mut nearest: Vec<Option<usize>> = Vec::with_capacity(self.calls.len());
        for (position, call) in self.calls.iter().enumerate() {
            nearest.push(if is_wanted(call) { Some(position) } else { call.caller.and_then(|caller| nearest[caller]) });
        }
        nearest
    }
}
