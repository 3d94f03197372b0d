//! One thread's marks and open ranges.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use steplens_channel::{Attributes, Entry};

use crate::system;
use crate::target::Target;
use crate::thread::Thread;

/// Threads take ids in blocks, so that they do not contend for the counter.
const IDS_IN_A_BLOCK: u32 = 256;
/// A program that pushes and never pops must not use up memory. Deeper ranges are counted as dropped.
const DEEPEST: usize = 1 << 16;
/// Beyond this many, those without an open range are not searched again.
const MANY_DOMAINS: usize = 16;

static LAST_BLOCK: AtomicU32 = AtomicU32::new(0);

/// A range as NVTX knows it: the id of the target that has its start, or 0, over the id of its markers.
pub type Ticket = u64;
/// Programs take 0 for a failure.
pub const UNRECORDED: Ticket = 1;

#[derive(Default)]
pub struct Ranges {
    ids: Range<u32>,
    /// By the domain's handle. Programs have few.
    stacks: Vec<(usize, Stack)>,
}

#[derive(Default)]
struct Stack {
    tickets: Vec<Ticket>,
    depth: usize,
}

impl Ranges {
    #[inline]
    fn next_id(&mut self) -> u32 {
        self.ids.next().unwrap_or_else(|| {
            // Ids stay positive, since a stream has them signed.
            let first = LAST_BLOCK.fetch_add(1, Ordering::Relaxed).wrapping_mul(IDS_IN_A_BLOCK) & i32::MAX as u32;
            self.ids = first + 2..first + IDS_IN_A_BLOCK;
            first + 1
        })
    }

    #[inline]
    fn stack(&mut self, domain: usize) -> &mut Stack {
        let index = self.stacks.iter().position(|(known, _)| *known == domain).unwrap_or_else(|| {
            if self.stacks.len() >= MANY_DOMAINS {
                self.stacks.retain(|(_, stack)| stack.depth != 0);
            }
            self.stacks.push((domain, Stack::default()));
            self.stacks.len() - 1
        });
        &mut self.stacks[index].1
    }
}

impl Thread {
    /// A mark, or the start of a range.
    #[inline]
    pub fn begin(&mut self, target: &'static Target, is_mark: bool, attributes: Attributes, domain: &[u8]) -> Ticket {
        let id = self.ranges.next_id();
        let entry = Entry::Begin { id, time: system::now(), is_mark, attributes, domain };
        if self.outlet.to(target).send(&entry) { u64::from(target.id) << 32 | u64::from(id) } else { UNRECORDED }
    }

    /// A range whose start was recorded gets its end even while collection is stopped.
    #[inline]
    pub fn end(&mut self, ticket: Ticket) {
        let has_start = |target: &&Target| u64::from(target.id) == ticket >> 32 && !target.is_over();
        if let Some(target) = Target::present().filter(has_start) {
            let entry = Entry::End { id: ticket as u32, time: system::now() };
            self.outlet.to(target).send(&entry);
        }
    }

    /// Gives the range's depth, from 0. `begin` is called unless that is too great.
    #[inline]
    pub fn push(&mut self, domain: usize, begin: impl FnOnce(&mut Self) -> Ticket) -> usize {
        let stack = self.ranges.stack(domain);
        let depth = stack.depth;
        stack.depth += 1;
        if depth < DEEPEST {
            let ticket = begin(self);
            self.ranges.stack(domain).tickets.push(ticket);
        } else if let Some(target) = Target::present().filter(|target| target.is_on()) {
            target.count_dropped();
        }
        depth
    }

    /// Gives the depth of the range that it ends, if there is one.
    #[inline]
    pub fn pop(&mut self, domain: usize) -> Option<usize> {
        let stack = self.ranges.stack(domain);
        let depth = stack.depth.checked_sub(1)?;
        stack.depth = depth;
        if let Some(ticket) = (depth < DEEPEST).then(|| stack.tickets.pop()).flatten() {
            self.end(ticket);
        }
        Some(depth)
    }
}
