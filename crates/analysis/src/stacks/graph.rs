//! The call graph: each function once, with what it spent itself and with its callees, and who called whom.

use std::cmp::Reverse;

use foldhash::HashSet;
use regex::Regex;
use steplens_model::code::{Owner, module_name};

use super::{Call, Function, Stacks};
use crate::{Error, Measure, Options, Place, Query, Setting, Takes};

pub const BY: Setting = Setting::new(
    "by",
    Takes::Text,
    "What to measure: `device` or `host` time, a profile's `wall` or `cpu` time or `memory`, or another of its values; \
     by default the first that the run has",
);
const NODES: Setting = Setting::new("nodes", Takes::Number, "Keeps only so many functions, those that tell most");
const FOCUS: Setting = Setting::new(
    "focus",
    Takes::Text,
    "Keeps the stacks with a function whose name, file or `NAME FILE` has this pattern",
);
const IGNORE: Setting = Setting::new("ignore", Takes::Text, "Drops the stacks with such a function");
const HIDE: Setting = Setting::new("hide", Takes::Text, "Drops such functions, and charges their callers for them");
const FOLD: Setting = Setting::new(
    "fold",
    Takes::Flag,
    "Of a library's frames, keeps only those where it is entered; a module stands for its `forward`",
);
const LINES: Setting = Setting::new("lines", Takes::Flag, "Keeps the lines of a function apart");

pub const SETTINGS: &[Setting] = &[BY, NODES, FOCUS, IGNORE, HIDE, FOLD, LINES];

/// A function with its amounts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallNode {
    /// The function.
    pub function: Function,
    /// In it alone.
    pub own: i128,
    /// In the stacks that hold it.
    pub total: i128,
}

/// A caller and a callee, by their positions among the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct CallEdge {
    pub caller: usize,
    pub callee: usize,
    /// In the stacks that hold this call.
    pub total: i128,
    /// Whether it always passes through functions that were left out.
    pub is_indirect: bool,
}

/// Who calls whom, weighted by one measure.
#[derive(Clone, Debug, Default)]
pub struct CallGraph {
    /// By their own amounts, then their totals.
    pub nodes: Vec<CallNode>,
    /// The heaviest first. A function that calls itself has no edge for that.
    pub edges: Vec<CallEdge>,
    /// The amount of all stacks.
    pub whole: i128,
    /// That of the stacks that `focus` and `ignore` keep.
    pub kept: i128,
    /// How many functions those have, of which `nodes` may hold only some.
    pub functions: usize,
}

impl CallGraph {
    /// The graph of `measure`, under the options of the table `call-graph`.
    pub fn new(query: &Query<'_>, measure: &Measure, options: &Options) -> Result<Self, Error> {
        let mut stacks = Stacks::new(query, measure, options.is_on(LINES))?;
        let sum = |stacks: &Stacks| stacks.calls.iter().map(|call| call.own).sum();
        let whole = sum(&stacks);
        let (focus, ignore) = (stacks.matching(options, FOCUS)?, stacks.matching(options, IGNORE)?);
        for (marked, must_hold) in [(focus, true), (ignore, false)] {
            marked.into_iter().for_each(|marked| stacks.keep_stacks(&marked, must_hold));
        }
        let kept = sum(&stacks);
        if measure.place() == Some(Place::Device) {
            stacks.drop_launches();
        }
        if options.is_on(FOLD) {
            stacks.fold();
        }
        if let Some(hidden) = stacks.matching(options, HIDE)? {
            stacks.keep_calls(&stacks.nearest(|call| !hidden[call.function]));
        }

        let reached = stacks.reach(|call| [stacks.calls[call].function]);
        let [mut own, mut totals] = [0; 2].map(|zero| vec![zero; stacks.functions.len()]);
        stacks.calls.iter().for_each(|call| own[call.function] += call.own);
        reached.iter().for_each(|&(function, total)| totals[function] = total);
        let mut chosen: Vec<usize> = reached.iter().map(|&(function, _)| function).collect();
        chosen.sort_unstable();
        if let Some(most) = options.number(NODES).filter(|&most| most < chosen.len() as u64) {
            let passing = stacks.passing();
            let worth = |function: usize| totals[function] - passing[function] / 64 * 63;
            chosen.sort_by_key(|&function| (Reverse(worth(function)), &stacks.functions[function]));
            chosen.truncate(most as usize);
        }
        chosen.sort_by_key(|function| (Reverse((own[*function], totals[*function])), &stacks.functions[*function]));
        let node = |&function: &usize| CallNode {
            function: stacks.functions[function].clone(),
            own: own[function],
            total: totals[function],
        };
        let (nodes, edges) = (chosen.iter().map(node).collect(), stacks.edges(&chosen));
        Ok(Self { nodes, edges, whole, kept, functions: reached.len() })
    }
}

impl Stacks {
    /// For each function, whether the pattern of `setting` is in its name, its file or both.
    fn matching(&self, options: &Options, setting: Setting) -> Result<Option<Vec<bool>>, Error> {
        let Some(text) = options.text(setting) else { return Ok(None) };
        let pattern = Regex::new(text).map_err(|error| {
            let error = error.to_string();
            let reason = error.rsplit("error: ").next().unwrap_or_default();
            Error::Request(format!("option `{}` has a bad pattern, `{text}`: {reason}", setting.name))
        })?;
        let matches = |Function { name, file, .. }: &Function| {
            let is_in_file = |file: &str| pattern.is_match(file) || pattern.is_match(&format!("{name} {file}"));
            pattern.is_match(name) || file.as_deref().is_some_and(is_in_file)
        };
        Ok(Some(self.functions.iter().map(matches).collect()))
    }

    /// Keeps the stacks that hold a `marked` function, or else those that hold none.
    fn keep_stacks(&mut self, marked: &[bool], must_hold: bool) {
        let nearest = self.nearest(|call| marked[call.function]);
        let dropped = self.calls.iter_mut().zip(nearest).filter(|(_, nearest)| nearest.is_some() != must_hold);
        dropped.for_each(|(call, _)| call.own = 0);
    }

    /// Gives each call's own amount and its callees to the one that stands in for it.
    fn keep_calls(&mut self, stand_ins: &[Option<usize>]) {
        for (position, stand_in) in stand_ins.iter().enumerate() {
            let Call { caller, own, .. } = self.calls[position];
            self.calls[position] = Call { caller: caller.and_then(|it| stand_ins[it]), own: 0, ..self.calls[position] };
            stand_in.iter().for_each(|&stand_in| self.calls[stand_in].own += own);
        }
    }

    /// Every kernel is launched by one of a few calls, which as nodes would hide the op that each kernel is of.
    fn drop_launches(&mut self) {
        let is_launch = |call: &Call| self.launches.contains(&self.functions[call.function].name);
        self.keep_calls(&self.nearest(|call| call.own != 0 || !is_launch(call)));
    }

    fn fold(&mut self) {
        let owners = &self.owners;
        let above = |call: &Call| call.caller.map(|it| owners[self.calls[it].function].unwrap_or(Owner::Framework));
        let is_inside =
            |call: &Call| owners[call.function].is_some_and(|it| it != Owner::User && above(call) == Some(it));
        self.keep_calls(&self.nearest(|call| !is_inside(call)));
        // A module's class says what its `forward` does not.
        let name = |call: &Call| self.functions[call.function].name.as_str();
        let is_of_module =
            |call: &Call| call.caller.is_some_and(|caller| module_name(name(&self.calls[caller])).is_some());
        self.keep_calls(&self.nearest(|call| name(call) != "forward" || !is_of_module(call)));
    }

    /// For each function, what it only hands on from its main caller to its main callee. A link in a chain tells little.
    fn passing(&self) -> Vec<i128> {
        let mut heaviest = vec![[0, 0]; self.functions.len()];
        for edge in self.edges(&(0..self.functions.len()).collect::<Vec<_>>()) {
            heaviest[edge.callee][0] = edge.total.max(heaviest[edge.callee][0]);
            heaviest[edge.caller][1] = edge.total.max(heaviest[edge.caller][1]);
        }
        heaviest.into_iter().map(|[into, out]| into.min(out)).collect()
    }

    /// The edges between the `chosen` functions, across the others.
    fn edges(&self, chosen: &[usize]) -> Vec<CallEdge> {
        let mut places = vec![None; self.functions.len()];
        chosen.iter().enumerate().for_each(|(place, &function)| places[function] = Some(place));
        let nearest = self.nearest(|call| places[call.function].is_some());
        let place_of = |call: usize| places[self.calls[call].function];
        let pair = |caller: Option<usize>, call: usize| place_of(caller?).zip(place_of(call)).filter(|(a, b)| a != b);
        let totals = self.totals();
        let made = (0..self.calls.len()).filter(|&call| totals[call] != 0);
        let direct: HashSet<_> = made.filter_map(|call| pair(self.calls[call].caller, call)).collect();
        let sums = self.reach(|call| pair(self.calls[call].caller.and_then(|caller| nearest[caller]), call));
        let edge =
            |(pair @ (caller, callee), total)| CallEdge { caller, callee, total, is_indirect: !direct.contains(&pair) };
        let mut edges: Vec<_> = sums.into_iter().map(edge).collect();
        edges.sort_unstable_by_key(|edge| (Reverse(edge.total), edge.caller, edge.callee));
        edges
    }
}
