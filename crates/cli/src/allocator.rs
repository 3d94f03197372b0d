//! The system's allocator, asking for huge pages for large blocks.
//!
//! A large trace's columns are written once, so with small pages a third of the time goes to faults. Most Linux
//! systems give huge pages only to those who ask.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// A huge page has 2 MB, and the last one of a block may stay nearly empty.
const LARGE: usize = 4 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

#[inline]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        // SAFETY: `System` has the block from `malloc`. Its pages are mapped, and the advice changes no content.
        unsafe {
            // A mapping that is advised in part splits in two, and could then only grow by being copied.
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let len = before + libc::malloc_usable_size(block.cast());
            libc::madvise(block.wrapping_sub(before).cast(), len, libc::MADV_HUGEPAGE);
        }
    }
    block
}

// SAFETY: every call is passed on to `System` unchanged, and so is its result.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
