//! The probe's state in one process, and the lock around it.
//!
//! The child of a fork starts afresh with a lane of its own: it may have inherited the state in mid-change, and its
//! parent's blocks are not its to free.

#![allow(unsafe_code)]

use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};

use crate::filter::Filter;
use crate::lane::Lane;
use crate::ledger::{Ledger, Share};
use crate::python::Python;
use crate::sampler::mix;
use crate::stacks::Stacks;
use crate::system;

/// A thread gives up its sample after about a second, in case the one with the lock is stopped for good.
const MOST_NAPS: u32 = 10_000;
const NAP_NS: i64 = 50_000;
const SPINS: u32 = 200;

const NEW: u8 = 0;
const WATCHING: u8 = 1;
const OVER: u8 = 2;

/// What is all zeros again after a fork. The wrappers read the filter, which comes first.
#[repr(C, align(4096))]
#[cfg_attr(target_arch = "aarch64", repr(align(65536)))]
struct Wiped {
    filter: Filter,
    is_locked: AtomicBool,
    phase: AtomicU8,
    /// Calls that did not get the lock.
    missed: AtomicU64,
}

#[unsafe(export_name = "steplens_filter")]
static WIPED: Wiped = Wiped {
    filter: Filter::new(),
    is_locked: AtomicBool::new(false),
    phase: AtomicU8::new(NEW),
    missed: AtomicU64::new(0),
};

/// Touched only under the lock.
struct Locked<T>(UnsafeCell<T>);

// SAFETY: one thread at a time has the lock, and nothing inside belongs to a thread.
unsafe impl<T> Sync for Locked<T> {}

static SETTINGS: Locked<Option<(Python, &CStr)>> = Locked(UnsafeCell::new(None));
/// Written when the phase turns to `WATCHING`.
static WATCH: Locked<MaybeUninit<Watch>> = Locked(UnsafeCell::new(MaybeUninit::uninit()));

pub struct Watch {
    pub ledger: Ledger<'static>,
    pub stacks: Stacks,
    lane: Lane<crate::Ring>,
}

impl Watch {
    #[cold]
    fn new((python, path): (Python, &CStr)) -> Option<Self> {
        let lane = Lane::claim(path)?;
        let stacks = Stacks::new(python, lane.content, &WIPED.filter)?;
        Some(Self { ledger: Ledger::new(lane.content, &WIPED.filter, seed()), stacks, lane })
    }

    /// The stack and the bytes to book for a sample on this thread, if any.
    pub fn sample(&mut self, weight: u64) -> Option<Share> {
        (weight != 0 && self.lane.directory.paused.load(Ordering::Relaxed) == 0).then_some(())?;
        let weight = self.ledger.admit(weight)?;
        Some((self.stacks.current().unwrap_or(0), weight))
    }
}

/// Differs from call to call and from process to process.
pub fn seed() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    mix(mix(&raw const CALLS as u64 ^ u64::from(system::pid())) ^ CALLS.fetch_add(1, Ordering::Relaxed))
}

/// Gives whether there is a recorder to talk to.
pub fn start(python: Python, path: &'static CStr) -> bool {
    // SAFETY: `Wiped` is aligned to pages, and made of atomic integers.
    unsafe { system::wipe_on_fork(&WIPED) };
    // SAFETY: the lock is held.
    locked(|| unsafe { *SETTINGS.0.get() = Some((python, path)) });
    with(|_| ()).is_some()
}

/// In the child of a fork, which has one thread. Where the kernel wipes nothing, a stale filter costs only time.
pub fn restart() {
    WIPED.is_locked.store(false, Ordering::Relaxed);
    WIPED.phase.store(NEW, Ordering::Relaxed);
    with(|_| ());
}

/// Runs `work` unless there is no recorder, or the interpreter has begun to shut down: what is live then stays so.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut Watch) -> T) -> Option<T> {
    (WIPED.phase.load(Ordering::Relaxed) != OVER).then_some(())?;
    // SAFETY: the lock is held.
    locked(|| unsafe { watch() }.map(work))?
}

/// # Safety
/// The lock is held for as long as the result is used.
unsafe fn watch<'a>() -> Option<&'a mut Watch> {
    // SAFETY: the caller's promise.
    let (slot, settings) = unsafe { (&mut *WATCH.0.get(), &*SETTINGS.0.get()) };
    if WIPED.phase.load(Ordering::Relaxed) == NEW {
        let watch = Watch::new((*settings)?).map(|watch| slot.write(watch));
        WIPED.phase.store(if watch.is_some() { WATCHING } else { OVER }, Ordering::Relaxed);
    }
    (WIPED.phase.load(Ordering::Relaxed) == WATCHING).then_some(())?;
    // SAFETY: it was written when the phase turned.
    let watch = unsafe { slot.assume_init_mut() };
    if WIPED.missed.load(Ordering::Relaxed) != 0 {
        watch.lane.content.lost.fetch_add(WIPED.missed.swap(0, Ordering::Relaxed), Ordering::Relaxed);
    }
    if watch.stacks.is_finalizing() {
        watch.ledger.pay();
        WIPED.phase.store(OVER, Ordering::Relaxed);
        return None;
    }
    Some(watch)
}

#[inline]
fn locked<T>(work: impl FnOnce() -> T) -> Option<T> {
    if WIPED.is_locked.swap(true, Ordering::Acquire) {
        wait_for_lock()?;
    }
    let result = work();
    WIPED.is_locked.store(false, Ordering::Release);
    Some(result)
}

#[cold]
fn wait_for_lock() -> Option<()> {
    for attempt in 0..SPINS + MOST_NAPS {
        if !WIPED.is_locked.load(Ordering::Relaxed) && !WIPED.is_locked.swap(true, Ordering::Acquire) {
            return Some(());
        }
        match attempt {
            ..SPINS => core::hint::spin_loop(),
            // Another thread has already waited in vain.
            _ if WIPED.missed.load(Ordering::Relaxed) != 0 => break,
            _ => system::sleep(NAP_NS),
        }
    }
    WIPED.missed.fetch_add(1, Ordering::Relaxed);
    None
}
