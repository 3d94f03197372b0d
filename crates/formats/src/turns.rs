//! Threads decode the blocks of one file side by side, and take turns to add them to the result in file order.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::Cause;

struct Turn<Whole> {
    next: u64,
    whole: Whole,
    failure: Option<Cause>,
    has_panicked: bool,
}

impl<Whole> Turn<Whole> {
    fn is_given_up(&self) -> bool {
        self.failure.is_some() || self.has_panicked
    }
}

/// Wakes the other threads if its own panics, or they would wait for its turn for ever.
struct Watch<'a, Whole>(&'a Mutex<Turn<Whole>>, &'a Condvar);

impl<Whole> Drop for Watch<'_, Whole> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(self.0).has_panicked = true;
            self.1.notify_all();
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each of `threads` threads has buffers of its own. `decode` takes the next block into those and gives its number,
/// counted from 0. `add` gets the blocks in order, and tells whether more may follow. Neither may start parallel work.
pub fn in_turns<Whole: Send, Buffers: Default, Part>(
    threads: usize,
    whole: Whole,
    decode: impl Fn(&mut Buffers) -> (u64, Result<Part, Cause>) + Sync,
    add: impl Fn(&mut Whole, &mut Buffers, Part) -> Result<bool, Cause> + Sync,
) -> Result<Whole, Cause> {
    let (turn, turn_changed) =
        (Mutex::new(Turn { next: 0, whole, failure: None, has_panicked: false }), Condvar::new());
    // Waiting for a turn cannot deadlock: the holder of an earlier block is running, and starts no other task meanwhile.
    let work = || {
        let (_watch, mut buffers, mut goes_on) = (Watch(&turn, &turn_changed), Buffers::default(), true);
        while goes_on {
            let (number, part) = decode(&mut buffers);
            let waited = turn_changed.wait_while(lock(&turn), |turn| turn.next != number && !turn.is_given_up());
            let mut turn = waited.unwrap_or_else(PoisonError::into_inner);
            if turn.is_given_up() {
                return;
            }
            let added = part.and_then(|part| add(&mut turn.whole, &mut buffers, part));
            goes_on = matches!(added, Ok(true));
            (turn.next, turn.failure) = (number + 1, added.err());
            turn_changed.notify_all();
        }
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| work()));
        work();
    });
    let Turn { whole, failure, .. } = turn.into_inner().unwrap_or_else(PoisonError::into_inner);
    failure.map_or(Ok(whole), Err)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;

    fn numbers(decode: impl Fn(u64) -> Result<u64, Cause> + Sync) -> Result<Vec<u64>, Cause> {
        let next = AtomicU64::new(0);
        let take = |(): &mut ()| {
            let number = next.fetch_add(1, Relaxed);
            (number, decode(number))
        };
        in_turns(4, Vec::new(), take, |all, _, number| {
            all.extend((number < 100).then_some(number));
            Ok(number < 100)
        })
    }

    #[test]
    fn blocks_come_in_order_until_one_fails() {
        assert_eq!(numbers(Ok).unwrap(), Vec::from_iter(0..100));
        assert!(matches!(numbers(|it| if it == 50 { Err(Cause::Changed) } else { Ok(it) }), Err(Cause::Changed)));
    }

    #[test]
    #[should_panic(expected = "block 50")]
    fn a_panic_leaves_no_thread_waiting() {
        drop(numbers(|it| if it == 50 { panic!("block 50") } else { Ok(it) }));
    }
}
