//! A running `neuron-monitor`, which cannot outlive the recorder.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::unistd::{Pid, getpid, getppid};
use steplens_neuron::monitor::{CONFIG, Report};
use tempfile::NamedTempFile;

use super::{LONGEST_REPORT, POLL_BYTES, read_available};

/// How long it may take to end when it is asked to.
const GRACE: Duration = Duration::from_millis(200);

pub struct Program {
    child: Child,
    output: ChildStdout,
    /// Kept only until it has been read, so that a killed recorder leaves no file.
    config: Option<NamedTempFile>,
    unread: Vec<u8>,
}

impl Program {
    /// Must be called on the main thread, since the kernel kills the monitor when the calling thread ends.
    pub fn start(path: &Path) -> io::Result<Self> {
        let mut config = tempfile::Builder::new().prefix("steplens-neuron-").suffix(".json").tempfile()?;
        config.write_all(CONFIG.as_bytes())?;
        let mut command = Command::new(path);
        // In a group of its own, it gets no signal that is meant for the job.
        command.arg("-c").arg(config.path()).process_group(0);
        die_with_us(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()));
        let mut child = command.spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let this = Self { child, output, config: Some(config), unread: Vec::new() };
        fcntl(&this.output, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let _ = fcntl(&this.output, FcntlArg::F_SETPIPE_SZ(POLL_BYTES as i32));
        Ok(this)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Adds the reports that have come, and tells whether more may.
    pub fn read(&mut self, reports: &mut Vec<Report>) -> bool {
        let is_open = read_available(&mut self.output, &mut self.unread);
        if let Some(last) = self.unread.iter().rposition(|&byte| byte == b'\n') {
            reports.extend(self.unread[..last].split(|&byte| byte == b'\n').filter_map(Report::parse));
            self.unread.drain(..=last);
            self.config.take_if(|_| !reports.is_empty());
        }
        is_open && self.unread.len() <= LONGEST_REPORT
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // This thread reaps all children, so the pid is still the monitor's for as long as it can be waited for.
        let (group, deadline) = (Pid::from_raw(self.pid() as i32), Instant::now() + GRACE);
        let mut is_running = || matches!(self.child.try_wait(), Ok(None));
        if is_running() {
            let _ = killpg(group, Signal::SIGTERM);
        }
        while is_running() && Instant::now() < deadline + GRACE {
            if Instant::now() >= deadline {
                let _ = killpg(group, Signal::SIGKILL);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

#[allow(unsafe_code)]
fn die_with_us(command: &mut Command) {
    let recorder = getpid();
    let prepare = move || {
        set_pdeathsig(Signal::SIGKILL)?;
        SigSet::empty().thread_set_mask()?;
        if getppid() == recorder { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    // SAFETY: `prepare` makes three calls that are safe between fork and exec, and does not allocate.
    unsafe { command.pre_exec(prepare) };
}
