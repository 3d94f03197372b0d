//! Writes profile contexts. Times are microseconds after [`EPOCH`].

use std::collections::BTreeSet;

use crate::support::space::{Message, message};

pub const EPOCH: i64 = 1_700_000_000_000_000;
pub const CPU: &str = "/job:localhost/replica:0/task:0/device:cpu:0";
pub const GPU: &str = "/job:localhost/replica:0/task:0/device:gpu:0";

#[derive(Clone, Default)]
pub struct Node {
    name: String,
    op: String,
    device: &'static str,
    inputs: Vec<i64>,
    line: Option<i64>,
    steps: Vec<(i64, Message)>,
    more: Message,
}

pub fn node(name: &str, op: &str) -> Node {
    Node { name: name.to_owned(), op: op.to_owned(), device: CPU, ..Node::default() }
}

fn entry(key: i64, value: impl AsRef<[u8]>) -> Message {
    message().number(1, key).bytes(2, value)
}

fn times(device: &str, start: i64, duration: i64) -> Message {
    let pair = message().always(1, EPOCH.wrapping_add(start)).always(1, duration);
    message().bytes(1, device).bytes(2, message().bytes(1, pair))
}

impl Node {
    /// The positions of its inputs among the context's nodes.
    pub fn inputs(self, inputs: &[i64]) -> Self {
        Self { inputs: inputs.to_vec(), ..self }
    }

    /// The line of `model.py` that made it.
    pub fn line(self, line: i64) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn number(self, field: u64, value: i64) -> Self {
        Self { more: self.more.clone().number(field, value), ..self }
    }

    pub fn attribute(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let attribute = message().bytes(1, name).bytes(2, message().bytes(2, value));
        self.field(11, attribute)
    }

    pub fn field(self, field: u64, value: Message) -> Self {
        Self { more: self.more.clone().bytes(field, value), ..self }
    }

    pub fn ran(mut self, step: i64, start: i64, duration: i64) -> Self {
        self.steps.push((step, message().number(1, 1).bytes(5, times(self.device, start, duration))));
        self
    }

    /// A launch of 1 µs, and then a kernel.
    pub fn launched(self, step: i64, start: i64, duration: i64) -> Self {
        let kernel = times("/device:gpu:0/stream:all", start + 1, duration);
        Self { device: GPU, ..self }.ran(step, start, 1).in_last_step(4, kernel)
    }

    pub fn read_memory(self, time: i64, requested: i64, in_use: i64) -> Self {
        self.in_last_step(7, message().number(1, EPOCH + time).number(6, requested).number(10, in_use))
    }

    pub fn allocated(self, time: i64, bytes: i64) -> Self {
        self.in_last_step(11, message().number(1, EPOCH + time).number(2, bytes))
    }

    fn in_last_step(mut self, field: u64, value: Message) -> Self {
        let (step, record) = self.steps.pop().unwrap();
        self.steps.push((step, record.bytes(field, value)));
        self
    }

    fn encoded(&self) -> Message {
        let mut node = message().bytes(1, &self.name);
        for (&input, slot) in self.inputs.iter().zip(0..) {
            node = node.bytes(2, message().number(1, slot).number(2, input));
        }
        node = node.bytes(5, &self.op).bytes(6, self.device).bytes(9, &self.op);
        if let Some(line) = self.line {
            let frame = |file, line| message().number(2, line).number(6, file).number(7, 1).number(8, 2);
            node = node.bytes(10, message().bytes(1, frame(0, line)).bytes(1, frame(3, 99)));
        }
        node = self.steps.iter().fold(node, |node, (step, record)| node.bytes(12, entry(*step, record)));
        node.0.extend(&self.more.0);
        node
    }
}

pub fn context(nodes: &[Node]) -> Message {
    let all = nodes.iter().zip(0..).fold(message(), |all, (node, id)| all.bytes(1, entry(id, node.encoded())));
    let steps: BTreeSet<i64> = nodes.iter().flat_map(|node| &node.steps).map(|&(step, _)| step).collect();
    let all = steps.into_iter().fold(all.number(2, 1), |all, step| all.always(3, step));
    let texts = ["model.py", "build", "y = layer(x)", "site-packages/tensorflow/ops.py"];
    texts.iter().zip(0..).fold(all, |all, (text, id)| all.bytes(4, entry(id, text)))
}

/// Steps 10, 20 and so on, a second apart, in which a product of `product` µs is followed by a sum of 1 ms.
pub fn training(start: i64, steps: i64, product: i64) -> Message {
    let starts = (1..=steps).map(|step| (10 * step, start + step * 1_000_000));
    let first = (node("net/dense/MatMul", "MatMul").line(5), node("net/loss/Sum", "Sum").line(8).inputs(&[0]));
    let nodes = starts.fold(first, |(a, b), (step, at)| (a.ran(step, at, product), b.ran(step, at + product, 1000)));
    context(&[nodes.0, nodes.1])
}
