//! The view by op type: a list in which a row's total is its own value and those of all rows after it.

use std::collections::BTreeMap;

use steplens_model::graph::Graph;

use super::{Amounts, Arrangement, ROOT, Request, Row, Steps, compare, is_shown};

pub fn rows<'a>(graph: &'a Graph, request: &Request, steps: &Steps) -> Vec<Row<'a>> {
    let mut types: BTreeMap<&str, Row<'_>> = BTreeMap::new();
    for node in graph.nodes.iter().filter(|node| request.account.matches_any(&node.types)) {
        types.entry(&node.op).or_insert_with(|| Row::named(&node.op)).add(node, steps);
    }
    let listed = |row: Row<'a>| Row { depth: 1, is_accounted: true, total: row.own, ..row };
    let mut rows: Vec<_> = types.into_values().map(listed).collect();
    rows.sort_by(|a, b| compare(a, b, Arrangement::Op, request));
    let mut total = accumulate(&mut rows);

    let most = usize::try_from(request.max_depth).unwrap_or(usize::MAX).saturating_add(1);
    let from_start = rows.into_iter().skip_while(|row| !request.start.is_empty() && !request.start.matches(&row.name));
    let reached = from_start.take(most).take_while(|row| !request.trim.matches(&row.name));
    let mut rows: Vec<_> = reached.filter(|row| is_shown(row, Arrangement::Op, request)).collect();
    if request.is_displayed_only {
        total = accumulate(&mut rows);
    }
    rows.insert(0, Row { total, ..Row::named(ROOT) });
    rows
}

/// Sets the totals, and gives the first.
fn accumulate(rows: &mut [Row<'_>]) -> Amounts {
    rows.iter_mut().rev().fold(Amounts::default(), |mut after, row| {
        after += row.own;
        row.total = after;
        after
    })
}
