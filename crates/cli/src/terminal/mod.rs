//! Everything that is for a person at a terminal.
//!
//! Styles are always written, and stripped on the way out unless the stream is a terminal and `NO_COLOR` is unset.
//! Text from a trace or a file name passes through [`printable`] first, so it can never be a control sequence.

mod meter;

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use steplens_model::words::printable;
use steplens_output::styled::{LEAST_WIDTH, WARNING};

pub use self::meter::Meter;
pub use steplens_output::styled::{BOLD, DIM, Grid, depth_of, diff, list, report, wrap};

const ERROR: Style = AnsiColor::Red.on_default().bold();

/// `COLUMNS`, else the terminal's width, else one that suits a log.
pub fn width() -> usize {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&columns| columns > 0);
    let actual = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    asked.or_else(actual).unwrap_or(120).clamp(LEAST_WIDTH, 10_000)
}

pub fn print(styled: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(styled.as_bytes())?;
    out.flush()
}

pub fn error(message: &str) {
    tell(ERROR, "error", message);
}

pub fn warning(message: &str) {
    tell(WARNING, "warning", message);
}

pub fn note(message: &str) {
    tell(BOLD, "note", message);
}

pub fn warnings(messages: &[String]) {
    messages.iter().for_each(|message| warning(message));
}

pub fn notes(messages: &[String]) {
    messages.iter().for_each(|message| note(message));
}

fn tell(style: Style, level: &str, message: &str) {
    // If standard error is closed, there is nobody left to tell.
    let _ = anstream::stderr().write_all(format!("{style}{level}:{style:#} {}\n", printable(message)).as_bytes());
}
