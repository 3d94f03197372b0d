//! The stacks that made the nodes of a TensorFlow graph, as the table `tfprof-code` counts them.

use std::ops::ControlFlow;

use steplens_model::Trace;

use super::tree::{ROOT, Tree};
use crate::tables::tfprof;
use crate::{Error, Query, Unit, Value, hue};

/// TFProf's numbers, under its own names.
pub const NUMBERS: [(&str, Unit); 9] = [
    ("micros", Unit::Time),
    ("accelerator_micros", Unit::Time),
    ("cpu_micros", Unit::Time),
    ("bytes", Unit::Bytes),
    ("peak_bytes", Unit::Bytes),
    ("residual_bytes", Unit::Bytes),
    ("output_bytes", Unit::Bytes),
    ("params", Unit::Count),
    ("float_ops", Unit::Flops),
];

const GRADIENT: &str = " (gradient)";

pub fn has_stacks(trace: &Trace) -> bool {
    trace.graph.as_ref().is_some_and(|graph| !graph.frames.is_empty())
}

pub fn tree(query: &Query<'_>, number: &str, settings: &[(String, String)]) -> Result<Tree, Error> {
    let (table, mut tree) = (&tfprof::CODE, Tree::default());
    let position = |name: &str| table.columns.iter().position(|column| column.name == name);
    let [depth, label, file, line, function, total] =
        ["depth", "name", "file", "line", "function", &format!("total_{number}")].map(position);
    let mut path = vec![ROOT];
    table.rows(query, &table.options(settings)?, &mut |row: &[Value<'_>]| {
        let text = |column: Option<usize>| match column.map(|column| &row[column]) {
            Some(Value::Text(text)) => text.as_ref(),
            _ => "",
        };
        let amount = |column: Option<usize>| match column.map(|column| &row[column]) {
            Some(&(Value::Integer(amount) | Value::Time(amount))) => amount,
            _ => 0,
        };
        if amount(depth) > 0 {
            let pass = if text(label).ends_with(GRADIENT) { GRADIENT } else { "" };
            let name = format!("{}({}): {}{pass}", text(file), amount(line), text(function));
            path.truncate(amount(depth) as usize);
            let caller = path[path.len() - 1];
            let node = tree.child(caller, &name, || hue::of_name(&name));
            // What the options hide stays in the totals, and so becomes its caller's own.
            tree.charge(node, amount(total));
            tree.charge(caller, -amount(total));
            path.push(node);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(tree)
}
