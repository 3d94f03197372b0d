//! The commands: each opens a run, asks the analyses, and picks a presentation.

mod capture;
mod completions;
mod convert;
mod diff;
#[cfg_attr(not(target_os = "linux"), path = "no_record.rs")]
mod record;
mod report;
mod show;
mod tables;
mod upload;
mod view;

pub use self::capture::{capture, check_workers};
pub use self::completions::completions;
pub use self::convert::convert;
pub use self::diff::diff;
pub use self::record::{record, set_paused};
pub use self::report::report;
pub use self::show::show;
pub use self::tables::tables;
pub use self::upload::upload;
pub use self::view::view;
