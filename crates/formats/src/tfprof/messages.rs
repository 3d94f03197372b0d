//! The messages of a profile context, read in place. Attributes can hold whole tensors, and are passed over unread.

use steplens_model::graph::Usage;

use crate::wire::Value::{Number, Payload};
use crate::wire::{self, Broken, Field, Value};

/// A whole file.
#[derive(Default)]
pub struct Context<'a> {
    /// The entries of the map of nodes, still encoded.
    pub nodes: Vec<&'a [u8]>,
    pub steps: Vec<i64>,
    pub texts: Vec<(i64, &'a [u8])>,
    /// Whether ops ran on a GPU whose kernels were not timed.
    pub lacks_kernels: bool,
    pub is_cut: bool,
}

#[derive(Default)]
pub struct Node<'a> {
    pub id: i64,
    pub name: &'a [u8],
    pub op: &'a [u8],
    pub types: Vec<&'a [u8]>,
    pub device: &'a [u8],
    /// By slot, the id of the node that feeds it.
    pub inputs: Vec<(i64, i64)>,
    /// By the id of such a node, which of its outputs does.
    pub taken_outputs: Vec<(i64, i64)>,
    pub output_shapes: Vec<(i64, Vec<i64>)>,
    pub shape: Vec<i64>,
    pub flops: u64,
    pub data_format: &'a [u8],
    /// Still encoded, since many nodes have the same.
    pub stack: &'a [u8],
    pub steps: Vec<Step<'a>>,
    /// The amounts that were negative, and are taken as 0.
    pub negatives: u64,
}

/// What a node did in one step. Times are microseconds since 1970.
#[derive(Default)]
pub struct Step<'a> {
    pub usage: Usage,
    pub executions: Vec<Execution<'a>>,
    pub readings: Vec<Reading>,
    /// When it took memory on an accelerator, and how much; negative where it gave some back.
    pub allocations: Vec<(i64, i64)>,
}

#[derive(Clone, Copy)]
pub struct Execution<'a> {
    pub device: &'a [u8],
    pub is_kernel: bool,
    pub start: i64,
    pub duration: u64,
}

/// Memory at the end of an execution.
pub struct Reading {
    pub time: i64,
    pub requested: u64,
    /// Of an accelerator's whole allocator; 0 elsewhere.
    pub in_use: u64,
}

/// The file, the function and the text of a frame are each an id, or in early files the text itself.
#[derive(Default)]
pub struct Frame<'a> {
    pub ids: [i64; 3],
    pub inline: [&'a [u8]; 3],
    pub line: u32,
}

fn each<'a>(mut bytes: &'a [u8], mut take: impl FnMut(Field<&'a [u8]>) -> Result<(), Broken>) -> Result<(), Broken> {
    while !bytes.is_empty() {
        take(wire::field(&mut bytes)?)?;
    }
    Ok(())
}

/// An entry of a map. A key or a value that is zero or empty may be left out.
#[derive(Default)]
struct Entry<'a> {
    key: i64,
    text_key: &'a [u8],
    number: i64,
    value: &'a [u8],
}

fn entry(bytes: &[u8]) -> Result<Entry<'_>, Broken> {
    let mut entry = Entry::default();
    each(bytes, |field| {
        match field {
            (1, Number(key)) => entry.key = key as i64,
            (1, Payload(key)) => entry.text_key = key,
            (2, Number(number)) => entry.number = number as i64,
            (2, Payload(value)) => entry.value = value,
            _ => {}
        }
        Ok(())
    })?;
    Ok(entry)
}

/// Adds the integers of a repeated field, packed or not.
fn add_integers(value: Value<&[u8]>, integers: &mut Vec<i64>) -> Result<(), Broken> {
    match value {
        Number(one) => integers.push(one as i64),
        Payload(mut packed) => {
            while !packed.is_empty() {
                integers.push(wire::varint(&mut packed)? as i64);
            }
        }
    }
    Ok(())
}

fn tuple(bytes: &[u8]) -> Result<Vec<i64>, Broken> {
    let mut integers = Vec::new();
    each(bytes, |(number, value)| if number == 1 { add_integers(value, &mut integers) } else { Ok(()) })?;
    Ok(integers)
}

fn amount(bits: u64, negatives: &mut u64) -> u64 {
    *negatives += u64::from((bits as i64) < 0);
    (bits as i64).max(0) as u64
}

/// As much of a file as is whole.
pub fn context(bytes: &[u8]) -> Context<'_> {
    let mut context = Context::default();
    let walked = each(bytes, |field| {
        match field {
            (1, Payload(node)) => context.nodes.push(node),
            (3, steps) => add_integers(steps, &mut context.steps)?,
            (4, Payload(text)) => context.texts.push(entry(text).map(|it| (it.key, it.value))?),
            (5, Number(flag)) => context.lacks_kernels = flag != 0,
            _ => {}
        }
        Ok(())
    });
    Context { is_cut: walked.is_err(), ..context }
}

/// One of [`Context::nodes`].
pub fn node(bytes: &[u8]) -> Result<Node<'_>, Broken> {
    let Entry { key: id, value, .. } = entry(bytes)?;
    let mut node = Node { id, ..Node::default() };
    each(value, |field| {
        match field {
            (1, Payload(name)) => node.name = name,
            (2, Payload(input)) => node.inputs.push(entry(input).map(|it| (it.key, it.number))?),
            (4, sizes) => add_integers(sizes, &mut node.shape)?,
            (5, Payload(tag)) => node.types.push(tag),
            (6, Payload(device)) => node.device = device,
            (8, Number(flops)) => node.flops = amount(flops, &mut node.negatives),
            (9, Payload(op)) => node.op = op,
            (10, Payload(stack)) => node.stack = stack,
            (11, Payload(attribute)) => {
                if let Entry { text_key: b"data_format", value, .. } = entry(attribute)? {
                    // The text of an attribute has the number that the value of an entry has.
                    node.data_format = entry(value)?.value;
                }
            }
            (12, Payload(bytes)) => node.steps.push(step(&entry(bytes)?, &mut node.negatives)?),
            (14, Payload(taken)) => node.taken_outputs.push(entry(taken).map(|it| (it.key, it.number))?),
            (15, Payload(shape)) => {
                node.output_shapes.push(entry(shape).and_then(|it| Ok((it.key, tuple(it.value)?)))?)
            }
            _ => {}
        }
        Ok(())
    })?;
    node.steps.sort_by_key(|step| step.usage.step);
    node.steps.dedup_by_key(|step| step.usage.step);
    node.inputs.sort_unstable();
    node.taken_outputs.sort_unstable();
    Ok(node)
}

fn step<'a>(of_node: &Entry<'a>, negatives: &mut u64) -> Result<Step<'a>, Broken> {
    let mut step = Step { usage: Usage { step: of_node.key, ..Usage::default() }, ..Step::default() };
    each(of_node.value, |field| {
        match field {
            (1, Number(runs)) => step.usage.runs = amount(runs, negatives),
            (number @ (4 | 5), Payload(times)) => step.add_times(&entry(times)?, number == 4, negatives)?,
            (7, Payload(memory)) => step.add_memory(memory, negatives)?,
            (11, Payload(record)) => step.allocations.push(entry(record).map(|it| (it.key, it.number))?),
            _ => {}
        }
        Ok(())
    })?;
    Ok(step)
}

impl<'a> Step<'a> {
    fn add_times(&mut self, of_device: &Entry<'a>, is_kernel: bool, negatives: &mut u64) -> Result<(), Broken> {
        each(of_device.value, |field| {
            let (1, Payload(pair)) = field else { return Ok(()) };
            let [start, duration, ..] = tuple(pair)?[..] else { return Err(Broken) };
            let duration = amount(duration as u64, negatives);
            let sum = if is_kernel { &mut self.usage.accelerator_us } else { &mut self.usage.cpu_us };
            *sum = sum.saturating_add(duration);
            self.executions.push(Execution { device: of_device.text_key, is_kernel, start, duration });
            Ok(())
        })
    }

    fn add_memory(&mut self, bytes: &[u8], negatives: &mut u64) -> Result<(), Broken> {
        let (usage, mut reading) = (&mut self.usage, Reading { time: 0, requested: 0, in_use: 0 });
        each(bytes, |field| {
            let (sum, bits) = match field {
                (1, Number(time)) => {
                    reading.time = time as i64;
                    return Ok(());
                }
                (6, Number(bits)) => (&mut reading.requested, bits),
                (7, Number(bits)) => (&mut usage.peak_bytes, bits),
                (8, Number(bits)) => (&mut usage.residual_bytes, bits),
                (9, Number(bits)) => (&mut usage.output_bytes, bits),
                (10, Number(bits)) => (&mut reading.in_use, bits),
                _ => return Ok(()),
            };
            *sum = sum.saturating_add(amount(bits, negatives));
            Ok(())
        })?;
        usage.requested_bytes = usage.requested_bytes.saturating_add(reading.requested);
        self.readings.push(reading);
        Ok(())
    }
}

/// The frames of [`Node::stack`], each still encoded.
pub fn frames(stack: &[u8]) -> impl Iterator<Item = &[u8]> {
    wire::payloads(stack, 1)
}

pub fn frame(bytes: &[u8]) -> Frame<'_> {
    let mut frame = Frame::default();
    for field in wire::fields(bytes) {
        match field {
            (1, Payload(file)) => frame.inline[0] = file,
            (2, Number(line)) => frame.line = line.try_into().unwrap_or(0),
            (number @ (3 | 4), Payload(text)) => frame.inline[number as usize - 2] = text,
            (number @ 6..=8, Number(id)) => frame.ids[number as usize - 6] = id as i64,
            _ => {}
        }
    }
    frame
}
