//! The scope tree.

use super::{SELF, TOTAL, TOTAL_FRACTION, amounts};
use crate::stacks::graph::BY;
use crate::stacks::scopes::Scope;
use crate::table::send;
use crate::{Column, Error, Hierarchy, Measure, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

const OF: Setting = Setting::new(
    "of",
    Takes::Choice(&["any", "model", "code", "ranges"]),
    "Modules or name scopes; folders, files and functions; or the program's own ranges. By default the first that the run has",
);

pub static TABLE: Table = Table {
    name: "scopes",
    about: "The tree of the model's parts, of the code's packages or of the program's ranges, down to ops and functions",
    columns: &[
        Column::new("depth", Unit::Depth, "0 for the outermost"),
        Column::new("name", Unit::Symbol, "Its name within the scope above"),
        TOTAL[0],
        TOTAL[1],
        TOTAL[2],
        TOTAL_FRACTION,
        SELF[0],
        SELF[1],
        SELF[2],
        Column::new(
            "backward_fraction",
            Unit::Fraction,
            "Of the model: the share of its total that is the backward pass",
        ),
        Column::new("with_callees_fraction", Unit::Fraction, "Of code: the share of the whole with it on the stack"),
        Column::detail("kind", Unit::Text, "Such as `module`, `scope`, `range`, `op`, `file` or `function`"),
        Column::detail("source", Unit::Text, "`file:line` of a function, or of the code behind most of an op's time"),
    ],
    settings: &[OF, BY],
    needs_arguments: true,
    when_empty: "the run names no modules, scopes, functions or ranges; in PyTorch, record with `with_stack=True`",
    rows,
};

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let is_chosen = |hierarchy: &Hierarchy| ["any", hierarchy.name()].contains(&options.choice(OF));
    let Some(hierarchy) = Hierarchy::all(query)?.into_iter().find(is_chosen) else { return Ok(()) };
    let Some(measure) = Measure::choose(&hierarchy.measures(&Measure::all(query)?), options.text(BY))? else {
        return Ok(());
    };
    let rows = hierarchy.rows(query, &measure)?;
    let whole: i128 = rows.iter().map(|(.., part)| part.own).sum();
    let has_backward = rows.iter().any(|(.., part)| part.backward.is_some());
    let cells = rows.iter().map(|(depth, Scope { name, kind }, part)| {
        let mut row = vec![Value::Integer(*depth as i128), Value::Text(name.into())];
        row.extend(amounts(&measure, part.total));
        row.push(Value::fraction(Some(part.total), whole));
        row.extend(amounts(&measure, part.own));
        row.extend([
            Value::fraction(has_backward.then(|| part.backward.unwrap_or(0)), part.total),
            Value::fraction(part.reach, whole),
            Value::text(Some(*kind)),
            Value::text(part.source.text()),
        ]);
        row
    });
    send(cells, sink)
}
