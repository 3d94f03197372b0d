//! A file that is shared with the job, with a lane for each of its processes.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering;

use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, FcntlArg, SealFlag, fallocate, fcntl};
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use steplens_probe::wire::{Content, DIRECTORY_BYTES, Directory, MOST_LANES};

/// A file in memory, with no name in any folder: it leaves nothing behind, and takes no room from `/dev/shm`.
pub struct Shared<T> {
    file: File,
    pub directory: Mapped<Directory>,
    content: PhantomData<T>,
}

impl<T: Content> Shared<T> {
    pub fn new() -> io::Result<Self> {
        // Growing a file beyond this raises a signal.
        let (largest, _) = getrlimit(Resource::RLIMIT_FSIZE)?;
        let lanes = (largest.saturating_sub(DIRECTORY_BYTES as u64) / T::BYTES as u64).min(MOST_LANES as u64);
        if lanes == 0 {
            return Err(io::Error::other("`ulimit -f` is too low"));
        }
        let file = File::from(memfd_create(T::FILE_NAME, MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING)?);
        file.set_len(T::offset(lanes as usize) as u64)?;
        // A file that cannot shrink cannot raise SIGBUS in those who map it.
        fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK))?;
        let directory = Mapped::<Directory>::new(&file, 0, libc::PROT_READ | libc::PROT_WRITE)?;
        directory.lanes.store(lanes as u32, Ordering::Relaxed);
        Ok(Self { file, directory, content: PhantomData })
    }

    /// How processes of the same user open it.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    pub fn lane(&self, lane: usize) -> io::Result<Mapped<T>> {
        if T::offset(lane + 1) as u64 > self.file.metadata()?.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Mapped::new(&self.file, T::offset(lane), libc::PROT_READ | libc::PROT_WRITE)
    }

    /// Gives a lane's memory back, and offers it to the next process.
    pub fn release(&self, lane: usize) -> io::Result<()> {
        let mode = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        fallocate(&self.file, mode, T::offset(lane) as _, T::BYTES as _)?;
        self.directory.release(lane);
        Ok(())
    }
}

/// Whether the owner of a lane can write to it no more.
pub fn is_gone(pid: u32) -> bool {
    kill(Pid::from_raw(pid as i32), None) == Err(Errno::ESRCH)
}

/// A part of a file. Only made for types of atomic integers, which others may change to anything.
pub struct Mapped<T>(NonNull<T>);

// SAFETY: it gives out only shared references, and any thread may unmap it.
unsafe impl<T: Sync> Send for Mapped<T> {}
// SAFETY: likewise.
unsafe impl<T: Sync> Sync for Mapped<T> {}

impl<T> Mapped<T> {
    fn new(file: &File, offset: usize, access: i32) -> io::Result<Self> {
        // SAFETY: the kernel chooses the place, so nothing is replaced.
        let start =
            unsafe { libc::mmap(null_mut(), size_of::<T>(), access, libc::MAP_SHARED, file.as_raw_fd(), offset as _) };
        NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).map(Self).ok_or_else(io::Error::last_os_error)
    }
}

impl<T> Deref for Mapped<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: it lies within the file and begins on a page, and any bytes are valid.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for Mapped<T> {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it any more.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of::<T>()) };
    }
}

/// Fails where the loader would, as on a file system that is mounted `noexec`.
pub fn check_loadable(library: &File) -> io::Result<()> {
    Mapped::<u8>::new(library, 0, libc::PROT_READ | libc::PROT_EXEC).map(drop)
}
