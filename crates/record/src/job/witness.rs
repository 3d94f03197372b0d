//! Tells a signal for the whole process group from one for the recorder alone.
//!
//! The kernel does not say which it was, and a job that got a second SIGINT would be interrupted while it cleans up. So
//! an idle `cat` sits in the group with our signals blocked: whatever the group is sent stays pending there.

use std::process::{ChildStdin, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::system::procfs;

/// A scheduler that signals each process of a job in turn has reached the witness by then.
const GRACE: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Witness {
    /// It ends when its input closes, even if we are killed.
    process: Option<(u32, Option<ChildStdin>)>,
    /// What earlier witnesses saw and we have not yet been told of, one bit for each signal.
    unclaimed: u64,
}

impl Witness {
    pub fn start() -> Self {
        let cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Self { process: cat.ok().map(|cat| (cat.id(), cat.stdin)), unclaimed: 0 }
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(|(pid, _)| *pid)
    }

    /// Takes note that a child has ended, since its pid may now be given to another.
    pub fn forget(&mut self, pid: u32) {
        self.process.take_if(|(own, _)| *own == pid);
    }

    /// Whether the group was sent `signal`. Without a witness, that is never known.
    pub fn has_seen(&mut self, signal: Signal) -> bool {
        std::thread::sleep(GRACE);
        let pending = self.pid().and_then(procfs::pending_signals).unwrap_or(0);
        if pending != 0 {
            // A pending signal cannot be cleared from outside.
            *self = Self { unclaimed: self.unclaimed | pending, ..Self::start() };
        }
        let bit = 1 << (signal as u32 - 1);
        let has_seen = self.unclaimed & bit != 0;
        self.unclaimed &= !bit;
        has_seen
    }
}
