//! Which tables have rows. Making a table tells, but the costliest mostly show it at a glance.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use steplens_model::{Kind, Layout, Track};

use super::{TABLES, diagnosis, kernels, memory, stacks, topic_of, work};
use crate::rules::Class;
use crate::view::View;
use crate::{Error, Query, Table};

/// The tables in which any kernel that computes has a row.
static OF_KERNELS: [&Table; 5] = [
    &kernels::TABLE,
    &work::kernel_stats::TABLE,
    &work::framework_ops::TABLE,
    &work::op_profile::TABLE,
    &work::precisions::TABLE,
];

/// The second of each pair has rows if the first has.
static FOLLOWERS: [(&Table, &Table); 2] =
    [(&memory::allocators::TABLE, &memory::timeline::TABLE), (&stacks::calls::EDGES, &stacks::calls::NODES)];

/// The tables that have at least one row.
pub fn tables_with_rows(query: &Query<'_>) -> Result<Vec<&'static Table>, Error> {
    let is_in_memory = query.files().all(|file| file.contents.resident().is_some());
    // A pass for each table would read the files some sixty times. Most tables have rows if any one file gives some.
    let is_of_files =
        |table: &Table| !is_in_memory && topic_of(table) != "ranks" && table.name != diagnosis::findings::TABLE.name;
    let found: Vec<_> = TABLES.iter().map(|_| AtomicBool::new(false)).collect();
    let is_found =
        |table: &Table| TABLES.iter().zip(&found).any(|(it, found)| it.name == table.name && found.load(Relaxed));
    let leader = |table: &Table| FOLLOWERS.iter().find(|(_, it)| it.name == table.name).map(|&(leader, _)| leader);
    let check = |query: &Query<'_>, of_files: bool| -> Result<(), Error> {
        let mut open: Vec<_> = TABLES.iter().zip(&found).filter(|(table, _)| is_of_files(table) == of_files).collect();
        open.retain(|(_, found)| !found.load(Relaxed));
        open.sort_by_key(|(table, _)| leader(table).is_some());
        let is_of_kernels = |table: &Table| OF_KERNELS.iter().any(|it| it.name == table.name);
        let computes = open.iter().any(|(table, _)| is_of_kernels(table)) && query.summarize(computes)?.contains(&true);
        for (table, found) in open {
            let is_evident = (computes && is_of_kernels(table)) || leader(table).is_some_and(is_found);
            debug_assert!(!is_evident || of_files || !matches!(table.has_rows(query), Ok(false)), "{}", table.name);
            found.fetch_or(is_evident || table.has_rows(query)?, Relaxed);
        }
        Ok(())
    };
    if !is_in_memory {
        query.for_each_file(|alone| check(alone, true))?;
    }
    check(query, false)?;
    Ok(TABLES.iter().copied().filter(|table| is_found(table)).collect())
}

fn computes(view: &View<'_>) -> bool {
    let on_track = |track: &Track| {
        let mut kernels = view.spans_where(track, |label| view.trace.catalog[label].kind == Kind::Kernel);
        kernels.any(|(_, label, time)| time.duration() > 0 && view.class(label) == Some(Class::Compute))
    };
    view.trace.tracks.iter().filter(|track| track.is_device_work() && track.layout == Layout::Stream).any(on_track)
}
