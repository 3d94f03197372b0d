//! What the wrappers call, as declared in `c/probe.h`.
//!
//! They have marked the thread as inside the probe, so none of this is entered twice, and they restore `errno`.

#![allow(unsafe_code)]

use core::ffi::{CStr, c_char};
use core::ops::Range;

use crate::python::{Python, Symbols};
use crate::sampler::Sampler;
use crate::{BlindSpot, Message, process};

/// What was booked for a block that is being resized; no bytes if nothing was.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Booked {
    stack: u32,
    bytes: u64,
}

fn range(address: u64, length: u64) -> Range<u64> {
    address..address.saturating_add(length)
}

/// Gives whether this process is to be watched.
///
/// # Safety
/// `path` ends with a zero and stays as it is for good.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub unsafe extern "C" fn steplens_start(symbols: &Symbols, path: *const c_char) -> bool {
    // SAFETY: the caller's promise.
    Python::new(*symbols).is_some_and(|python| process::start(python, unsafe { CStr::from_ptr(path) }))
}

/// In the child of a fork.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_forked() {
    process::restart();
}

/// The bytes that a block stands for.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_weigh(sampler: &mut Sampler, size: u64) -> u64 {
    sampler.weigh(size, process::seed)
}

/// After a block was allocated, or resized from `old`.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_allocated(address: u64, weight: u64, is_python: bool, old: Booked) {
    process::with(|watch| match watch.sample(weight) {
        Some(share) => watch.ledger.allocated(address, share, is_python, (old.stack, old.bytes)),
        None => watch.ledger.give_back((old.stack, old.bytes)),
    });
}

/// Before a block is freed, since afterwards its address may be another thread's.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_freeing(address: u64) {
    process::with(|watch| {
        watch.stacks.freed(address);
        if let Some(share) = watch.ledger.take(address) {
            watch.ledger.give_back(share);
        }
    });
}

/// Likewise before it is resized.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_resizing(address: u64) -> Booked {
    let (stack, bytes) = process::with(|watch| watch.ledger.take(address)).flatten().unwrap_or_default();
    Booked { stack, bytes }
}

/// After it could not be resized.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_unchanged(address: u64, old: Booked) {
    process::with(|watch| watch.ledger.watch(address, (old.stack, old.bytes)));
}

/// After an anonymous mapping was made.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_mapped(address: u64, length: u64, weight: u64) {
    process::with(|watch| {
        watch.ledger.unmapped(&range(address, length));
        let share = watch.sample(weight).unwrap_or_default();
        watch.ledger.mapped(range(address, length), share);
    });
}

/// Before a range is unmapped, or after it was replaced. Gives whether it was an anonymous mapping.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_unmapping(address: u64, length: u64) -> bool {
    let was_known = process::with(|watch| {
        watch.stacks.memory.forget(&range(address, length));
        watch.ledger.unmapped(&range(address, length))
    });
    was_known == Some(true)
}

/// Before a copy.
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_copying(weight: u64) {
    process::with(|watch| {
        watch.sample(weight).map(|(stack, bytes)| watch.ledger.send(&Message::Copied { stack, bytes }))
    });
}

/// See [`BlindSpot::Malloc`].
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_misses_malloc() {
    admit_to(BlindSpot::Malloc);
}

/// See [`BlindSpot::New`].
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_misses_new() {
    admit_to(BlindSpot::New);
}

/// See [`BlindSpot::Reservation`].
#[cfg_attr(feature = "preloaded", unsafe(no_mangle))]
pub extern "C" fn steplens_misses_reservation(caller: u64) {
    admit_to(BlindSpot::Reservation(caller));
}

fn admit_to(spot: BlindSpot) {
    process::with(|watch| watch.ledger.send(&Message::Blind(spot)));
}
