//! Compiled XLA programs: their memory, graph and text.

mod choice;
mod graph;
mod instructions;
mod memory;
mod neighborhood;
mod text;
mod usage;

use steplens_model::Need;

use crate::{Column, Options, Table, Unit};

pub static TABLES: &[&Table] =
    &[&memory::PROGRAMS, &memory::OVER_TIME, &memory::AT_PEAK, &instructions::TABLE, &graph::TABLE, &text::TABLE];

/// What one of [`TABLES`] needs. Those of memory look at times only to choose a program.
pub fn need(table: &Table, options: &Options) -> Need {
    let is_of_memory = [&memory::OVER_TIME, &memory::AT_PEAK].iter().any(|other| other.name == table.name);
    let is_static = table.name == memory::PROGRAMS.name || (is_of_memory && options.text(choice::PROGRAM).is_some());
    if is_static { Need::NoEvents } else { Need::Work }
}

const NO_PROGRAM: &str = "the trace embeds no XLA program; the `.xplane.pb` files of JAX, PyTorch/XLA and TensorFlow \
    with `jit_compile` do";

const PROGRAM_ID: Column = Column::detail("program_id", Unit::Id, "The program");
const SHAPE: Column = Column::new("shape", Unit::Text, "Its type, dimensions and layout");
const OP: Column = Column::detail("op", Unit::Text, "The framework op that it came from");
const SOURCE: Column = Column::detail("source", Unit::Text, "`file:line` of the code that it came from");
