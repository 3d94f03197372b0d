//! The few calls about signals and children that have no safe form.

#![allow(unsafe_code)]

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use nix::libc;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};

/// Gives back what was done about `which` before.
fn set_default(which: Signal) -> Option<SigHandler> {
    // SAFETY: the default action runs none of our code, and the old handler is only compared, never called.
    unsafe { signal(which, SigHandler::SigDfl) }.ok()
}

/// Lets `command` start with the signals blocked and ignored that we started with.
pub fn restore_in_child(command: &mut Command, blocked: SigSet) {
    // While SIGCHLD is ignored, the kernel throws our children's exit statuses away.
    let ignored_children = matches!(set_default(Signal::SIGCHLD), Some(SigHandler::SigIgn));
    let restore = move || {
        if ignored_children {
            // SAFETY: ignoring a signal runs none of our code.
            unsafe { signal(Signal::SIGCHLD, SigHandler::SigIgn) }?;
        }
        Ok(blocked.thread_set_mask()?)
    };
    // SAFETY: `restore` makes two calls that are safe between fork and exec, and does not allocate.
    unsafe { command.pre_exec(restore) };
}

/// A child that has ended. Unlike nix's `waitpid`, this keeps the status of one that a real-time signal killed.
pub fn reap() -> Option<(u32, ExitStatus)> {
    let mut status = 0;
    // SAFETY: `status` is valid for the one `int` that is written.
    let pid = unsafe { libc::waitpid(-1, &raw mut status, libc::WNOHANG) };
    (pid > 0).then(|| (pid as u32, ExitStatus::from_raw(status)))
}

/// Returns only if `which` does not end a process. It is a number, since nix has no name for a real-time signal.
pub fn die_of(which: i32) {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(which, libc::SIG_DFL) };
    let mut only = *SigSet::empty().as_ref();
    // SAFETY: `only` is an initialised set, and the old mask is not asked for.
    unsafe {
        libc::sigaddset(&raw mut only, which);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const only, std::ptr::null_mut());
        libc::raise(which);
    }
}
