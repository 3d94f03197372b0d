//! Compiled XLA programs that a trace embeds.

use foldhash::HashMap;

/// One compiled module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The id that events refer to. One module name can have many.
    pub id: u64,
    /// The module's name.
    pub name: String,
    /// Its instructions, fused ones included, by name.
    pub instructions: HashMap<String, Instruction>,
}

/// One instruction of a [`Program`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// XLA's category, such as `loop fusion` or `all-reduce`.
    pub category: String,
    /// The framework op that it came from.
    pub op: Option<String>,
    /// `file:line` of the code that it came from.
    pub source: Option<String>,
}
