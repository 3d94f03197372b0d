//! The call graph, as its nodes and its edges.

use super::{SELF, TOTAL, TOTAL_FRACTION, amounts};
use crate::stacks::graph::{BY, SETTINGS};
use crate::table::send;
use crate::{CallGraph, Column, Error, Measure, Options, Query, RowSink, Table, Unit, Value};

const NO_STACKS: &str = "the run has no stacks and no nested events";

/// The table whose options a [`CallGraph`] takes.
pub static NODES: Table = Table {
    name: "call-graph",
    about: "Each function, class of module, op and kernel in the run's stacks, with its own amount and that of its stacks",
    columns: &[
        Column::new("name", Unit::Symbol, "Its name"),
        SELF[0],
        SELF[1],
        SELF[2],
        Column::new("self_fraction", Unit::Fraction, "Its own amount as a share of the whole"),
        TOTAL[0],
        TOTAL[1],
        TOTAL[2],
        TOTAL_FRACTION,
        Column::new("source", Unit::Text, "Its file, and the line on which it begins if that is known"),
    ],
    settings: SETTINGS,
    needs_arguments: false,
    when_empty: NO_STACKS,
    rows: nodes,
};

pub static EDGES: Table = Table {
    name: "call-edges",
    about: "Each caller and callee, with the amount of the stacks that hold that call",
    columns: &[
        Column::new("caller", Unit::Symbol, "A name in `call-graph`"),
        Column::new("callee", Unit::Symbol, "Another"),
        TOTAL[0],
        TOTAL[1],
        TOTAL[2],
        TOTAL_FRACTION,
        Column::detail("indirect", Unit::Flag, "Whether it passes through functions that `nodes` left out"),
        Column::detail("caller_source", Unit::Text, "The caller's `source`"),
        Column::detail("callee_source", Unit::Text, "The callee's `source`"),
    ],
    settings: SETTINGS,
    needs_arguments: false,
    when_empty: NO_STACKS,
    rows: edges,
};

fn graph(query: &Query<'_>, options: &Options) -> Result<Option<(CallGraph, Measure)>, Error> {
    let measure = Measure::choose(&Measure::all(query)?, options.text(BY))?;
    measure.map(|measure| Ok((CallGraph::new(query, &measure, options)?, measure))).transpose()
}

fn nodes(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let Some((graph, measure)) = graph(query, options)? else { return Ok(()) };
    let rows = graph.nodes.iter().map(|node| {
        let mut row = vec![Value::Text(node.function.name.as_str().into())];
        for amount in [node.own, node.total] {
            row.extend(amounts(&measure, amount));
            row.push(Value::fraction(Some(amount), graph.whole));
        }
        row.push(Value::text(node.function.source()));
        row
    });
    send(rows, sink)
}

fn edges(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let Some((graph, measure)) = graph(query, options)? else { return Ok(()) };
    let rows = graph.edges.iter().map(|edge| {
        let ends = [edge.caller, edge.callee].map(|end| &graph.nodes[end].function);
        let mut row = Vec::from(ends.map(|end| Value::Text(end.name.as_str().into())));
        row.extend(amounts(&measure, edge.total));
        row.extend([Value::fraction(Some(edge.total), graph.whole), Value::Flag(edge.is_indirect)]);
        row.extend(ends.map(|end| Value::text(end.source())));
        row
    });
    send(rows, sink)
}
