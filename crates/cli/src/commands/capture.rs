//! `steplens capture`: traces running jobs.

use std::io;
use std::path::Path;

use steplens_capture::{Event, Mode, Outcome, Plan, Switch};
use steplens_model::words::{counted, printable};
use tokio::signal::unix::{SignalKind, signal};

use crate::args::CaptureArguments;
use crate::failure::Failure;
use crate::terminal;

pub fn capture(arguments: &CaptureArguments) -> Result<(), Failure> {
    let plan = arguments.plan();
    plan.check().map_err(Failure::Usage)?;
    let Outcome { folders, failed } = run(&plan).map_err(Failure::input)?;
    let is_started = plan.mode == Mode::Start && failed.len() < plan.addresses.len();
    if let Some(folder) = folders.last() {
        terminal::note(&format!("next: steplens report {}", folder.display()));
    } else if is_started {
        terminal::note("next: steplens capture HOST:PORT... --snapshot, and in the end --stop");
    }
    let hosts = counted(plan.addresses.len() as u64, "host");
    match (failed.len(), is_started || !folders.is_empty()) {
        (0, true) => Ok(()),
        (failed, true) => Err(Failure::input(format!("{failed} of {hosts} failed; all other data is kept"))),
        (_, false) => Err(Failure::input("nothing was captured")),
    }
}

pub fn check_workers(folder: &Path) -> Result<(), Failure> {
    steplens_capture::missing_workers(folder).map_or(Ok(()), |warning| Err(Failure::input(warning)))
}

fn run(plan: &Plan) -> Result<Outcome, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|it| it.to_string())?;
    let switch = Switch::default();
    let outcome = runtime.block_on(async {
        press_on_signals(&switch).map_err(|error| format!("cannot wait for Ctrl-C: {error}"))?;
        steplens_capture::capture(plan, &switch, &tell).await
    });
    // Every file has been waited for, but the look-up of a host's name may hang on.
    runtime.shutdown_background();
    outcome
}

/// A terminal that closes must not leave a job recording, any more than Ctrl-C.
fn press_on_signals(switch: &Switch) -> io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, switch) = (signal(kind)?, switch.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                // A closing terminal and its shell each send one, and that is no impatience.
                if !switch.is_ended() {
                    terminal::note("fetching what was recorded; another Ctrl-C stops waiting for it");
                } else if kind == SignalKind::hangup() {
                    continue;
                }
                switch.press();
            }
        });
    }
    Ok(())
}

fn tell(event: Event) {
    match event {
        Event::Note(text) => terminal::note(&text),
        Event::Warning(text) => terminal::warning(&text),
        Event::Failure(address, reason) => terminal::error(&format!("{address} {reason}")),
        // A closed pipe is no reason to leave a job recording.
        Event::Saved(folder) => drop(terminal::print(&format!("{}\n", printable(&folder.to_string_lossy())))),
    }
}
