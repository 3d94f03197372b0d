//! The file in memory that the recorder shares with its job: a [`Directory`], then a lane for each process.
//!
//! It is sparse, so only the lanes in use cost memory. All zeros is a valid, empty state of every part.

#![allow(unsafe_code)]

use core::ffi::CStr;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::Ring;

/// The environment variable that has the file's path.
pub const VARIABLE: &CStr = c"STEPLENS_PROBE";
/// How many processes can be heard at once.
pub const MOST_LANES: usize = 1024;
/// A multiple of every size of page.
const ALIGNMENT: usize = 1 << 16;
/// Where the first lane begins.
pub const DIRECTORY_BYTES: usize = size_of::<Directory>().next_multiple_of(ALIGNMENT);

/// What each lane of a file holds.
///
/// # Safety
/// It is made of atomic integers alone, so any bytes are valid and others may change them at any time.
pub unsafe trait Content: Sized + Sync + 'static {
    /// The file's name. It changes with the layout, and a process opens no file of another name.
    const FILE_NAME: &CStr;
    /// From one lane to the next.
    const BYTES: usize = size_of::<Self>().next_multiple_of(ALIGNMENT);

    /// Where a lane begins.
    fn offset(lane: usize) -> usize {
        DIRECTORY_BYTES + lane * Self::BYTES
    }
}

// SAFETY: it has only atomic integers.
unsafe impl Content for Ring {
    const FILE_NAME: &CStr = c"steplens-probe-1";
}

/// Who has which lane.
#[repr(C)]
pub struct Directory {
    /// How many lanes the file has.
    pub lanes: AtomicU32,
    /// While this is not 0, nothing new is sampled.
    pub paused: AtomicU32,
    /// Processes that found every lane taken.
    pub turned_away: AtomicU32,
    claims: AtomicU32,
    owners: [AtomicU64; MOST_LANES],
}

/// The process that writes to a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    /// Higher for later claims, such as that of the same process after an `exec`.
    pub claim: u32,
    /// The system's id.
    pub pid: u32,
}

impl Directory {
    /// Takes a free lane for `pid`.
    pub fn claim(&self, pid: u32) -> Option<usize> {
        let owner = u64::from(self.claims.fetch_add(1, Ordering::Relaxed)) << 32 | u64::from(pid);
        let take = |lane: &AtomicU64| lane.compare_exchange(0, owner, Ordering::AcqRel, Ordering::Relaxed).is_ok();
        let lane = self.owners.iter().take(self.lanes.load(Ordering::Relaxed) as usize).position(take);
        if lane.is_none() {
            self.turned_away.fetch_add(1, Ordering::Relaxed);
        }
        lane
    }

    /// The lanes that are taken.
    pub fn owners(&self) -> impl Iterator<Item = (Owner, usize)> {
        let taken = self.owners.iter().map(|owner| owner.load(Ordering::Acquire)).zip(0..).filter(|lane| lane.0 != 0);
        taken.map(|(owner, lane)| (Owner { claim: (owner >> 32) as u32, pid: owner as u32 }, lane))
    }

    /// Frees a lane, whose ring must be all zeros again.
    pub fn release(&self, lane: usize) {
        if let Some(owner) = self.owners.get(lane) {
            owner.store(0, Ordering::Release);
        }
    }
}
