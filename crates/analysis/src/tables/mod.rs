//! The tables, by topic. A new one is a module and a line in its topic's list.

mod available;
pub(crate) mod devices;
pub(crate) mod diagnosis;
mod events;
pub(crate) mod hlo_ops;
mod inference;
mod input;
mod inputs;
pub(crate) mod kernels;
mod memory;
pub(crate) mod ops;
mod pod;
mod power;
pub(crate) mod profile;
mod programs;
mod ranks;
mod roofline;
pub(crate) mod stacks;
pub(crate) mod steps;
pub(crate) mod tfprof;
mod work;

use std::sync::LazyLock;

use steplens_model::Need;

pub use self::available::tables_with_rows;
use crate::{Breakdown, Column, Options, Selection, Table, Unit, Value};

static RUN: &[&Table] =
    &[&inputs::TABLE, &devices::TABLE, &steps::TABLE, &kernels::TABLE, &hlo_ops::TABLE, &ops::TABLE, &events::TABLE];

static TOPICS: [(&str, &[&Table]); 14] = [
    ("run", RUN),
    ("diagnosis", diagnosis::TABLES),
    ("profile", profile::TABLES),
    ("stacks", stacks::TABLES),
    ("ranks", ranks::TABLES),
    ("work", work::TABLES),
    ("roofline", roofline::TABLES),
    ("memory", memory::TABLES),
    ("programs", programs::TABLES),
    ("input", input::TABLES),
    ("tfprof", tfprof::TABLES),
    ("pod", pod::TABLES),
    ("inference", inference::TABLES),
    ("power", power::TABLES),
];

/// Every table.
pub static TABLES: LazyLock<Vec<&'static Table>> =
    LazyLock::new(|| TOPICS.iter().flat_map(|(_, tables)| tables.iter().copied()).collect());

/// The topic that a table is listed and documented under.
pub fn topic_of(table: &Table) -> &'static str {
    let topic = TOPICS.iter().find(|(_, tables)| tables.iter().any(|other| other.name == table.name));
    topic.map_or("run", |(topic, _)| topic)
}

impl Table {
    /// Whether a display is to show one of its columns. Rows have them all.
    pub fn displays(&self, column: &Column, options: &Options) -> bool {
        topic_of(self) != "tfprof" || tfprof::is_selected(column, options)
    }

    /// How much of a run must be read for its rows.
    pub fn need(&self, options: &Options, selection: &Selection) -> Need {
        match topic_of(self) {
            _ if selection.narrows_time() => Need::Everything,
            "programs" => programs::need(self, options),
            _ if self.name == work::environment::TABLE.name => Need::NoEvents,
            _ if self.name == work::kernel_stats::TABLE.name => Need::NoSteps,
            "memory" => Need::NoSteps,
            _ => Need::Everything,
        }
    }
}

const RANK: Column = Column::new("rank", Unit::Number, "The trace's own rank, else its file's position in name order");

const FLOPS: Column =
    Column::detail("flops", Unit::Flops, "Floating-point operations, of the work whose cost is known");
const BYTES: Column = Column::detail("bytes", Unit::Bytes, "Bytes read and written, of the work whose cost is known");
const FLOP_RATE: Column = Column::detail("flops_per_s", Unit::FlopRate, "`flops` over the time of that work");
const BYTE_RATE: Column = Column::detail("bytes_per_s", Unit::ByteRate, "`bytes` over the time of that work");
const FLOP_UTILIZATION: Column =
    Column::new("flop_utilization_fraction", Unit::Fraction, "The flop rate over the peak for each op's precision");
const BANDWIDTH_UTILIZATION: Column =
    Column::new("bandwidth_utilization_fraction", Unit::Fraction, "The rate to and from the main memory over its peak");
const ESTIMATED: Column =
    Column::detail("estimated", Unit::Flag, "Whether the cost is from our model rather than from the trace");
const HLO_OP: Column = Column::detail("hlo_op", Unit::Text, "The XLA instruction");
const PROGRAM_ID: Column = Column::detail("program_id", Unit::Id, "That instruction's program");
const SOURCE: Column = Column::detail("source", Unit::Text, "`file:line` of the code behind most of its time");

const COMPUTE: Column = Column::new("compute_us", Unit::Time, "Time with any computation running");
const COMM_EXPOSED: Column = Column::new("comm_exposed_us", Unit::Time, "Time with communication and no computation");
const COPY_EXPOSED: Column = Column::new("copy_exposed_us", Unit::Time, "Time with a copy or a fill and nothing else");
const IDLE: Column = Column::new("idle_us", Unit::Time, "Time with none of the three. These four add up to the whole");
const COMM: Column = Column::detail("comm_us", Unit::Time, "Time with any communication running");
const COMM_OVERLAPPED: Column =
    Column::detail("comm_overlapped_us", Unit::Time, "Time with both communication and computation");
const COPY: Column = Column::detail("copy_us", Unit::Time, "Time with any copy or fill running");

/// The values of the seven columns above, in their order.
fn time_spent(breakdown: Option<Breakdown>) -> [Value<'static>; 7] {
    let times =
        breakdown.map(|b| [b.compute, b.comm_exposed, b.copy_exposed, b.idle(), b.comm, b.comm_overlapped(), b.copy]);
    std::array::from_fn(|column| Value::time(times.map(|times| times[column])))
}
