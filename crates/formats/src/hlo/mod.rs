//! Decodes XLA's modules.
//!
//! Loading a trace reads only what labels need of each instruction. The rest is decoded when it is first asked for.

mod assignment;
mod attributes;
mod graph;
mod kernel_names;
mod literal;
mod notation;
mod origin;
mod proto;
mod shape;

use std::sync::Arc;

use prost::Message;
use prost::bytes::Bytes;
use steplens_model::Program;

pub use self::kernel_names::KernelNames;
use self::origin::{Origin, StackIndex};

/// The memory that a decoded module takes, for each byte of the encoded one.
const DECODED_PER_BYTE: usize = 4;

#[derive(Message)]
struct Embedded {
    #[prost(message, optional, tag = "1")]
    module: Option<Module>,
}

#[derive(Message)]
struct Module {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "3")]
    computations: Vec<Computation>,
    #[prost(message, optional, tag = "17")]
    stacks: Option<StackIndex>,
}

#[derive(Message)]
struct Computation {
    #[prost(message, repeated, tag = "2")]
    instructions: Vec<Instruction>,
}

#[derive(Message)]
struct Instruction {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    opcode: String,
    #[prost(message, optional, tag = "7")]
    origin: Option<Origin>,
    #[prost(string, tag = "11")]
    fusion_kind: String,
}

/// The program in an encoded `HloProto`, unless that is malformed.
pub fn program(id: u64, bytes: Bytes) -> Option<Program> {
    let Module { name, computations, stacks } = Embedded::decode(&bytes[..]).ok()?.module?;
    let stacks = Arc::new(stacks.unwrap_or_default().into_stacks());
    let describe = |Instruction { name, opcode, origin, fusion_kind }| {
        (name, origin.unwrap_or_default().describe(&opcode, &fusion_kind, &stacks))
    };
    let instructions =
        computations.into_iter().flat_map(|computation| computation.instructions).map(describe).collect();
    let held = bytes.len() * DECODED_PER_BYTE;
    Some(Program::new(id, name, instructions, Arc::clone(&stacks), move || graph::decode(bytes, &stacks)).holding(held))
}
