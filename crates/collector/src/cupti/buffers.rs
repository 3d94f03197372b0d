//! Lends CUPTI a bounded number of buffers, and queues those that it has filled.
//!
//! Its callbacks come on any thread and at any time, also after the session. They do nothing slow.

#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use crate::fork::Abandonable;
use crate::system::contained;

/// Beyond this CUPTI is refused, and counts what it drops. It takes a buffer for each thread, so they must be many.
const MOST_BYTES: usize = 256 << 20;
const SIZES: (usize, usize) = (64 << 10, 2 << 20);
const MOST_SPARE: usize = 8;

static POOL: Abandonable<Pool> = Abandonable::new();

#[derive(Default)]
struct Pool {
    /// Of new buffers; 0 between sessions.
    size: usize,
    /// Of all buffers, wherever they are.
    total_bytes: usize,
    spare: Vec<Buffer>,
    filled: VecDeque<Buffer>,
}

/// Owns memory from `malloc`, of which CUPTI has written the first `valid` bytes.
pub struct Buffer {
    start: NonNull<u8>,
    size: usize,
    valid: usize,
}

// SAFETY: nothing else points into it.
unsafe impl Send for Buffer {}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: it began as zeros, and `valid` is at most its size.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.valid) }
    }
}

impl Pool {
    fn lend(&mut self) -> Option<Buffer> {
        self.spare.pop().or_else(|| {
            (self.size != 0 && self.total_bytes + self.size <= MOST_BYTES).then_some(())?;
            // SAFETY: it takes no pointer.
            let start = NonNull::new(unsafe { libc::calloc(self.size, 1) })?.cast();
            self.total_bytes += self.size;
            Some(Buffer { start, size: self.size, valid: 0 })
        })
    }

    fn recycle(&mut self, buffer: Buffer) {
        if buffer.size == self.size && self.spare.len() < MOST_SPARE {
            self.spare.push(buffer);
        } else {
            self.total_bytes = self.total_bytes.saturating_sub(buffer.size);
            // SAFETY: it is ours, and this is its end.
            unsafe { libc::free(buffer.start.as_ptr().cast()) };
        }
    }
}

pub fn open(size: usize) {
    POOL.lock().size = size.clamp(SIZES.0, SIZES.1) / 8 * 8;
}

pub fn close() {
    let mut pool = POOL.lock();
    pool.size = 0;
    while let Some(buffer) = pool.spare.pop().or_else(|| pool.filled.pop_front()) {
        pool.recycle(buffer);
    }
}

/// Shows `read` each buffer that is filled by now.
pub fn drain(mut read: impl FnMut(&Buffer)) {
    let filled = std::mem::take(&mut POOL.lock().filled);
    for buffer in filled {
        read(&buffer);
        POOL.lock().recycle(buffer);
    }
}

pub fn forked() {
    POOL.abandon();
}

/// # Safety
/// Only CUPTI calls this.
pub unsafe extern "C" fn request(start: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let buffer = contained(None, || POOL.lock().lend());
    // SAFETY: they point to CUPTI's variables.
    unsafe {
        (*start, *size) = buffer.map_or((null_mut(), 0), |buffer| (buffer.start.as_ptr(), buffer.size));
        *most_records = 0;
    }
}

/// # Safety
/// Only CUPTI calls this, with a buffer from [`request`].
pub unsafe extern "C" fn complete(_: *mut c_void, _: u32, start: *mut u8, size: usize, valid: usize) {
    let Some(start) = NonNull::new(start) else { return };
    contained((), || {
        let (mut pool, buffer) = (POOL.lock(), Buffer { start, size, valid: valid.min(size) });
        if pool.size == 0 { pool.recycle(buffer) } else { pool.filled.push_back(buffer) }
    });
}
