//! Where the compiler puts a module's values in memory.

use super::NodeId;

/// A module's memory. All positions in it are in range.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// The blocks that the runtime allocates.
    pub allocations: Vec<Allocation>,
    /// The values that are placed in them.
    pub buffers: Vec<Buffer>,
    /// For each block that values take turns in, how they come and go in program order.
    pub heaps: Vec<Vec<HeapEvent>>,
}

/// What a block of memory is for. One that serves several purposes has the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The stack or the registers of a thread.
    ThreadLocal,
    /// An argument of the program.
    Parameter,
    /// A constant in the program.
    Constant,
    /// A result of the program.
    Output,
    /// Values that do not outlive the program.
    Temporary,
}

/// A block of memory.
#[derive(Clone, Debug)]
pub struct Allocation {
    /// In bytes.
    pub size: u64,
    /// Its memory space; 0 is the device's main memory.
    pub space: u64,
    /// What it is for.
    pub purpose: Purpose,
}

/// One value in memory.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// In bytes, with padding.
    pub size: u64,
    /// The instruction that makes it.
    pub node: NodeId,
    /// Which part of that instruction's result it is.
    pub path: Vec<usize>,
    /// The position of its block.
    pub allocation: Option<usize>,
}

/// A step in the life of a heap.
#[derive(Clone, Copy, Debug)]
pub struct HeapEvent {
    /// What happens.
    pub change: HeapChange,
    /// The position of the buffer that it happens to.
    pub buffer: usize,
    /// The instruction at which it happens.
    pub node: NodeId,
}

/// What happens to a buffer in a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapChange {
    /// It gets memory of its own.
    Allocate,
    /// It is no longer needed.
    Free,
    /// It uses the memory of the buffer at this position.
    Share(usize),
}
