//! Kernels by how they were launched.

use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Datum, Kind, KindSet, WidePs};

use super::owners::groups;
use crate::merge::sum;
use crate::table::send;
use crate::tables::{HLO_OP, PROGRAM_ID, SOURCE};
use crate::work::kernel_names::{could_use_tensor_cores, uses_tensor_cores};
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "kernel-stats",
    about: "Each kernel with each launch shape and each op that it ran for, by total time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no GPU kernel was recorded",
    rows,
};

const COLUMNS: [Column; 19] = [
    Column::new("name", Unit::Symbol, "Its name, demangled"),
    Column::new("op", Unit::Text, "The framework op that launched it"),
    Column::new("count", Unit::Count, "How often it ran"),
    Column::new("total_us", Unit::Time, "The sum of its durations"),
    Column::new("total_fraction", Unit::Fraction, "Its share of the time of all kernels"),
    Column::detail("grid", Unit::Text, "Its blocks in each dimension, as recorded"),
    Column::detail("block", Unit::Text, "A block's threads in each dimension"),
    Column::detail(
        "occupancy_fraction",
        Unit::Fraction,
        "PyTorch's estimate of the occupancy reached, else the theoretical",
    ),
    Column::detail("tensor_cores", Unit::Flag, "Whether it uses Tensor Cores or Matrix Cores, guessed from its name"),
    Column::detail("registers", Unit::Count, "Of a thread"),
    Column::detail("shared_bytes", Unit::Bytes, "A block's shared memory, static and dynamic"),
    Column::detail("mean_us", Unit::Time, "Its mean duration"),
    Column::detail("min_us", Unit::Time, "Its shortest duration"),
    Column::detail("max_us", Unit::Time, "Its longest duration"),
    Column::detail(
        "tensor_core_eligible",
        Unit::Flag,
        "Whether its op is a matrix product, a convolution or attention",
    ),
    Column::detail("theoretical_occupancy_fraction", Unit::Fraction, "The occupancy that its resources allow"),
    HLO_OP,
    PROGRAM_ID,
    SOURCE,
];

const WANTED: [Attribute; 7] = [
    Attribute::Grid,
    Attribute::Block,
    Attribute::Registers,
    Attribute::SharedBytes,
    Attribute::DynamicSharedBytes,
    Attribute::TheoreticalOccupancy,
    Attribute::EstimatedOccupancy,
];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
struct Launch {
    grid: Option<[u64; 3]>,
    block: Option<[u64; 3]>,
    registers: Option<u64>,
    shared: Option<i128>,
    /// Theoretical and estimated, in millionths.
    occupancy: [Option<u32>; 2],
}

fn dimensions(value: &Datum<'_>) -> Option<[u64; 3]> {
    let text = value.text()?;
    let mut numbers = text.trim_matches(['[', ']']).split(',').map(|number| number.trim().parse().ok());
    Some([numbers.next()??, numbers.next().unwrap_or(Some(1))?, numbers.next().unwrap_or(Some(1))?])
}

fn launch(values: &[Datum<'_>]) -> (Launch, Option<u64>) {
    let size = |position: usize| values[position].unsigned().map(i128::from);
    let launch = Launch {
        grid: dimensions(&values[0]),
        block: dimensions(&values[1]),
        registers: values[2].unsigned(),
        shared: sum(size(3), size(4)),
        occupancy: [5, 6].map(|position| values[position].real().map(|percent| (percent * 1e4).round() as u32)),
    };
    (launch, None)
}

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let groups = groups(query, KindSet::of(&[Kind::Kernel]), &WANTED, launch)?;
    let all: WidePs = groups.iter().filter_map(|(_, group)| group.totals.total()).sum();
    let listed = |dimensions: Option<[u64; 3]>| Value::text(dimensions.map(|[x, y, z]| format!("{x},{y},{z}")));
    let share = |millionths: Option<u32>| Value::fraction(millionths, 1_000_000);
    let cells = groups.iter().map(|(key, group)| {
        let (launch, totals, is_eligible) = (&key.shape, &group.totals, key.op.as_deref().map(could_use_tensor_cores));
        let uses = uses_tensor_cores(&key.name).or(is_eligible.filter(|&is_eligible| !is_eligible));
        [
            Value::Text(key.name.as_str().into()),
            Value::text(key.op.as_deref()),
            Value::Integer(totals.count.into()),
            Value::time(totals.total()),
            Value::fraction(totals.total(), all),
            listed(launch.grid),
            listed(launch.block),
            share(launch.occupancy[1].or(launch.occupancy[0])),
            uses.map_or(Value::Null, Value::Flag),
            Value::integer(launch.registers),
            Value::integer(launch.shared),
            Value::time(totals.mean()),
            Value::time(totals.min()),
            Value::time(totals.max()),
            is_eligible.map(|is_eligible| is_eligible || uses == Some(true)).map_or(Value::Null, Value::Flag),
            share(launch.occupancy[0]),
            Value::text(key.hlo_op.as_deref()),
            Value::id(key.program_id),
            Value::text(group.source.text()),
        ]
    });
    send(cells, sink)
}
