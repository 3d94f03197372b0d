//! Reads the memory of a process while it runs.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, IoSliceMut};
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use steplens_cpython::Memory;

use super::procfs;

#[derive(Debug)]
pub enum Remote {
    Direct(Pid),
    /// Slower, but sandboxes that forbid the system call often allow the file.
    File(File),
}

impl Remote {
    /// Tries it out on `address`.
    pub fn open(pid: u32, address: u64) -> io::Result<Self> {
        let direct = Pid::from_raw(pid as i32);
        match read_directly(direct, address, &mut [0]) {
            Err(Errno::EPERM | Errno::ENOSYS | Errno::EACCES) => File::open(format!("/proc/{pid}/mem")).map(Self::File),
            result => Ok(result.map(|_| Self::Direct(direct))?),
        }
    }
}

fn read_directly(pid: Pid, address: u64, into: &mut [u8]) -> nix::Result<usize> {
    let from = [RemoteIoVec { base: address as usize, len: into.len() }];
    process_vm_readv(pid, &mut [IoSliceMut::new(into)], &from)
}

impl Memory for Remote {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        match self {
            Self::Direct(pid) => (read_directly(*pid, address, into) == Ok(into.len())).then_some(()),
            Self::File(file) => file.read_exact_at(into, address).ok(),
        }
    }
}

/// What to change when the kernel does not let us read `pid`.
pub fn explain_denial(pid: u32, is_descendant: bool) -> String {
    let remedy = match procfs::kernel_setting("yama/ptrace_scope") {
        Some(3) => "kernel.yama.ptrace_scope is 3, which forbids that until a reboot with a lower value",
        Some(2) => "run steplens with sudo, or run `sudo sysctl kernel.yama.ptrace_scope=1`",
        Some(1) if !is_descendant => {
            "start the job with `steplens record --`, run steplens with sudo, or run \
             `sudo sysctl kernel.yama.ptrace_scope=0`"
        }
        _ => "run steplens as the job's user or with sudo; in a container, add `--cap-add SYS_PTRACE`",
    };
    format!("the kernel does not let steplens read process {pid}: {remedy}")
}

const PAGE: usize = 4096;

/// Reads whole pages and keeps the last two. Frames lie next to each other, so most of a stack takes one system call.
pub struct Paged<'a> {
    remote: &'a Remote,
    pages: RefCell<[(Option<u64>, [u8; PAGE]); 2]>,
}

impl<'a> Paged<'a> {
    pub fn new(remote: &'a Remote) -> Self {
        Self { remote, pages: RefCell::new([(None, [0; PAGE]); 2]) }
    }
}

impl Memory for Paged<'_> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let (number, start) = (address / PAGE as u64, address as usize % PAGE);
        if start + into.len() > PAGE {
            return self.remote.read(address, into);
        }
        let (kept, bytes) = &mut self.pages.borrow_mut()[number as usize % 2];
        if kept.take() != Some(number) {
            self.remote.read(number * PAGE as u64, bytes)?;
        }
        *kept = Some(number);
        into.copy_from_slice(&bytes[start..start + into.len()]);
        Some(())
    }
}
