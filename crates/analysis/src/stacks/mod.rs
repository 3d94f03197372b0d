//! The stacks of a run by function, and the call graph and the scope tree that are made of them.

mod authors;
pub mod graph;
pub mod scopes;

use std::hash::Hash;

use foldhash::HashMap;
use indexmap::IndexSet;
use steplens_model::code::{Frame, module_name};

use crate::flame::Tree;
use crate::names;

/// A node of a call graph: a function, a module's class, an op or a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function {
    /// Without its place.
    pub name: String,
    /// As the frame has it.
    pub file: Option<String>,
    /// The least line that its frames give.
    pub line: Option<u32>,
}

impl Function {
    fn of(frame_name: &str) -> Self {
        if let Some(Frame { file, line, function }) = Frame::parse(frame_name) {
            let file = (!file.is_empty()).then(|| file.to_owned());
            return Self { name: names::demangle(function).into_owned(), file, line: (line > 0).then_some(line) };
        }
        // A model has each class many times, and all its instances call the same things.
        let instance = module_name(frame_name).and_then(|_| frame_name.rsplit_once('_'));
        let class = instance.filter(|(_, number)| number.parse::<u32>().is_ok()).map(|(class, _)| class);
        Self { name: class.map_or_else(|| names::of_call(frame_name), str::to_owned), file: None, line: None }
    }

    /// `file:line`, or only the file.
    pub fn source(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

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
    calls: Vec<Call>,
}

impl Stacks {
    /// With `by_line`, each line of a function stands for itself.
    fn new(tree: &Tree, by_line: bool) -> Self {
        let mut keys: IndexSet<Function, foldhash::fast::RandomState> = IndexSet::default();
        let (mut functions, mut by_name) = (Vec::<Function>::new(), HashMap::default());
        let mut position_of = |name| {
            *by_name.entry(name).or_insert_with(|| {
                let function = Function::of(name);
                let key = Function { line: function.line.filter(|_| by_line), ..function.clone() };
                let position = keys.insert_full(key).0;
                match functions.get_mut(position) {
                    Some(known) => known.line = known.line.into_iter().chain(function.line).min(),
                    None => functions.push(function),
                }
                position
            })
        };
        let calls = tree.calls().map(|(caller, name, own)| Call { caller, function: position_of(name), own }).collect();
        Self { functions, calls }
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
    ) -> HashMap<Key, i128> {
        let (totals, mut callees, mut waiting) = (self.totals(), vec![Vec::new(); self.calls.len()], Vec::new());
        for (position, call) in self.calls.iter().enumerate().filter(|&(position, _)| totals[position] != 0) {
            match call.caller {
                Some(caller) => callees[caller].push(position),
                None => waiting.push((position, true)),
            }
        }
        let mut sums: HashMap<Key, (usize, i128)> = HashMap::default();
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
