//! The HLO modules that an XSpace embeds: the few fields of each instruction that the model keeps.

use prost::Message;
use rayon::prelude::*;
use steplens_model::{Instruction, Program};

use super::metadata::StatValue;
use super::outline::Plane;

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
    stacks: Option<Stacks>,
}

#[derive(Message)]
struct Computation {
    #[prost(message, repeated, tag = "2")]
    instructions: Vec<Encoded>,
}

#[derive(Message)]
struct Encoded {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    opcode: String,
    #[prost(message, optional, tag = "7")]
    origin: Option<Origin>,
    #[prost(string, tag = "11")]
    fusion_kind: String,
}

#[derive(Message)]
struct Origin {
    #[prost(string, tag = "2")]
    op_name: String,
    #[prost(string, tag = "3")]
    file: String,
    #[prost(int32, tag = "4")]
    line: i32,
    #[prost(int32, tag = "15")]
    frame: i32,
}

/// Ids count from 1, and 0 is none.
#[derive(Message)]
struct Stacks {
    #[prost(string, repeated, tag = "1")]
    files: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    places: Vec<Place>,
    #[prost(message, repeated, tag = "4")]
    frames: Vec<Frame>,
}

#[derive(Message)]
struct Place {
    #[prost(int32, tag = "1")]
    file: i32,
    #[prost(int32, tag = "3")]
    line: i32,
}

#[derive(Message)]
struct Frame {
    #[prost(int32, tag = "1")]
    place: i32,
}

/// The programs of a file, in id order, and the names of those that could not be decoded.
pub fn programs(planes: &[Plane]) -> (Vec<Program>, Vec<String>) {
    let mut embedded = Vec::new();
    for metadata in planes.iter().filter(|plane| plane.lines.is_empty()).map(|plane| &plane.metadata) {
        for (&key, event) in &metadata.events {
            if let Some((_, StatValue::Bytes(bytes))) =
                metadata.named(&event.stats).find(|(name, _)| name.eq_ignore_ascii_case("Hlo Proto"))
            {
                embedded.push((id_in_name(&event.name).unwrap_or(key), &event.name, bytes));
            }
        }
    }
    embedded.sort_unstable();
    embedded.into_par_iter().partition_map(|(id, name, bytes)| match Embedded::decode(bytes) {
        Ok(Embedded { module: Some(module) }) => rayon::iter::Either::Left(program(id, module)),
        _ => rayon::iter::Either::Right(name.clone()),
    })
}

/// `<module>(<program id>)`
fn id_in_name(name: &str) -> Option<u64> {
    name.strip_suffix(')')?.rsplit_once('(')?.1.parse::<i128>().ok().map(|id| id as u64)
}

fn program(id: u64, module: Module) -> Program {
    let stacks = module.stacks.unwrap_or_default();
    let instruction = |encoded: Encoded| {
        let origin = encoded.origin.unwrap_or_default();
        let source = match origin.file.as_str() {
            "" => stacks.source(origin.frame),
            file => Some(format!("{file}:{}", origin.line)),
        };
        let category = category(&encoded.opcode, &encoded.fusion_kind);
        (encoded.name, Instruction { category, op: Some(origin.op_name).filter(|op| !op.is_empty()), source })
    };
    let instructions = module.computations.into_iter().flat_map(|computation| computation.instructions);
    Program { id, name: module.name, instructions: instructions.map(instruction).collect() }
}

impl Stacks {
    fn source(&self, frame: i32) -> Option<String> {
        fn by_id<T>(items: &[T], id: i32) -> Option<&T> {
            items.get(usize::try_from(id).ok()?.checked_sub(1)?)
        }
        let place = by_id(&self.places, by_id(&self.frames, frame)?.place)?;
        Some(format!("{}:{}", by_id(&self.files, place.file)?, place.line))
    }
}

const ELEMENTWISE: &str = "abs acos acosh add and asin asinh atan2 atanh bitcast-convert cbrt ceil clamp compare \
    complex convert cosh cosine count-leading-zeros divide erf exponential exponential-minus-one floor imag is-finite \
    log log-plus-one logistic maximum minimum multiply negate not or popcnt power real reduce-precision remainder \
    round-nearest-afz round-nearest-even rsqrt select shift-left shift-right-arithmetic shift-right-logical sign sine \
    sinh sqrt stochastic-convert subtract tan tanh xor";

/// The category that XLA itself gives an instruction.
fn category(opcode: &str, fusion_kind: &str) -> String {
    match opcode {
        "fusion" => format!("{} fusion", fusion_kind.trim_start_matches('k').to_lowercase()),
        "copy" | "reshape" | "dynamic-reshape" | "transpose" => "data formatting".to_owned(),
        _ if ELEMENTWISE.split(' ').any(|elementwise| elementwise == opcode) => "non-fusion elementwise".to_owned(),
        _ => opcode.to_owned(),
    }
}
