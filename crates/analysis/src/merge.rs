//! Summaries that merge. Every merge here gives the same result in any order, which is what lets a cluster do it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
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

impl<K: Hash + Eq, V: Merge> Merge for ByKey<K, V> {
    fn merge(&mut self, other: Self) {
        if self.is_empty() { *self = other } else { self.add_all(other) }
    }
}

impl<T: Ord> Merge for BTreeSet<T> {
    fn merge(&mut self, other: Self) {
        self.extend(other);
    }
}

/// Values by key, in the order in which the keys first came. No result may depend on that order, but it is that of the
/// texts and the spans in memory, and with a million keys a hash's order would miss the cache for each.
#[derive(Clone, Debug)]
pub struct ByKey<K, V>(IndexMap<K, V, RandomState>);

/// Merges the values that share a key.
pub fn merge_by_key<K: Hash + Eq, V: Merge>(entries: impl IntoIterator<Item = (K, V)>) -> ByKey<K, V> {
    let mut merged = ByKey::default();
    merged.add_all(entries);
    merged
}

impl<K: Hash + Eq, V: Merge> ByKey<K, V> {
    fn add_all(&mut self, entries: impl IntoIterator<Item = (K, V)>) {
        for (key, value) in entries {
            match self.entry(key) {
                Entry::Occupied(mut so_far) => so_far.get_mut().merge(value),
                Entry::Vacant(new) => drop(new.insert(value)),
            }
        }
    }
}

impl<K: Ord + Sync, V> ByKey<K, V> {
    /// The entries, the heaviest first, and else by key.
    pub fn ranked<Weight: Ord + Send>(self, weight: impl Fn(&V) -> Weight) -> Vec<(K, V)> {
        // Entries are large, so each is moved only once.
        let mut order: Vec<_> =
            self.iter().zip(0_usize..).map(|((key, it), at)| (Reverse(weight(it)), key, at)).collect();
        order.par_sort();
        let order: Vec<usize> = order.into_iter().map(|(.., at)| at).collect();
        let mut entries: Vec<_> = self.into_iter().map(Some).collect();
        order.into_iter().filter_map(|at| entries[at].take()).collect()
    }
}

impl<K, V> Default for ByKey<K, V> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<K, V> Deref for ByKey<K, V> {
    type Target = IndexMap<K, V, RandomState>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> DerefMut for ByKey<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<K, V> IntoIterator for ByKey<K, V> {
    type Item = (K, V);
    type IntoIter = indexmap::map::IntoIter<K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<K: Serialize, V: Serialize> Serialize for ByKey<K, V> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(&self.0)
    }
}

impl<'de, K: Deserialize<'de> + Hash + Eq, V: Deserialize<'de>> Deserialize<'de> for ByKey<K, V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(Self(Vec::<(K, V)>::deserialize(input)?.into_iter().collect()))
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
