//! Runs the command so that it behaves as if the shell had run it.
//!
//! It shares our process group and our standard streams. A signal for the group, such as Ctrl-C, reaches it by itself;
//! one that was sent to us alone is passed on.

mod disposition;
mod witness;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, dup2_stdin, dup2_stdout, getpgid, getpgrp};

use self::witness::Witness;

/// Those that people and schedulers send to a job, and that would end the recorder.
const PASSED_ON: [Signal; 8] = {
    use Signal::*;
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU]
};

/// Turns our signals into input. It must be made before any thread, since threads inherit what is blocked.
#[derive(Debug)]
pub struct Signals {
    input: SignalFd,
    blocked_before: SigSet,
}

impl Signals {
    pub fn block() -> nix::Result<Self> {
        let read: SigSet = PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect();
        // With SIGXFSZ blocked, a limit on the size of files is an error like a full disk.
        let blocked_before = (read | Signal::SIGXFSZ).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let input = SignalFd::with_flags(&read, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
        Ok(Self { input, blocked_before })
    }

    /// A signal that has come, and whether a process sent it rather than the terminal.
    pub fn take(&self) -> Option<(Signal, bool)> {
        let info = self.input.read_signal().ok()??;
        Some((Signal::try_from(info.ssi_signo as i32).ok()?, info.ssi_code <= 0))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.input.as_fd()
    }
}

/// The running command.
#[derive(Debug)]
pub struct Job {
    pid: Pid,
    witness: Witness,
    /// How it ended, once it has.
    pub status: Option<ExitStatus>,
}

impl Job {
    pub fn start(command: &mut Command, signals: &Signals) -> io::Result<Self> {
        // Orphans stay our descendants, and so can still be found, and read where Yama allows only that.
        let _ = nix::sys::prctl::set_child_subreaper(true);
        disposition::restore_in_child(command, signals.blocked_before);
        let witness = Witness::start();
        let pid = Pid::from_raw(command.spawn()?.id() as i32);
        // Whoever is at the other end of a pipe should see it close when the job closes it.
        if let Ok(nothing) = File::options().read(true).write(true).open("/dev/null") {
            let _ = (dup2_stdin(&nothing), dup2_stdout(&nothing));
        }
        Ok(Self { pid, witness, status: None })
    }

    pub fn pid(&self) -> u32 {
        self.pid.as_raw() as u32
    }

    /// A child of ours that is no part of the job.
    pub fn bystander(&self) -> Option<u32> {
        self.witness.pid()
    }

    pub fn handle(&mut self, signal: Signal, is_from_process: bool) {
        if signal == Signal::SIGCHLD {
            while let Some((pid, status)) = disposition::reap() {
                self.witness.forget(pid);
                self.status = self.status.or((pid == self.pid()).then_some(status));
            }
            return;
        }
        let is_from_keys = !is_from_process && matches!(signal, Signal::SIGINT | Signal::SIGQUIT);
        let was_for_group = self.witness.has_seen(signal) || is_from_keys;
        let has_got_it = was_for_group && getpgid(Some(self.pid)) == Ok(getpgrp());
        if !has_got_it && self.status.is_none() {
            let _ = kill(self.pid, signal);
        }
    }
}

/// Gives the exit code of a command that ended with `status`. If a signal killed it, the same kills this process, since
/// shells tell the two apart: only after the latter does Ctrl-C stop a loop.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // The core that matters is the job's.
        let _ = (setrlimit(Resource::RLIMIT_CORE, 0, 0), nix::sys::prctl::set_dumpable(false));
        disposition::die_of(signal);
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
