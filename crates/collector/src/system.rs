//! The few calls into the C library.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::thread::{Builder, JoinHandle};

/// Nanoseconds since 1970, as CUPTI counts them.
#[inline]
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it fills `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    (time.tv_sec as u64).wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec as u64)
}

/// The kernel's id of the calling thread.
pub fn thread_id() -> u32 {
    // SAFETY: it takes nothing.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Starts a thread that takes none of the program's signals, only those of its own faults.
pub fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
        let thread = Builder::new().name(name.to_owned()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        thread
    }
}

/// Gives `fallback` if `work` panics.
#[inline(always)]
pub fn contained<T>(fallback: T, work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(fallback)
}

/// Keeps this library loaded for good, since others hold pointers to its functions, and gives its path.
pub fn pin_library() -> Option<PathBuf> {
    let mut place = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: the name that `dladdr` gives is null or the loader's, and `RTLD_NOLOAD` runs no code.
    unsafe {
        libc::dladdr(pin_library as *const _, place.as_mut_ptr());
        let name = place.assume_init().dli_fname;
        let path = std::path::absolute(OsStr::from_bytes(text(name)?)).ok();
        libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        path
    }
}

pub fn at_exit(work: extern "C" fn()) {
    // SAFETY: the library stays loaded.
    unsafe { libc::atexit(work) };
}

pub fn in_forked_child(work: unsafe extern "C" fn()) {
    // SAFETY: the library stays loaded.
    unsafe { libc::pthread_atfork(None, None, Some(work)) };
}

pub fn set_variable(name: &str, value: &OsStr) {
    // SAFETY: NVTX can be told of a tool in no other way, so the caller of `init` is asked to call it early.
    unsafe { std::env::set_var(name, value) };
}

/// The address of something that the program or its libraries export.
pub fn symbol(name: &CStr) -> Option<u64> {
    // SAFETY: the name ends with a zero.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as u64).filter(|&address| address != 0)
}

/// # Safety
/// `pointer` is null or a C string, which lasts as long as the result is used.
#[inline]
pub unsafe fn text<'a>(pointer: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes())
}
