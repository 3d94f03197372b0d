//! TFProf's views of a profile context.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use steplens_model::graph::{Graph, Node, shape_text};
use steplens_model::{Format, PS_PER_US};

use crate::table::send;
use crate::tfprof::request::{SETTINGS, selected};
use crate::tfprof::{self, Amounts, Arrangement, Measure, Request, Row, Steps};
use crate::view::View;
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLES: &[&Table] = &[&SCOPE, &OP, &CODE, &GRAPH];

const BY_SCOPE: Table = Table {
    name: "tfprof-scope",
    about: "TFProf's name-scope view: the nodes of a TensorFlow graph as a tree of their names",
    columns: &COLUMNS,
    settings: &SETTINGS,
    needs_arguments: false,
    when_empty: "this is no TFProf profile context",
    rows: |query, options, sink| rows(Arrangement::Scope, query, options, sink),
};

static SCOPE: Table = BY_SCOPE;

static OP: Table = Table {
    name: "tfprof-op",
    about: "TFProf's operation view: the nodes by their op type",
    rows: |query, options, sink| rows(Arrangement::Op, query, options, sink),
    ..BY_SCOPE
};

pub static CODE: Table = Table {
    name: "tfprof-code",
    about: "TFProf's code view: the nodes under the Python calls that made them",
    rows: |query, options, sink| rows(Arrangement::Code, query, options, sink),
    ..BY_SCOPE
};

static GRAPH: Table = Table {
    name: "tfprof-graph",
    about: "TFProf's graph view: each node under the first one that takes it as an input",
    rows: |query, options, sink| rows(Arrangement::Graph, query, options, sink),
    ..BY_SCOPE
};

const TOTAL: &str = "The next column, summed in the same way";

/// After the name, a total and an own value for each of [`Measure::ALL`].
const COLUMNS: [Column; 33] = [
    Column::new("depth", Unit::Depth, "The rows above it that are shown"),
    Column::new(
        "name",
        Unit::Text,
        "A node or a scope, an op type, or `file:line:function`. The root is `_TFProfRoot`",
    ),
    Column::new("total_micros", Unit::Time, "`micros` of it and the rows below it; in the op view, the rows after it"),
    Column::new("micros", Unit::Time, "The time of its own nodes on the host and on accelerators, added up"),
    Column::new("total_bytes", Unit::Bytes, TOTAL),
    Column::new("bytes", Unit::Bytes, "The memory that they asked for"),
    Column::new("total_params", Unit::Count, TOTAL),
    Column::new("params", Unit::Count, "The values in those that have a shape: variables, but also placeholders"),
    Column::new("total_float_ops", Unit::Flops, TOTAL),
    Column::new("float_ops", Unit::Flops, "Their floating-point operations. A node that never ran counts once"),
    Column::detail("total_accelerator_micros", Unit::Time, TOTAL),
    Column::detail("accelerator_micros", Unit::Time, "The time of their kernels"),
    Column::detail("total_cpu_micros", Unit::Time, TOTAL),
    Column::detail("cpu_micros", Unit::Time, "Their time on the host, with that of launching kernels"),
    Column::detail("total_peak_bytes", Unit::Bytes, TOTAL),
    Column::detail("peak_bytes", Unit::Bytes, "The most that each execution held, added up"),
    Column::detail("total_residual_bytes", Unit::Bytes, TOTAL),
    Column::detail("residual_bytes", Unit::Bytes, "What each still held when it ended"),
    Column::detail("total_output_bytes", Unit::Bytes, TOTAL),
    Column::detail("output_bytes", Unit::Bytes, "The size of their outputs, whoever allocated them"),
    Column::detail("total_run_count", Unit::Count, TOTAL),
    Column::detail("run_count", Unit::Count, "How often they ran in a step"),
    Column::detail("total_occurrence", Unit::Count, TOTAL),
    Column::detail("occurrence", Unit::Count, "How many they are"),
    Column::detail(
        "accounted",
        Unit::Flag,
        "Whether it matches `account_type_regexes`, rather than only a row below it",
    ),
    Column::detail("shape", Unit::Text, "Of the tensor that its node holds"),
    Column::detail("device", Unit::Text, "Where its nodes ran, with a vertical bar between"),
    Column::detail("op_types", Unit::Text, "What `account_type_regexes` can match of them, likewise"),
    Column::detail("input_shapes", Unit::Text, "Of its node, by slot; in the op view, each set with its runs and time"),
    Column::detail("file", Unit::Text, "In the code view, the file's path"),
    Column::detail("line", Unit::Number, "The line"),
    Column::detail("function", Unit::Text, "The function's whole name"),
    Column::detail("code", Unit::Text, "The text of the line"),
];

/// Whether `select` asks for a column.
pub fn is_selected(column: &Column, options: &Options) -> bool {
    let words = selected(options);
    match column.name.trim_start_matches("total_") {
        "depth" | "name" => true,
        "shape" => words == ["params"],
        "run_count" if words.contains(&"occurrence") => true,
        name => words.contains(&name),
    }
}

fn rows(arrangement: Arrangement, query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let request = Request::new(options)?;
    if !query.files().any(|file| file.info.format == Format::TfProf) {
        return Ok(());
    }
    query.visit(|view| {
        let Some(graph) = view.trace.graph.as_deref() else { return Ok(ControlFlow::Continue(())) };
        request.check_step(graph, &query.run.name)?;
        if arrangement == Arrangement::Code && graph.frames.is_empty() {
            view.remarks.note("the context has no Python stacks; TensorFlow adds them when it is given the graph");
        }
        let steps = chosen_steps(query, view, graph, &request)?;
        let rows = tfprof::rows(graph, arrangement, &request, &steps);
        send(rows.iter().map(|row| cells(row, arrangement, &steps)), sink).map(ControlFlow::Break)
    })
}

fn chosen_steps(query: &Query<'_>, view: &View<'_>, graph: &Graph, request: &Request) -> Result<Steps, Error> {
    match (request.step, query.selection.steps.is_some() || view.has_range()) {
        (Some(_), true) => Err(Error::Request("option `step` cannot go with a selection of steps or time".to_owned())),
        (Some(step), false) => Ok(Steps::Only(vec![step])),
        (None, true) => Ok(Steps::selected(view, graph)),
        (None, false) => Ok(Steps::All),
    }
}

fn cells<'a>(row: &'a Row<'_>, arrangement: Arrangement, steps: &Steps) -> Vec<Value<'a>> {
    let mut cells = vec![Value::Integer(row.depth as i128), Value::Text(row.name.as_ref().into())];
    for amount in Measure::ALL.into_iter().flat_map(|measure| [row.total[measure], row.own[measure]]) {
        let is_time = COLUMNS[cells.len()].unit == Unit::Time;
        cells.push(if is_time { Value::Time(amount * i128::from(PS_PER_US)) } else { Value::Integer(amount) });
    }
    let known = |text: String| Value::text(Some(text).filter(|text| !text.is_empty()));
    let joined = |texts: BTreeSet<&str>| known(Vec::from_iter(texts).join("|"));
    let node = row.nodes.first().copied().filter(|_| arrangement.is_of_single_nodes());
    let input_shapes = match arrangement {
        Arrangement::Op => by_input_shapes(&row.nodes, steps),
        _ => node.map(Node::input_shapes).unwrap_or_default(),
    };
    cells.extend([
        Value::Flag(row.is_accounted),
        known(node.map(|node| shape_text(&node.shape)).unwrap_or_default()),
        joined(row.nodes.iter().filter_map(|node| node.device.as_deref()).collect()),
        joined(row.nodes.iter().flat_map(|node| &node.types).map(String::as_str).collect()),
        known(input_shapes),
        Value::text(row.frame.map(|frame| &*frame.file)),
        Value::integer(row.frame.map(|frame| frame.line)),
        Value::text(row.frame.map(|frame| &*frame.function)),
        Value::text(row.frame.map(|frame| frame.text.trim()).filter(|text| !text.is_empty())),
    ]);
    cells
}

/// Each set of shapes that the nodes take, first the one that ran most often.
fn by_input_shapes(nodes: &[&Node], steps: &Steps) -> String {
    let mut sums: BTreeMap<String, Amounts> = BTreeMap::new();
    for node in nodes.iter().filter(|node| !node.inputs.is_empty()) {
        *sums.entry(node.input_shapes()).or_default() += Amounts::of(node, steps);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| -sum[Measure::Runs]);
    let line = |(shapes, sum): &(String, Amounts)| {
        format!("{shapes} (nodes {}, runs {}, {} us)", sum[Measure::Nodes], sum[Measure::Runs], sum[Measure::Micros])
    };
    sums.iter().map(line).collect::<Vec<_>>().join("; ")
}
