//! The tables. A new one is a module here and a line in [`TABLES`].

pub(crate) mod devices;
mod events;
pub(crate) mod hlo_ops;
mod inputs;
pub(crate) mod kernels;
pub(crate) mod ops;
pub(crate) mod steps;

use crate::{Breakdown, Column, Table, Unit, Value};

/// Every table, from the broadest to the most detailed.
pub static TABLES: [&Table; 7] =
    [&inputs::TABLE, &devices::TABLE, &steps::TABLE, &kernels::TABLE, &hlo_ops::TABLE, &ops::TABLE, &events::TABLE];

const RANK: Column = Column::new("rank", Unit::Number, "The trace's own rank, else its file's position in name order");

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
