//! What an instruction is, and which code it came from.

use prost::Message;
use steplens_model::Instruction;
use steplens_model::hlo::{StackEntry, Stacks, is_elementwise};

#[derive(Message)]
pub struct Origin {
    #[prost(string, tag = "1")]
    op_type: String,
    #[prost(string, tag = "2")]
    op_name: String,
    #[prost(string, tag = "3")]
    file: String,
    #[prost(int32, tag = "4")]
    line: i32,
    #[prost(string, tag = "12")]
    deduplicated_name: String,
    #[prost(uint32, tag = "15")]
    frame: u32,
}

/// Ids count from 1, and 0 is none.
#[derive(Message)]
pub struct StackIndex {
    #[prost(string, repeated, tag = "1")]
    files: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    functions: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    places: Vec<Place>,
    #[prost(message, repeated, tag = "4")]
    frames: Vec<Frame>,
}

#[derive(Message)]
struct Place {
    #[prost(uint32, tag = "1")]
    file: u32,
    #[prost(uint32, tag = "2")]
    function: u32,
    #[prost(uint32, tag = "3")]
    line: u32,
}

#[derive(Message)]
struct Frame {
    #[prost(uint32, tag = "1")]
    place: u32,
    #[prost(uint32, tag = "2")]
    caller: u32,
}

fn position(id: u32) -> Option<u32> {
    id.checked_sub(1)
}

impl StackIndex {
    pub fn into_stacks(self) -> Stacks {
        let entry = |frame: &Frame| {
            let &Place { file, function, line } = self.places.get(position(frame.place)? as usize)?;
            Some(StackEntry {
                file: position(file),
                line,
                function: position(function),
                caller: position(frame.caller),
            })
        };
        let entries = self.frames.iter().map(|frame| entry(frame).unwrap_or_default()).collect();
        Stacks { files: self.files, functions: self.functions, entries }
    }
}

impl Origin {
    pub fn describe(self, opcode: &str, fusion_kind: &str, stacks: &Stacks) -> Instruction {
        let frame = position(self.frame);
        let source = match self.file.as_str() {
            "" => stacks.walk(frame).next().map(|frame| format!("{}:{}", frame.file, frame.line)),
            file => Some(format!("{file}:{}", self.line)),
        };
        let [op, op_type, deduplicated_name] =
            [self.op_name, self.op_type, self.deduplicated_name].map(|text| Some(text).filter(|text| !text.is_empty()));
        Instruction { category: category(opcode, fusion_kind), op, op_type, source, deduplicated_name, frame }
    }
}

/// The category that XLA itself gives an instruction.
fn category(opcode: &str, fusion_kind: &str) -> String {
    match opcode {
        "fusion" => format!("{} fusion", fusion_kind.trim_start_matches('k').to_lowercase()),
        "copy" | "reshape" | "dynamic-reshape" | "transpose" => "data formatting".to_owned(),
        _ if is_elementwise(opcode) => "non-fusion elementwise".to_owned(),
        _ => opcode.to_owned(),
    }
}
