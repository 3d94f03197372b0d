//! Pairs the lines of two runs, although edits have shifted them.

use std::collections::{BTreeMap, BTreeSet};

use steplens_model::WidePs;
use steplens_model::code::file_name;

use super::Change;
use super::side::Kind;
use crate::Line;

/// One line in one run.
struct Entry<'a> {
    line: &'a Line,
    time: WidePs,
    ops: BTreeSet<&'a str>,
}

pub fn changes(pair: [&Kind; 2]) -> Vec<Change> {
    let mut functions: BTreeMap<(&str, String), [Vec<Entry<'_>>; 2]> = BTreeMap::new();
    for (side, kind) in pair.into_iter().enumerate() {
        for ((line, class), ops) in &kind.lines {
            let name = [class.as_deref(), line.function.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(".");
            let entry =
                Entry { line, time: kind.per_step(ops.values().sum()), ops: ops.keys().map(String::as_str).collect() };
            functions.entry((file_name(&line.file), name)).or_default()[side].push(entry);
        }
    }
    let mut changes = Vec::new();
    for ((file, function), [base, new]) in &functions {
        let change = |(before, after): (Option<&Entry<'_>>, Option<&Entry<'_>>)| Change {
            name: if function.is_empty() { (*file).to_owned() } else { function.clone() },
            line: after.map(|entry| entry.line.clone()),
            base_line: before.map(|entry| entry.line.clone()),
            times: [before, after].map(|entry| entry.map_or(0, |entry| entry.time)),
        };
        changes.extend(align(base, new).into_iter().map(change));
    }
    changes
}

/// Keeps the order of the lines, and pairs as many as it can, preferring those that run the same ops.
fn align<'e, 'a>(base: &'e [Entry<'a>], new: &'e [Entry<'a>]) -> Vec<(Option<&'e Entry<'a>>, Option<&'e Entry<'a>>)> {
    // No function has this many lines with time of their own; a trace that claims so is paired in order.
    const MOST_PAIRS: usize = 1 << 20;
    if base.len() * new.len() > MOST_PAIRS {
        return (0..base.len().max(new.len())).map(|line| (base.get(line), new.get(line))).collect();
    }
    let likeness = |a: &Entry<'_>, b: &Entry<'_>| {
        let ops = 100 * a.ops.intersection(&b.ops).count() / a.ops.union(&b.ops).count().max(1);
        10 + ops
            + (10 * a.time.min(b.time) / a.time.max(b.time).max(1)) as usize
            + usize::from(a.line.line == b.line.line)
    };
    // The best score for the lines from each pair of positions on.
    let mut best = vec![vec![0; new.len() + 1]; base.len() + 1];
    for (i, j) in (0..base.len()).rev().flat_map(|i| (0..new.len()).rev().map(move |j| (i, j))) {
        best[i][j] = (best[i + 1][j + 1] + likeness(&base[i], &new[j])).max(best[i + 1][j]).max(best[i][j + 1]);
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < base.len() || j < new.len() {
        let (takes_base, takes_new) = match (i < base.len(), j < new.len()) {
            (true, true) if best[i][j] == best[i + 1][j] => (true, false),
            (true, true) if best[i][j] == best[i][j + 1] => (false, true),
            left => left,
        };
        pairs.push((base.get(i).filter(|_| takes_base), new.get(j).filter(|_| takes_new)));
        (i, j) = (i + usize::from(takes_base), j + usize::from(takes_new));
    }
    pairs
}
