//! Sorts a recording's processes into ranks.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_model::profile::{Process, Role};

use super::collect::Found;

/// The processes of each rank; at least one list. A process works for its parent's rank unless it has its own. Those
/// of no rank, such as a launcher, come last in the first list: a list of their own would count as a rank.
pub fn split(found: Vec<Found>) -> Vec<(Option<u32>, Vec<Process>)> {
    let mut known: HashMap<u32, (Option<u32>, Option<u32>)> = HashMap::default();
    let mut ranks: BTreeMap<Option<u32>, Vec<Process>> = BTreeMap::new();
    for Found { record, process } in found {
        let (parent_pid, inherited) = known.get(&record.parent).copied().unwrap_or_default();
        // A scheduler gives the launcher a rank among its own tasks, which is none of the job's.
        let rank = record.rank.or(inherited).filter(|_| process.role != Role::Launcher);
        known.insert(record.id, (process.pid, rank));
        ranks.entry(rank).or_default().push(Process { parent_pid, rank, ..process });
    }
    let without = ranks.remove(&None).unwrap_or_default();
    match ranks.first_entry() {
        Some(mut first) => first.get_mut().extend(without),
        None => drop(ranks.insert(None, without)),
    }
    ranks.into_iter().collect()
}
