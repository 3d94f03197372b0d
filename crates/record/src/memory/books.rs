//! Adds up one process's messages, by stack and window.

use foldhash::HashMap;
use steplens_probe::{BlindSpot, Message};
use steplens_recording::{Allocations, Footprint};

use crate::journal::Journal;

/// A stack of the probe's. Several may be one of the recording's.
#[derive(Default)]
struct Site {
    stack: u32,
    live_bytes: u64,
}

/// Its size follows the probe's own tables, which are bounded, and the stacks that hold memory.
#[derive(Default)]
pub struct Books {
    codes: HashMap<u32, u32>,
    sites: HashMap<u32, Site>,
    /// By the recording's stack.
    window: HashMap<u32, Allocations>,
    live_bytes: u64,
    peak_bytes: u64,
    /// What the last footprint said.
    told_bytes: u64,
    /// All that was allocated, and the part of it on threads without a Python frame.
    pub allocated_bytes: u64,
    pub stackless_bytes: u64,
}

impl Books {
    /// Books a message, or gives the blind spot that it tells of.
    pub fn enter(&mut self, message: Message<'_>, journal: &mut Journal) -> Option<BlindSpot> {
        match message {
            Message::Code { id, first_line, names, split } => {
                let (file, function) = names.split_at_checked(split as usize)?;
                self.codes.insert(id, journal.code(file, function, first_line));
            }
            Message::Stack { id, parent, code, line } => {
                let stack = journal.stack(self.stack(parent), *self.codes.get(&code)?, line);
                self.sites.insert(id, Site { stack, live_bytes: 0 });
            }
            Message::Allocated { stack, bytes, is_python } => self.allocated(stack, bytes, is_python),
            Message::Freed { stack, bytes } => self.freed(stack, bytes),
            Message::Copied { stack, bytes } => {
                let stack = self.stack(stack);
                add(&mut self.window.entry(stack).or_default().copied_bytes, bytes);
            }
            Message::Forget => {
                self.codes.clear();
                self.sites.retain(|_, site| site.live_bytes != 0);
            }
            Message::Blind(spot) => return Some(spot),
        }
        None
    }

    fn stack(&self, site: u32) -> u32 {
        self.sites.get(&site).map_or(0, |site| site.stack)
    }

    fn allocated(&mut self, site: u32, bytes: u64, is_python: bool) {
        let site = self.sites.entry(site).or_default();
        let record = self.window.entry(site.stack).or_default();
        add(&mut site.live_bytes, bytes);
        add(&mut self.live_bytes, bytes);
        add(&mut self.allocated_bytes, bytes);
        add(&mut self.stackless_bytes, if site.stack == 0 { bytes } else { 0 });
        add(&mut record.allocated_bytes, bytes);
        add(&mut record.python_bytes, if is_python { bytes } else { 0 });
        record.rise_bytes = record.rise_bytes.max(record.allocated_bytes.saturating_sub(record.freed_bytes));
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
    }

    fn freed(&mut self, site: u32, bytes: u64) {
        let Some(site) = self.sites.get_mut(&site) else { return };
        let bytes = bytes.min(site.live_bytes);
        site.live_bytes -= bytes;
        self.live_bytes = self.live_bytes.saturating_sub(bytes);
        add(&mut self.window.entry(site.stack).or_default().freed_bytes, bytes);
    }

    /// Whether closing the window would write anything.
    pub fn has_news(&self) -> bool {
        !self.window.is_empty() || self.peak_bytes != self.told_bytes
    }

    /// Writes the window that ends now, and begins the next.
    pub fn close_window(&mut self, process: u32, time_ns: u64, journal: &mut Journal) {
        let mut records: Vec<_> =
            self.window.drain().map(|(stack, record)| Allocations { process, stack, time_ns, ..record }).collect();
        records.sort_unstable_by_key(|record| record.stack);
        journal.batch.allocations.extend(records);
        let footprint = Footprint { process, time_ns, resident_bytes: None, live_bytes: Some(self.peak_bytes) };
        journal.batch.footprints.push(footprint);
        (self.told_bytes, self.peak_bytes) = (self.peak_bytes, self.live_bytes);
    }
}

fn add(total: &mut u64, bytes: u64) {
    *total = total.saturating_add(bytes);
}
