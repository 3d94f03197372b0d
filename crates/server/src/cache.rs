//! Answers that are made once, however many ask at the same time, and dropped when they are the least recently used.

use std::sync::{Arc, Mutex, OnceLock};

use crate::lock;
use crate::refusal::Refusal;

/// Enough for several readers' pages. It also bounds the files that the answers keep open.
const MOST_ENTRIES: usize = 64;

#[derive(Debug)]
pub struct Cache<T> {
    most_bytes: usize,
    /// By all that they depend on, the most recently used last.
    entries: Mutex<Vec<(String, Arc<Entry<T>>)>>,
}

#[derive(Debug)]
struct Entry<T> {
    answer: Once<T>,
    bytes: OnceLock<usize>,
}

impl<T> Cache<T> {
    /// The answer that was made last stays, whatever its size.
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, entries: Mutex::default() }
    }

    /// The answer for `key`. `weigh` tells its bytes.
    pub fn get(
        &self,
        key: String,
        weigh: impl FnOnce(&T) -> usize,
        make: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<Arc<T>, Refusal> {
        let entry = {
            let mut entries = lock(&self.entries);
            let known = entries.iter().position(|(other, _)| *other == key).map(|position| entries.remove(position).1);
            let entry = known.unwrap_or_else(|| Arc::new(Entry { answer: Once::default(), bytes: OnceLock::new() }));
            entries.push((key, Arc::clone(&entry)));
            entry
        };
        let answer = entry.answer.get(make);
        if let Ok(answer) = &answer {
            entry.bytes.get_or_init(|| weigh(answer));
        }
        self.trim(entry);
        answer
    }

    pub fn heap_bytes(&self) -> usize {
        bytes_of(&lock(&self.entries))
    }

    fn trim(&self, used: Arc<Entry<T>>) {
        let mut entries = lock(&self.entries);
        let (kept, is_made) = (Arc::as_ptr(&used), used.bytes.get().is_some());
        drop(used);
        // A request that failed or was abandoned must not push out an answer.
        entries.retain(|(_, entry)| entry.bytes.get().is_some() || Arc::strong_count(entry) > 1);
        while is_made && (entries.len() > MOST_ENTRIES || bytes_of(&entries) > self.most_bytes) {
            let may_go = |entry: &Arc<Entry<T>>| entry.bytes.get().is_some() && Arc::as_ptr(entry) != kept;
            let Some(oldest) = entries.iter().position(|(_, entry)| may_go(entry)) else { break };
            entries.remove(oldest);
        }
    }
}

fn bytes_of<T>(entries: &[(String, Arc<Entry<T>>)]) -> usize {
    entries.iter().filter_map(|(_, entry)| entry.bytes.get()).sum()
}

/// One answer. A failure is not kept, so if the request that is making it is abandoned, the next in line takes over.
#[derive(Debug)]
pub struct Once<T>(Mutex<Option<Arc<T>>>);

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Once<T> {
    pub fn get(&self, make: impl FnOnce() -> Result<T, Refusal>) -> Result<Arc<T>, Refusal> {
        let mut made = lock(&self.0);
        let answer = made.clone().map_or_else(|| make().map(Arc::new), Ok)?;
        Ok(Arc::clone(made.insert(answer)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_goes_and_failures_take_no_room() {
        let cache = Cache::new(10);
        let is_made = |key: &str, bytes: usize| {
            let mut is_made = false;
            let make = || {
                is_made = true;
                Ok(bytes)
            };
            cache.get(key.to_owned(), |&bytes| bytes, make).unwrap();
            is_made
        };
        assert_eq!(["a", "b", "a", "c", "a", "b"].map(|key| is_made(key, 4)), [true, true, false, true, false, true]);
        for key in 0..2 * MOST_ENTRIES {
            assert!(cache.get(key.to_string(), |_| 0, || Err(Refusal::bad_request("no"))).is_err());
        }
        assert_eq!(["a", "b", "0"].map(|key| is_made(key, 2)), [false, false, true]);
        assert_eq!([is_made("huge", 99), is_made("huge", 99)], [true, false]);
        assert_eq!(cache.heap_bytes(), 99);
    }
}
