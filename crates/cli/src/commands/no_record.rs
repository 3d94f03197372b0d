//! `steplens record`, `pause` and `resume` on a system that the recorder does not know.

use std::process::ExitCode;

use crate::args::{RecordArguments, RecordingArguments};
use crate::failure::Failure;

fn failure() -> Failure {
    Failure::input("recording works only on Linux; recordings made there open here")
}

pub fn record(_: RecordArguments) -> ExitCode {
    failure().announce()
}

pub fn set_paused(_: &RecordingArguments, _: bool) -> Result<(), Failure> {
    Err(failure())
}
