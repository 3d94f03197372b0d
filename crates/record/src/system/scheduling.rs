//! Where and how promptly the sampling thread runs. None of this needs a privilege.

#![allow(unsafe_code)]

use nix::libc;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// Asks for exact sleeps and short turns. From Linux 6.12 on, a thread with short turns gets a busy core at once, though
/// no more of it.
pub fn wake_promptly() {
    let _ = nix::sys::prctl::set_timerslack(1);
    // `struct sched_attr` in its first version. The fourth word is the length of a turn.
    let mut attributes = [0_u64; 6];
    // SAFETY: both calls touch only the 48 bytes of `attributes`, and the first sets the size that the second reads.
    unsafe {
        if libc::syscall(libc::SYS_sched_getattr, 0, attributes.as_mut_ptr(), size_of_val(&attributes), 0) == 0 {
            attributes[3] = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, attributes.as_ptr(), 0);
        }
    }
}

/// Does `work` on `core`. A thread that was running there stands still meanwhile, with no signal and no debugger.
pub fn on_core<T>(core: usize, work: impl FnOnce() -> Option<T>) -> Option<T> {
    let this_thread = Pid::from_raw(0);
    let (before, mut only) = (sched_getaffinity(this_thread).ok()?, CpuSet::new());
    only.set(core).and_then(|()| sched_setaffinity(this_thread, &only)).ok()?;
    let result = work();
    let _ = sched_setaffinity(this_thread, &before);
    result
}
