//! Input and surroundings at their worst. Each gives a result or a refusal by name, within a cap on memory and time.

mod cycles;
mod files;
mod limits;
mod protobuf;
mod saving;
mod times;

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Folder, Outcome, outcome, pick};

const CONVERSIONS: [&str; 5] = ["parquet", "chrome", "perfetto", "nvtxt", "pprof"];

/// The binary with 2 GB and two minutes of CPU. `before` is for the shell, and ends in the words that start a program.
fn capped_after(before: &str, folder: &Folder, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"ulimit -d 2000000 && ulimit -t 120 && {before} timeout 900 "$0" {line}"#)]);
    command.arg(env!("CARGO_BIN_EXE_steplens")).current_dir(folder.path("")).stdin(Stdio::null());
    command.env("RAYON_NUM_THREADS", "2").env_remove("STEPLENS_RULES");
    command
}

fn capped(folder: &Folder, line: &str) -> Outcome {
    outcome(&mut capped_after("exec", folder, line))
}

#[track_caller]
fn answer(folder: &Folder, line: &str) -> Value {
    let outcome = capped(folder, &format!("{line} --format json"));
    assert_eq!(outcome.status, 0, "{line}: {}", outcome.stderr);
    serde_json::from_str(&outcome.stdout).unwrap()
}

/// Some columns of a table of the file `trace`.
#[track_caller]
fn show(folder: &Folder, table: &str, columns: &str) -> Value {
    pick(&answer(folder, &format!("show {table} trace")), columns)
}

/// Puts the file `trace` through the report, a comparison, all tables and each conversion. Tells whether it opens.
#[track_caller]
fn survives(folder: &Folder) -> bool {
    let conversions = CONVERSIONS.map(|form| format!("convert trace --to {form} -o .{form}"));
    for line in ["report trace", "diff trace trace"].into_iter().chain(conversions.iter().map(String::as_str)) {
        let Outcome { status, stderr, .. } = capped(folder, line);
        let is_refused = status == 1 && stderr.contains("trace");
        if is_refused && line.starts_with("report") {
            return false;
        }
        let lacks_data =
            (status == 2 && stderr.contains("no work to compare")) || (is_refused && line.contains("pprof"));
        assert!(status == 0 || lacks_data, "{line}: exit {status}: {stderr}");
    }
    true
}
