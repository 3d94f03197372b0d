//! `steplens completions`: prints a script for a shell.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Arguments;
use crate::failure::Failure;

pub fn completions(shell: Shell) -> Result<(), Failure> {
    // The generator panics if it cannot write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "steplens", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
