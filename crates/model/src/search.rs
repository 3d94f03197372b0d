//! Searching a sorted column from a place near the answer.

/// The same as `partition_point`, in steps that double away from `guess`. It costs the logarithm of the distance rather
/// than of the length, and stays in the cache.
#[inline]
pub fn partition_near<T>(items: &[T], guess: usize, is_before: impl Fn(&T) -> bool) -> usize {
    let (mut low, mut high, mut step) = (0, guess.min(items.len()), 1);
    if items.get(high).is_some_and(&is_before) {
        low = high + 1;
        while items.get(low + step - 1).is_some_and(&is_before) {
            (low, step) = (low + step, step * 2);
        }
        high = items.len().min(low + step - 1);
    } else {
        while let Some(probe) = high.checked_sub(step) {
            if is_before(&items[probe]) {
                low = probe + 1;
                break;
            }
            (high, step) = (probe, step * 2);
        }
    }
    low + items[low..high].partition_point(is_before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_plain_search_from_any_guess() {
        for len in 0..40 {
            let items = Vec::from_iter(0..len);
            for (answer, guess) in (0..=len).flat_map(|answer| (0..len + 3).map(move |guess| (answer, guess))) {
                assert_eq!(partition_near(&items, guess, |&item| item < answer), answer);
            }
        }
    }
}
