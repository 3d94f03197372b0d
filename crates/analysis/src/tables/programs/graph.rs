//! The part of a program's graph around one instruction.

use std::cmp::Reverse;

use foldhash::HashSet;
use steplens_model::hlo::NodeId;

use super::choice::{Chosen, PROGRAM, with_chosen};
use super::neighborhood::{Neighborhood, Place, neighbors};
use super::{NO_PROGRAM, instructions, text};
use crate::cost::hlo::Model;
use crate::table::send;
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "graph",
    about: "The instructions around one instruction of an XLA program, nearest first",
    columns: &COLUMNS,
    settings: &[PROGRAM, NODE, RADIUS, OPEN, NODES],
    needs_arguments: false,
    when_empty: NO_PROGRAM,
    rows: |query, options, sink| with_chosen(query, options, |chosen| rows(chosen, query, options, sink)),
};

const NODE: Setting =
    Setting::new("node", Takes::Text, "The instruction at the center. By default the slowest, else the program's root");
const RADIUS: Setting = Setting::new("radius", Takes::Number, "How many edges to follow from it; 3 by default");
const OPEN: Setting =
    Setting::new("open", Takes::Text, "The fusions, calls and loops whose insides are shown, with commas between");
const NODES: Setting = Setting::new("nodes", Takes::Number, "The most rows; 300 by default");

const OWN_COLUMNS: [Column; 7] = [
    Column::new("distance", Unit::Number, "Edges from the center; inside an opened instruction, the distance of that"),
    Column::detail("parent", Unit::Text, "The opened instruction that it is directly inside"),
    Column::detail("operands", Unit::Text, "Its operands, rows or not, with spaces between"),
    Column::detail("users", Unit::Count, "The instructions that have it as an operand"),
    Column::detail("hidden_neighbors", Unit::Count, "Its operands and users that are not rows"),
    Column::detail("can_open", Unit::Flag, "Whether it runs a computation"),
    Column::detail("text", Unit::Text, "Its line of HLO text"),
];

/// Those of `instructions`, and then its own.
const COLUMNS: [Column; instructions::COLUMNS.len() + OWN_COLUMNS.len()] = {
    let mut columns = [OWN_COLUMNS[0]; _];
    let (shared, own) = columns.split_at_mut(instructions::COLUMNS.len());
    shared.copy_from_slice(&instructions::COLUMNS);
    own.copy_from_slice(&OWN_COLUMNS);
    columns
};

fn rows(chosen: &Chosen<'_>, query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let Chosen { program, module, measured } = chosen;
    let find = |name: &str| {
        let missing = || format!("{} has no instruction `{name}`; table `instructions` lists them", program.title());
        module.find(name.trim().trim_start_matches('%')).ok_or_else(|| Error::Request(missing()))
    };
    let slowest = || measured.iter().max_by_key(|&(&id, measured)| (measured.own, Reverse(id))).map(|(&id, _)| id);
    let center = options.text(NODE).map(find).transpose()?.or_else(slowest).unwrap_or(module[module.entry].root);
    let open = options.text(OPEN).unwrap_or_default().split(',').filter(|name| !name.is_empty());
    let open = open.map(find).collect::<Result<_, _>>()?;
    let limit = options.number(NODES).unwrap_or(300).try_into().unwrap_or(usize::MAX);

    let Neighborhood { places, is_cut, .. } =
        Neighborhood::new(module, center, options.number(RADIUS).unwrap_or(3), &open, limit);
    if is_cut {
        query
            .remarks
            .note(format!("the graph has only the nearest {limit} instructions; option `nodes` sets how many"));
    }
    let model = Model::new(module);
    let row = |(&id, place): (&NodeId, &Place)| {
        let node = &module[id];
        let operands: Vec<_> = node.operands.iter().map(|&operand| module[operand].name.as_str()).collect();
        let hidden: HashSet<_> = neighbors(module, id).filter(|other| !places.contains_key(other)).collect();
        let own: [Value<'_>; OWN_COLUMNS.len()] = [
            Value::Integer(place.distance.into()),
            Value::text(place.parent.map(|parent| &module[parent].name)),
            Value::text(Some(operands.join(" "))),
            Value::Integer(module.users(id).len() as i128),
            Value::Integer(hidden.len() as i128),
            Value::Flag(!node.called.is_empty()),
            Value::text(Some(text::Line { module, id, has_metadata: false }.to_string())),
        ];
        instructions::cells(chosen, &model, id).into_iter().chain(own).collect::<Vec<_>>()
    };
    send(places.iter().map(row), sink)
}
