//! Summaries that merge. Every merge here gives the same result in any order, which is what lets a cluster do it.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::WidePs;

use crate::view::View;

/// A summary that can take in another.
pub trait Merge {
    fn merge(&mut self, other: Self);
}

impl<A: Merge, B: Merge> Merge for (A, B) {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
        self.1.merge(other.1);
    }
}

impl<K: Hash + Eq, V: Merge> Merge for HashMap<K, V> {
    fn merge(&mut self, other: Self) {
        if self.is_empty() { *self = other } else { add_all(self, other) }
    }
}

impl<T: Ord> Merge for BTreeSet<T> {
    fn merge(&mut self, other: Self) {
        self.extend(other);
    }
}

/// Merges the values that share a key.
pub fn merge_by_key<K: Hash + Eq, V: Merge>(entries: impl IntoIterator<Item = (K, V)>) -> HashMap<K, V> {
    let mut merged = HashMap::default();
    add_all(&mut merged, entries);
    merged
}

fn add_all<K: Hash + Eq, V: Merge>(merged: &mut HashMap<K, V>, entries: impl IntoIterator<Item = (K, V)>) {
    for (key, value) in entries {
        match merged.entry(key) {
            Entry::Occupied(mut so_far) => so_far.get_mut().merge(value),
            Entry::Vacant(new) => drop(new.insert(value)),
        }
    }
}

/// Something of each rank, kept apart. Whatever depends on the order of the ranks, such as a sum of floats, goes here.
#[derive(Debug, Serialize, Deserialize)]
pub struct ByRank<T>(Vec<((u32, usize), T)>);

impl<T> ByRank<T> {
    pub fn of(view: &View<'_>, value: T) -> Self {
        Self(vec![((view.rank, view.file_position), value)])
    }

    pub fn in_order(mut self) -> Vec<T> {
        self.0.sort_by_key(|&(place, _)| place);
        self.0.into_iter().map(|(_, value)| value).collect()
    }
}

impl<T> Default for ByRank<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Merge for ByRank<T> {
    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

/// Something of the first rank alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct First<T>(Option<((u32, usize), T)>);

impl<T> First<T> {
    pub fn of(view: &View<'_>, value: T) -> Self {
        Self(Some(((view.rank, view.file_position), value)))
    }

    pub fn get(&self) -> Option<&T> {
        self.0.as_ref().map(|(_, value)| value)
    }
}

impl<T> Default for First<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Merge for First<T> {
    fn merge(&mut self, other: Self) {
        self.0 = self.0.take().into_iter().chain(other.0).min_by_key(|&(place, _)| place);
    }
}

/// Of several texts, the one with most time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heaviest(Option<(WidePs, String)>);

impl Heaviest {
    pub fn new(text: Option<String>, time: Option<WidePs>) -> Self {
        Self(text.map(|text| (time.unwrap_or(0), text)))
    }

    pub fn text(&self) -> Option<&str> {
        self.0.as_ref().map(|(_, text)| text.as_str())
    }
}

impl Merge for Heaviest {
    fn merge(&mut self, other: Self) {
        self.0 = self.0.take().max(other.0);
    }
}

/// The sum of those that are known.
pub fn sum<T: std::ops::Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).reduce(|a, b| a + b)
}
