//! Arrays that come straight from the kernel, since the heap is what we watch.

#![allow(unsafe_code)]

use core::cell::Cell;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;

use crate::system;

/// # Safety
/// All zeros is a value of the type, and it has nothing to drop.
pub unsafe trait Zeroable {}

// SAFETY: an integer.
unsafe impl Zeroable for u8 {}
// SAFETY: an integer.
unsafe impl Zeroable for u32 {}
// SAFETY: an integer.
unsafe impl Zeroable for u64 {}
// SAFETY: it has the layout of its content.
unsafe impl<T: Zeroable> Zeroable for Cell<T> {}
// SAFETY: both parts are.
unsafe impl<A: Zeroable, B: Zeroable> Zeroable for (A, B) {}
// SAFETY: all parts are.
unsafe impl<A: Zeroable, B: Zeroable, C: Zeroable> Zeroable for (A, B, C) {}

/// Owns a mapping of `length` values, or none if that is 0.
pub struct Pages<T> {
    start: NonNull<T>,
    length: usize,
}

impl<T: Zeroable> Pages<T> {
    pub fn new(length: usize) -> Option<Self> {
        Some(Self { start: system::map(length.checked_mul(size_of::<T>())?, None)?.cast(), length })
    }
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self { start: NonNull::dangling(), length: 0 }
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is ours and that long, and began as valid zeros.
        unsafe { core::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl<T> DerefMut for Pages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { core::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl<T> Drop for Pages<T> {
    fn drop(&mut self) {
        if self.length != 0 {
            // SAFETY: the mapping is ours, and nothing borrows it any more.
            unsafe { system::unmap(self.start.cast(), self.length * size_of::<T>()) };
        }
    }
}
