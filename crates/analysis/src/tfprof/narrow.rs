//! Applies the options to a tree, in TFProf's order: accounting, totals, start, then all that hides a row, and then
//! totals again and sorting. Nothing here recurses, since a graph is as deep as it likes.

use super::patterns::Patterns;
use super::trees::Tree;
use super::{Arrangement, Request, Row, compare, is_shown};

pub fn rows<'a>(Tree { mut rows, parents }: Tree<'a>, arrangement: Arrangement, request: &Request) -> Vec<Row<'a>> {
    let children = account(&mut rows, &parents);
    let starts = starts(&rows, &children, &request.start);

    // A row that is shown is listed under the nearest one above it that is.
    let (mut shown, mut below) = (Vec::new(), vec![Vec::new(); rows.len()]);
    let is_open = |row: &Row<'_>, level: u64| level < request.max_depth && !request.trim.matches(&row.name);
    let mut waiting: Vec<_> = starts.into_iter().rev().filter(|_| is_open(&rows[0], 1)).map(|it| (it, 2, 0)).collect();
    while let Some((position, level, mut above)) = waiting.pop() {
        let row = &rows[position];
        if arrangement == Arrangement::Code && request.trim.matches(&row.name) {
            continue;
        }
        if is_shown(row, arrangement, request) {
            shown.push((position, above));
            below[above].push(position);
            above = position;
        }
        if is_open(row, level) {
            waiting.extend(children[position].iter().rev().map(|&child| (child, level + 1, above)));
        }
    }
    if request.is_displayed_only && arrangement != Arrangement::Code {
        rows.iter_mut().for_each(|row| row.total = row.own);
        shown.into_iter().rev().for_each(|(position, above)| pass_up(&mut rows, position, above));
    }

    let (mut listed, mut waiting) = (Vec::new(), vec![(0, 0)]);
    while let Some((position, depth)) = waiting.pop() {
        below[position].sort_by(|&a, &b| compare(&rows[a], &rows[b], arrangement, request));
        waiting.extend(below[position].iter().rev().map(|&child| (child, depth + 1)));
        listed.push(Row { depth, ..std::mem::take(&mut rows[position]) });
    }
    listed
}

fn pass_up(rows: &mut [Row<'_>], from: usize, to: usize) {
    let total = rows[from].total;
    rows[to].total += total;
}

/// Sets the totals, and gives each row's children: those that are counted or have one below them that is.
fn account(rows: &mut [Row<'_>], parents: &[usize]) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); rows.len()];
    rows.iter_mut().for_each(|row| row.total = row.own);
    for position in (1..rows.len()).rev() {
        if rows[position].is_accounted || !children[position].is_empty() {
            pass_up(rows, position, parents[position]);
            children[parents[position]].push(position);
        }
    }
    children.iter_mut().for_each(|children| children.reverse());
    children
}

/// The topmost rows below the root that match.
fn starts(rows: &[Row<'_>], children: &[Vec<usize>], patterns: &Patterns) -> Vec<usize> {
    let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(children[0].iter().rev()));
    while let Some(&position) = waiting.pop() {
        if patterns.matches(&rows[position].name) {
            found.push(position);
        } else {
            waiting.extend(children[position].iter().rev());
        }
    }
    found
}
