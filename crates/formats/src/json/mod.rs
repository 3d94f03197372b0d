//! A JSON scanner for traces: it builds no tree, stops cleanly at the end of a partial buffer, and can repair
//! what hand-written serializers get wrong.

mod classify;
mod cursor;
mod head;
mod index;
mod number;
mod repair;
mod token;
mod tree;

pub use cursor::{Cursor, Scan, Stop, Within};
pub use head::leading_members;
pub use index::ByteIndex;
pub use repair::{Repair, Repairs};
pub use token::{Form, Token};
pub use tree::{exact_integer, integer, parse_tree};
