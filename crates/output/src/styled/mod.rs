//! Reports and rows as text for a person, fitted to a width of at least [`LEAST_WIDTH`].
//!
//! Styles are always written, as ANSI sequences, for the caller to keep, strip or translate. Text from a trace or a file
//! name is made printable first, so it can never be such a sequence.

mod diff;
mod grid;
mod lines;
mod neuron;
mod parts;
mod profile;
mod report;
mod series;
mod text;

use anstyle::{AnsiColor, Style};

pub use self::diff::diff;
pub use self::grid::{Grid, depth_of, list};
pub use self::report::report;
pub use self::text::wrap;

/// The fewest columns that anything is laid out in.
pub const LEAST_WIDTH: usize = 30;

/// For titles.
pub const BOLD: Style = Style::new().bold();
/// For what is of less interest.
pub const DIM: Style = Style::new().dimmed();
/// For damage.
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
