//! What only several ranks together can tell: which collectives are the same, how clocks differ, and who is late.

mod clocks;
pub mod issuers;
mod matching;
mod operation;
pub mod path;
pub mod sizes;
pub mod straggler;
mod summary;

pub use self::matching::{Collective, Job, Part};
pub use self::operation::Operation;
pub use self::straggler::{Straggler, straggler};
pub use self::summary::{Member, Summary};
