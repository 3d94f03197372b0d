//! The instructions of one program.

use std::cmp::Reverse;

use steplens_model::hlo::NodeId;

use super::choice::{Chosen, PROGRAM, with_chosen};
use super::{NO_PROGRAM, OP, PROGRAM_ID, SHAPE, SOURCE};
use crate::cost::hlo::Model;
use crate::table::send;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "instructions",
    about: "Each instruction of one XLA program, fused ones included, by self time and then in program order",
    columns: &COLUMNS,
    settings: &[PROGRAM],
    needs_arguments: false,
    when_empty: NO_PROGRAM,
    rows: |query, options, sink| {
        with_chosen(query, options, |chosen| {
            let model = Model::new(chosen.module);
            send(in_order(chosen).into_iter().map(|id| cells(chosen, &model, id)), sink)
        })
    },
};

pub const COLUMNS: [Column; 13] = [
    Column::new("name", Unit::Text, "The instruction"),
    Column::new("opcode", Unit::Text, "Its operation"),
    Column::detail("category", Unit::Text, "XLA's category"),
    SHAPE,
    Column::detail("computation", Unit::Text, "The computation that it is part of"),
    Column::new("count", Unit::Count, "Executions; null if the trace has none, as of a fused instruction"),
    Column::new("self_us", Unit::Time, "Its self time over all executions, devices and ranks"),
    Column::new("flops", Unit::Flops, "Floating-point operations of one execution: as recorded, else estimated"),
    Column::new("bytes", Unit::Bytes, "Bytes that one execution reads and writes: as recorded, else estimated"),
    Column::detail("caller", Unit::Text, "The first instruction that runs its computation, such as its fusion"),
    OP,
    SOURCE,
    PROGRAM_ID,
];

/// The slowest first. Of those without a time, the entry's come before those that it calls.
fn in_order(Chosen { module, measured, .. }: &Chosen<'_>) -> Vec<NodeId> {
    let others = module.callees_first().iter().rev().filter(|&&id| id != module.entry);
    let mut ids: Vec<_> =
        [&module.entry].into_iter().chain(others).flat_map(|&id| &module[id].nodes).copied().collect();
    ids.sort_by_cached_key(|id| Reverse(measured.get(id).map(|measured| measured.own)));
    ids
}

pub fn cells<'a>(chosen: &Chosen<'a>, model: &Model<'_>, id: NodeId) -> [Value<'a>; COLUMNS.len()] {
    let (module, measured) = (chosen.module, chosen.measured.get(&id));
    let (node, cost) = (&module[id], model.cost(id));
    [
        Value::text(Some(&node.name)),
        Value::text(Some(&node.opcode)),
        Value::text(Some(&node.info.category)),
        Value::text(Some(node.shape.to_string())),
        Value::text(Some(&module[node.computation].name)),
        Value::integer(measured.map(|measured| measured.count)),
        Value::time(measured.map(|measured| measured.own)),
        Value::integer(measured.and_then(|measured| measured.flops).or(cost.flops)),
        Value::integer(measured.and_then(|measured| measured.bytes).or(cost.bytes)),
        Value::text(module.callers(node.computation).first().map(|&caller| &module[caller].name)),
        Value::text(node.info.op.as_ref()),
        Value::text(node.info.source.as_ref()),
        Value::id(Some(chosen.program.id)),
    ]
}
