//! Estimates of memory in use, by which a run of many files stays within its budget.

use foldhash::HashMap;

/// What the system's allocator takes for a block of `bytes`.
pub fn of_block(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { bytes.next_multiple_of(16) + 16 }
}

/// A list without what its items hold. Room that was never used counts only until it would be pages of its own.
pub fn of_list<T>(list: &Vec<T>) -> usize {
    const MOST_SPARE: usize = 2 << 20;
    of_block(size_of_val(&list[..]) + ((list.capacity() - list.len()) * size_of::<T>()).min(MOST_SPARE))
}

/// A map without what its entries hold.
pub fn of_map<K, V>(map: &HashMap<K, V>) -> usize {
    of_block(map.capacity() * (size_of::<(K, V)>() + 1) / 7 * 8)
}

/// Texts that have a block each.
pub fn of_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    texts.into_iter().map(|text| of_block(text.as_ref().len())).sum()
}
