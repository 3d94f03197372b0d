//! Joins the starts and ends of NVTX ranges, in whatever order they come, holding only those that are unmatched.

use foldhash::HashMap;
use steplens_activity::MarkerFlags;

use super::naming::Place;

/// Ranges that other threads end can pile up on a stack without being nested. One this deep is forgotten.
const DEEPEST: usize = 1 << 12;

/// What a marker is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Start,
    End,
    Mark,
}

impl Edge {
    #[inline]
    pub fn of(flags: MarkerFlags) -> Self {
        match (flags.contains(MarkerFlags::START), flags.contains(MarkerFlags::END)) {
            _ if flags.contains(MarkerFlags::INSTANTANEOUS) => Self::Mark,
            (true, false) => Self::Start,
            (false, true) => Self::End,
            _ => Self::Mark,
        }
    }
}

/// The start of a range.
#[derive(Debug)]
pub struct Start<T> {
    pub id: i32,
    pub time: u64,
    pub place: Place,
    pub facts: T,
}

#[derive(Debug)]
pub struct Pair<T> {
    pub start: Start<T>,
    pub end: u64,
    /// Whether it ends on the thread that began it, and before the ranges that it began in.
    pub is_nested: bool,
}

#[derive(Debug)]
struct Open<T> {
    start: Start<T>,
    depth: usize,
    /// The end of a range that it began in.
    limit: u64,
}

#[derive(Debug)]
pub struct Pairs<T> {
    open: HashMap<i32, Open<T>>,
    /// The ids that are open in each place, outermost first.
    stacks: HashMap<Place, Vec<i32>>,
    /// Threads have buffers of their own, so an end can be written before its start.
    early_ends: HashMap<i32, (u64, Place)>,
    /// Starts whose id was used again before they ended.
    abandoned: Vec<Start<T>>,
    unopened: u64,
}

impl<T> Default for Pairs<T> {
    fn default() -> Self {
        let (open, stacks, early_ends) = Default::default();
        Self { open, stacks, early_ends, abandoned: Vec::new(), unopened: 0 }
    }
}

impl<T> Pairs<T> {
    #[inline]
    pub fn start(&mut self, start: Start<T>) -> Option<Pair<T>> {
        if let Some(&(end, place)) = self.early_ends.get(&start.id).filter(|&&(end, _)| end >= start.time) {
            self.early_ends.remove(&start.id);
            return Some(Pair { is_nested: place == start.place, start, end });
        }
        let stack = self.stacks.entry(start.place).or_default();
        if stack.len() == DEEPEST {
            stack.clear();
        }
        stack.push(start.id);
        let replaced = self.open.insert(start.id, Open { start, depth: stack.len() - 1, limit: u64::MAX });
        self.abandoned.extend(replaced.map(|open| open.start));
        None
    }

    #[inline]
    pub fn end(&mut self, id: i32, end: u64, place: Place) -> Option<Pair<T>> {
        let Open { start, depth, limit } = match self.open.remove(&id) {
            Some(open) if open.start.time <= end => open,
            later => {
                self.open.extend(later.map(|open| (id, open)));
                self.unopened += u64::from(self.early_ends.insert(id, (end, place)).is_some());
                return None;
            }
        };
        let is_nested = place == start.place && end <= limit;
        if let Some(stack) = self.stacks.get_mut(&start.place).filter(|stack| stack.get(depth) == Some(&id))
            && (is_nested || depth + 1 == stack.len())
        {
            for inner in stack.drain(depth..).skip(1) {
                if let Some(inner) = self.open.get_mut(&inner).filter(|inner| inner.start.time < end) {
                    inner.limit = end;
                }
            }
        }
        Some(Pair { start, end, is_nested })
    }

    /// The starts without an end, in time order, and the number of ends without a start.
    pub fn finish(self) -> (Vec<Start<T>>, u64) {
        let mut unfinished = self.abandoned;
        unfinished.extend(self.open.into_values().map(|open| open.start));
        unfinished.sort_by_key(|start| (start.time, start.id));
        (unfinished, self.unopened + self.early_ends.len() as u64)
    }
}
