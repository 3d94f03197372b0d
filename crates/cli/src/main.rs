//! The `steplens` binary: flags and presentation, nothing else.

mod args;
mod commands;
mod failure;
mod output;
mod session;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Arguments, Command};

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Report(arguments) => commands::report(&arguments),
        Command::Show(arguments) => commands::show(&arguments),
        Command::Tables(arguments) => commands::tables(&arguments),
        Command::Completions { shell } => commands::completions(shell),
    };
    outcome.map_or_else(failure::Failure::announce, |()| ExitCode::SUCCESS)
}
