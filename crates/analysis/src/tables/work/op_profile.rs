//! The work as a tree, down to the instructions inside fusions.

use foldhash::HashMap;
use steplens_model::WidePs;
use steplens_model::hlo::Node;

use crate::activity::Activity;
use crate::cost::hlo::costs;
use crate::held::{Held, Holding};
use crate::merge::{ByRank, Merge, sum};
use crate::outline::Outline;
use crate::table::send;
use crate::tables::roofline::note_unknowns;
use crate::tables::{BANDWIDTH_UTILIZATION, BYTES, ESTIMATED, FLOP_UTILIZATION, FLOPS, HLO_OP, PROGRAM_ID, SOURCE};
use crate::work::{Detail, Item, Key, Load, Sort, Work, op_names};
use crate::{Column, Error, Options, Query, RowSink, Setting, Table, Takes, Unit, Value};

pub static TABLE: Table = Table {
    name: "op-profile",
    about: "The work as a tree, with how much of the hardware each part uses and how much time it wastes",
    columns: &COLUMNS,
    settings: &[BY, IDLE],
    needs_arguments: true,
    when_empty: super::NO_WORK,
    rows,
};

const BY: Setting = Setting::new(
    "by",
    Takes::Choice(&["program", "category", "provenance"]),
    "What comes first: the XLA program, the category, or the name scopes and modules",
);
const IDLE: Setting = Setting::new("idle", Takes::Flag, "Add the devices' idle time as a row");

const COLUMNS: [Column; 17] = [
    Column::new("depth", Unit::Depth, "0 for the root"),
    Column::new("name", Unit::Symbol, "Its name"),
    Column::new("self_us", Unit::Time, "The self time of all ops under it; null inside a fusion"),
    Column::new("self_fraction", Unit::Fraction, "Its share of the root's"),
    Column::new("wasted_us", Unit::Time, "What those ops took beyond the time that the roofline allows them"),
    FLOP_UTILIZATION,
    BANDWIDTH_UTILIZATION,
    Column::detail("count", Unit::Count, "The executions of an op"),
    Column::detail(
        "kind",
        Unit::Text,
        "`all`, `program`, `category`, `scope`, `group` of equal ops, `op`, `fused` or `idle`",
    ),
    FLOPS,
    BYTES,
    Column::detail("category", Unit::Text, "An op's category"),
    HLO_OP,
    PROGRAM_ID,
    Column::detail("op", Unit::Text, "The framework op"),
    SOURCE,
    ESTIMATED,
];

/// A kind, a name, and for an op its position among the items.
type Name = (&'static str, String, Option<usize>);

#[derive(Clone, Default)]
struct Sum {
    time: Option<WidePs>,
    load: Load,
}

impl Merge for Sum {
    fn merge(&mut self, other: Self) {
        self.time = sum(self.time, other.time);
        self.load.merge(other.load);
    }
}

fn rows(query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let by = options.choice(BY);
    let (work, idle) = query.reduce(|view| {
        let activities = if options.is_on(IDLE) { Activity::of_rank(view) } else { Vec::new() };
        let idle = |it: &Activity| Some(it.breakdown(view.selected(it.extent()?).intervals().iter().copied()).idle());
        let idle: WidePs = Activity::principal(&activities).into_iter().filter_map(idle).sum();
        let work = Work::of(view, Detail { scopes: by == "provenance", steps: false })?;
        Ok((work.summary(view), ByRank::of(view, idle)))
    })?;
    let (items, peaks) = work.finish();
    note_unknowns(query, &items, &peaks);

    let (mut outline, root) = (outline(&items, by), ("all", "all".to_owned(), None));
    if options.is_on(IDLE) && !items.is_empty() {
        outline.add(
            [root, ("idle", "idle".to_owned(), None)],
            Sum { time: Some(idle.in_order().iter().sum()), ..Sum::default() },
        );
    }
    let programs = Held::read(query, items.iter().filter_map(holding))?;
    let (rows, fused) = (outline.rows(Sum::clone, |sum| sum.time), fused_costs(&items, &programs));
    let all = rows.first().and_then(|(.., root)| root.time).unwrap_or(0);
    let cells = rows.iter().flat_map(|(depth, (kind, name, item), Sum { time, load })| {
        let item = item.map(|position| &items[position]);
        let (key, facts) = (item.map(|(key, _)| key), item.map(|(_, item)| item));
        let own = [
            Value::Integer(*depth as i128),
            Value::Text(name.into()),
            Value::time(*time),
            Value::fraction(*time, all),
            load.wasted(),
            load.flop_utilization(),
            load.bandwidth_utilization(),
            Value::integer(facts.map(|item| item.count)),
            Value::Text((*kind).into()),
            Value::integer(load.flops),
            Value::integer(load.bytes),
            Value::text(facts.and_then(|item| item.category.as_deref())),
            Value::text(key.filter(|key| key.sort == Sort::Instruction).map(|key| key.name.as_str())),
            Value::id(key.and_then(|key| key.program_id)),
            Value::text(facts.and_then(|item| item.op.as_deref())),
            Value::text(facts.and_then(|item| item.source.text())),
            load.estimated(),
        ];
        std::iter::once(own).chain(item.map(|item| inside(item, depth + 1, &programs, &fused)).unwrap_or_default())
    });
    send(cells, sink)
}

fn outline(items: &[(Key, Item)], by: &str) -> Outline<Name, Sum> {
    let group = |key: &Key, item: &Item| match key.sort {
        Sort::Instruction => (key.program_id, item.group.clone().unwrap_or_else(|| key.name.clone())),
        _ => (None, key.name.clone()),
    };
    let mut members: HashMap<_, usize> = HashMap::default();
    items.iter().for_each(|(key, item)| *members.entry(group(key, item)).or_default() += 1);

    let mut outline = Outline::default();
    for (position, (key, item)) in items.iter().enumerate() {
        let mut path = vec![("all", "all".to_owned())];
        if by == "provenance" {
            let scopes = item.op.as_deref().map(|op| op_names::scopes(op).0).unwrap_or_default();
            path.extend(key.scopes.iter().cloned().chain(scopes).map(|scope| ("scope", scope)));
        } else {
            let program = item.module.as_deref().or(key.program_id.map(|_| "")).filter(|_| by == "program");
            let title = |module: &str| key.program_id.map_or(module.to_owned(), |id| format!("{module}({id})"));
            path.extend(program.map(|module| ("program", title(module))));
            path.push(("category", item.category.clone().unwrap_or_else(|| "unknown".to_owned())));
            path.extend(Some(group(key, item)).filter(|group| members[group] > 1).map(|(_, name)| ("group", name)));
        }
        let name = key.shapes.as_ref().map_or(key.name.clone(), |shapes| format!("{} {shapes}", key.name));
        let path = path.into_iter().map(|(kind, name)| (kind, name, None)).chain([("op", name, Some(position))]);
        outline.add(path, Sum { time: item.own, load: item.own_load() });
    }
    outline
}

/// The flops of each fused instruction, by program and name.
type Fused<'a> = HashMap<(u64, &'a str), Option<u64>>;

fn holding((key, item): &(Key, Item)) -> Option<Holding> {
    item.program_holder.zip(key.program_id)
}

fn fused_costs<'a>(items: &[(Key, Item)], programs: &'a Held) -> Fused<'a> {
    let mut names = HashMap::default();
    for (key, program) in items.iter().filter_map(|op| Some((&op.0, programs.get(holding(op)?).first()?))) {
        let inside = program.fused(&key.name).into_iter().map(|node| node.name.as_str());
        names.entry(program.id).or_insert((program, Vec::new())).1.extend(inside);
    }
    let of_programs = names.into_values().flat_map(|(program, names)| {
        costs(program, &names).into_iter().zip(names).map(|(cost, name)| ((program.id, name), cost.flops))
    });
    of_programs.collect()
}

fn inside<'a>(
    op @ (key, item): &'a (Key, Item),
    depth: usize,
    programs: &'a Held,
    fused: &Fused<'a>,
) -> Vec<[Value<'a>; COLUMNS.len()]> {
    let Some(program) = holding(op).and_then(|it| programs.get(it).first()) else { return Vec::new() };
    let row = |node: &'a Node| {
        let (name, facts) = (node.name.as_str(), program.instructions.get(&node.name));
        let flops =
            fused.get(&(program.id, name)).copied().flatten().map(|each| i128::from(each) * i128::from(item.count));
        let mut row = [const { Value::Null }; COLUMNS.len()];
        let cells = [
            ("depth", Value::Integer(depth as i128)),
            ("name", Value::Text(name.into())),
            ("kind", Value::Text("fused".into())),
            ("flops", Value::integer(flops)),
            ("category", Value::Text(node.opcode.as_str().into())),
            ("hlo_op", Value::Text(name.into())),
            ("program_id", Value::id(Some(program.id))),
            ("op", Value::text(facts.and_then(|facts| facts.op.as_deref()))),
            ("source", Value::text(facts.and_then(|facts| facts.source.as_deref()))),
            ("estimated", flops.map_or(Value::Null, |_| Value::Flag(true))),
        ];
        for (column, value) in cells {
            row.iter_mut()
                .zip(&COLUMNS)
                .filter(|(_, it)| it.name == column)
                .for_each(|(cell, _)| *cell = value.clone());
        }
        row
    };
    program.fused(&key.name).into_iter().map(row).collect()
}
