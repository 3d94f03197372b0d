//! Writes HLO modules. Instructions refer to each other, and to computations, by name.

use std::collections::HashMap;

use crate::support::Folder;
use crate::support::space::Stat::{Bytes, Text};
use crate::support::space::*;

pub const S32: i64 = 4;
pub const U8: i64 = 6;
pub const F32: i64 = 11;
pub const BF16: i64 = 16;
pub const F8: i64 = 20;

/// Unpacked, and with zeros.
pub fn numbers(mut message: Message, field: u64, values: &[i64]) -> Message {
    for &value in values {
        let mut encoded = Message::default().number(field, if value == 0 { 1 } else { value }).0;
        if value == 0 {
            *encoded.last_mut().unwrap() = 0;
        }
        message.0.extend(encoded);
    }
    message
}

pub fn array(element: i64, dimensions: &[i64]) -> Message {
    numbers(message().number(2, element), 3, dimensions)
}

pub fn floats(dimensions: &[i64]) -> Message {
    array(F32, dimensions)
}

pub fn tuple(parts: &[Message]) -> Message {
    parts.iter().fold(message().number(2, 13), |tuple, part| tuple.bytes(4, part))
}

#[derive(Clone)]
pub struct Op {
    name: String,
    operands: String,
    called: &'static str,
    body: Message,
}

/// `line` is the name, the opcode and the operands, with spaces between.
pub fn op(line: &str, shape: Message) -> Op {
    let mut words = line.splitn(3, ' ');
    let [name, opcode, operands] = std::array::from_fn(|_| words.next().unwrap_or("").to_owned());
    Op { body: message().bytes(1, &name).bytes(2, opcode).bytes(3, shape), name, operands, called: "" }
}

pub fn parameter(name: &str, number: i64, shape: Message) -> Op {
    op(&format!("{name} parameter"), shape).with(|it| it.number(9, number))
}

impl Op {
    pub fn with(self, add: impl FnOnce(Message) -> Message) -> Self {
        Self { body: add(self.body), ..self }
    }

    pub fn calls(self, called: &'static str) -> Self {
        Self { called, ..self }
    }

    pub fn fuses(self, called: &'static str) -> Self {
        self.calls(called).with(|it| it.bytes(11, "kLoop"))
    }
}

/// The last computation is the entry, and the last instruction of each is its root. Ids are as current XLA's, with
/// the computation in the upper half. An unknown name becomes a dangling id.
pub fn module(name: &str, computations: &[(&str, Vec<Op>)]) -> Message {
    let called: HashMap<_, _> = computations.iter().map(|(name, _)| *name).zip(1..).collect();
    let mut module = message().bytes(1, name).number(6, computations.len() as i64);
    for ((name, ops), number) in computations.iter().zip(1_i64..) {
        let ids: HashMap<_, _> = ops.iter().map(|op| op.name.as_str()).zip(number << 32..).collect();
        let mut computation = message().bytes(1, name).number(5, number).number(6, ids[&*ops[ops.len() - 1].name]);
        for op in ops {
            let resolve = |names: &str, ids: &HashMap<&str, i64>| -> Vec<i64> {
                names.split_whitespace().map(|name| ids.get(name).copied().unwrap_or(999_999)).collect()
            };
            let body = numbers(op.body.clone().number(35, ids[&*op.name]), 36, &resolve(&op.operands, &ids));
            computation = computation.bytes(2, numbers(body, 38, &resolve(op.called, &called)));
        }
        module = module.bytes(3, computation);
    }
    module
}

/// An `HloProto` without buffers.
pub fn program(name: &str, computations: &[(&str, Vec<Op>)]) -> Message {
    message().bytes(1, module(name, computations))
}

/// The programs get the ids 1, 2 and so on.
pub fn job(programs: &[Message], kernels: impl IntoIterator<Item = Event>) -> Folder {
    let describe = |plane: Plane, (program, id): (&Message, i64)| {
        plane.describe(event(&format!("module({id})"), 0, 0).shared("Hlo Proto", Bytes(program.0.clone())))
    };
    let kernels = [kernel("unrelated", 0, 1)].into_iter().chain(kernels);
    let gpu = plane("/device:GPU:0").line(7, "Stream #7(Compute)", kernels);
    Folder::of(space([programs.iter().zip(1..).fold(plane("/host:metadata"), describe), gpu]))
}

/// A kernel of an instruction.
pub fn ran(name: &'static str, program: i64, start: i64, duration: i64) -> Event {
    kernel(name, start, duration).stat("hlo_op", Text(name)).int("program_id", program)
}
