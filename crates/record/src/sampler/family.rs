//! Finds the descendants of a process as they appear.

use foldhash::{HashMap, HashSet};

use crate::clock::{Chore, MS};
use crate::system::procfs::{self, Stat};

/// Some sandboxes do not tell when a process has been made, so the list is also read this often.
const LONGEST_WAIT: u64 = 500 * MS;

#[derive(Debug)]
pub struct Family {
    /// Every process at the last reading, and whether it is one of ours.
    known: HashMap<u32, bool>,
    newest_id: Option<u32>,
    last_reading: u64,
    reading: Chore,
}

impl Family {
    pub fn of(root: u32) -> Self {
        Self { known: HashMap::from_iter([(root, true)]), newest_id: None, last_reading: 0, reading: Chore::default() }
    }

    /// Leaves out a child of ours, and all that it starts.
    pub fn disown(&mut self, pid: u32) {
        self.known.insert(pid, false);
    }

    /// The new descendants, parents first.
    pub fn newcomers(&mut self, now: u64, is_urgent: bool) -> Vec<u32> {
        if !is_urgent && !self.reading.is_due(now) {
            return Vec::new();
        }
        let newest_id = procfs::newest_id();
        if !is_urgent && newest_id == self.newest_id && now < self.last_reading + LONGEST_WAIT {
            return Vec::new();
        }
        (self.newest_id, self.last_reading) = (newest_id, now);
        let present: HashSet<u32> = self.reading.run(now, 0, procfs::processes).into_iter().collect();
        let unknown = present.iter().filter(|pid| !self.known.contains_key(pid));
        let mut parents: Vec<(u32, u32)> = unknown.filter_map(|&pid| Some((pid, Stat::of(pid)?.parent))).collect();
        parents.sort_unstable();
        let mut newcomers = Vec::new();
        // Pids wrap around, so a child may be listed before its parent.
        while let Some(found) = parents.iter().position(|(_, parent)| self.known.get(parent) == Some(&true)) {
            let (pid, _) = parents.remove(found);
            self.known.insert(pid, true);
            newcomers.push(pid);
        }
        self.known.extend(parents.iter().map(|&(pid, _)| (pid, false)));
        self.known.retain(|pid, _| present.contains(pid));
        newcomers
    }
}
