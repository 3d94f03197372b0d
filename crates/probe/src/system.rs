//! The few calls into the C library. The probe is built without Cargo, and so without the `libc` crate.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::ptr::{NonNull, null, null_mut};

const EINVAL: c_int = 22;
const SYS_RT_SIGPROCMASK: c_long = if cfg!(target_arch = "x86_64") { 14 } else { 135 };
const SYS_NANOSLEEP: c_long = if cfg!(target_arch = "x86_64") { 35 } else { 101 };

unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
    safe fn getpid() -> c_int;
    fn close(file: c_int) -> c_int;
    fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
    fn mmap(address: *mut c_void, length: usize, access: c_int, flags: c_int, file: c_int, offset: i64) -> *mut c_void;
    fn munmap(address: *mut c_void, length: usize) -> c_int;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn readlink(path: *const c_char, target: *mut c_char, length: usize) -> isize;
    fn syscall(number: c_long, ...) -> c_long;
}

pub fn pid() -> u32 {
    getpid() as u32
}

/// An open file.
pub struct File(c_int);

impl File {
    pub fn open(path: &CStr) -> Option<Self> {
        const READ_WRITE_CLOEXEC: c_int = 0o2_000_002;
        // SAFETY: the path ends with a zero.
        let file = unsafe { open(path.as_ptr(), READ_WRITE_CLOEXEC) };
        (file >= 0).then(|| Self(file))
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { close(self.0) };
    }
}

/// Where a symbolic link leads, as far as that fits into `buffer`.
pub fn link_target<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    // SAFETY: the path ends with a zero, and the length is the buffer's.
    let length = unsafe { readlink(path.as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()) };
    buffer.get(..usize::try_from(length).ok()?)
}

/// Maps a file from an offset, shared, or else private zeros.
pub fn map(length: usize, file: Option<(&File, usize)>) -> Option<NonNull<c_void>> {
    const READ_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    let (flags, file, offset) = file.map_or((PRIVATE_ANONYMOUS, -1, 0), |(file, offset)| (SHARED, file.0, offset));
    // SAFETY: the kernel chooses the place, so nothing is replaced.
    let address = unsafe { mmap(null_mut(), length, READ_WRITE, flags, file, offset as i64) };
    NonNull::new(address).filter(|_| address as isize != -1)
}

/// # Safety
/// The range came from [`map`] and is not used again.
pub unsafe fn unmap(address: NonNull<c_void>, length: usize) {
    // SAFETY: the caller's promise.
    unsafe { munmap(address.as_ptr(), length) };
}

/// Asks that the child of any kind of fork finds zeros here. Old kernels refuse.
///
/// # Safety
/// `value` fills whole pages, and zeros are valid for it.
pub unsafe fn wipe_on_fork<T>(value: &'static T) {
    const MADV_WIPEONFORK: c_int = 18;
    // SAFETY: the caller's promise.
    unsafe { madvise((&raw const *value).cast_mut().cast(), size_of::<T>(), MADV_WIPEONFORK) };
}

/// Whether the word at `address`, which is not null, can be read.
///
/// The kernel copies a signal mask in before it rejects the request, so the error tells. Unlike reading a process's
/// memory, this call is allowed in every sandbox.
pub fn is_readable(address: u64) -> bool {
    // SAFETY: the request is invalid, so nothing changes; `errno` is the thread's own.
    unsafe {
        syscall(SYS_RT_SIGPROCMASK, -1 as c_long, address, null::<c_void>(), 8_usize) == -1
            && *__errno_location() == EINVAL
    }
}

/// Sleeps, without being a point at which the thread can be cancelled.
pub fn sleep(nanoseconds: i64) {
    let time = [0, nanoseconds];
    // SAFETY: `time` is a `timespec`.
    unsafe { syscall(SYS_NANOSLEEP, time.as_ptr(), null::<c_void>()) };
}
