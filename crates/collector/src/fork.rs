//! A forked child has its parent's memory, but only one of its threads, and cannot use CUDA. So it abandons our state
//! without flushing or freeing any of it.

#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use crate::{cupti, nvtx, python, session, system, target};

/// To be called before any state is made.
pub fn prepare() {
    static IS_PREPARED: AtomicBool = AtomicBool::new(false);
    if !IS_PREPARED.swap(true, Ordering::AcqRel) {
        system::pin_library();
        system::in_forked_child(forked);
    }
}

extern "C" fn forked() {
    target::forked();
    session::forked();
    cupti::forked();
    nvtx::forked();
    python::forked();
}

/// A static's value behind a lock, which a child can leave behind although a lost thread holds it.
pub struct Abandonable<T: 'static>(AtomicPtr<Mutex<T>>);

impl<T: Default + Send> Abandonable<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    fn mutex(&self) -> Option<&'static Mutex<T>> {
        // SAFETY: it is null or was leaked by `lock`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    pub fn lock(&self) -> MutexGuard<'static, T> {
        loop {
            if let Some(mutex) = self.mutex() {
                return mutex.lock().unwrap_or_else(PoisonError::into_inner);
            }
            let fresh = Box::into_raw(Box::default());
            let _ = self.0.compare_exchange(null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire);
        }
    }

    /// The next to lock it finds the default.
    pub fn abandon(&self) {
        self.0.store(null_mut(), Ordering::Release);
    }

    pub fn abandon_if_locked(&self) {
        if self.mutex().is_some_and(|mutex| matches!(mutex.try_lock(), Err(TryLockError::WouldBlock))) {
            self.abandon();
        }
    }
}
