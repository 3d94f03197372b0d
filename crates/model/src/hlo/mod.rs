//! A whole XLA module: its computations, their instructions, and the memory assigned to them.

mod buffers;
mod module;
mod node;
mod shape;
mod stacks;

pub use buffers::{Allocation, Assignment, Buffer, HeapChange, HeapEvent, Purpose};
pub use module::{Computation, ComputationId, Module, NodeId};
pub use node::{Accuracy, Convolution, Detail, Dot, Node, WindowAxis, is_elementwise};
pub use shape::{Array, Element, Shape, write_list};
pub use stacks::{Frame, StackEntry, Stacks};
