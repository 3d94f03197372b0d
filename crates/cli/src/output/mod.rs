//! Where output goes, and the one table format that is for people.

mod destination;
mod folder;
mod lines;
mod text;

use std::io::{self, Write};

pub use self::destination::Destination;
pub use self::folder::Folder;
pub use self::text::TextWriter;

pub fn print_json(document: &serde_json::Value) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", steplens_output::inert(&format!("{document:#}")))
}
