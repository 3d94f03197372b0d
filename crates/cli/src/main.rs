//! The `steplens` binary: flags and presentation, nothing else.

#[cfg(target_os = "linux")]
mod allocator;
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
    let command = Arguments::parse_from(args::command_line()).command;
    // A trace whose arguments may be asked for keeps its file open, and a job can have more ranks than the usual limit.
    // A job that we start must inherit the limit as it was.
    if !matches!(command, Command::Record(_)) {
        let _ = rlimit::increase_nofile_limit(u64::MAX);
    }
    let outcome = match command {
        Command::Record(arguments) => return commands::record(arguments),
        Command::Pause(arguments) => commands::set_paused(&arguments, true),
        Command::Resume(arguments) => commands::set_paused(&arguments, false),
        Command::Capture(arguments) => commands::capture(&arguments),
        Command::CheckWorkers { folder } => commands::check_workers(&folder),
        Command::Report(arguments) => commands::report(&arguments),
        Command::Diff(arguments) => commands::diff(&arguments),
        Command::View(arguments) => commands::view(&arguments),
        Command::Convert(arguments) => commands::convert(&arguments),
        Command::Show(arguments) => commands::show(&arguments),
        Command::Tables(arguments) => commands::tables(&arguments),
        Command::Upload(arguments) => commands::upload(&arguments),
        Command::Completions { shell } => commands::completions(shell),
    };
    outcome.map_or_else(failure::Failure::announce, |()| ExitCode::SUCCESS)
}
