//! Every table that has rows, each as a Parquet file.

use std::fs::File;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use indexmap::IndexSet;
use steplens_analysis::{Error, Messages, Options, Query, TABLES, Table, Value};

use crate::{ParquetWriter, TableWriter};

const EXTENSION: &str = ".parquet";

/// Each table that is being made holds its own sums and a group of rows.
const MOST_AT_ONCE: usize = 4;

/// The tables, with their options.
#[derive(Debug)]
pub struct Tables(Vec<(&'static Table, Options)>);

impl Tables {
    /// The key of each of `settings` is `TABLE.KEY`.
    pub fn new(settings: &[(String, String)]) -> Result<Self, Error> {
        let key_in = |table: &Table, key: &str| Some(key.strip_prefix(table.name)?.strip_prefix('.')?.to_owned());
        if let Some((key, _)) = settings.iter().find(|(key, _)| TABLES.iter().all(|table| key_in(table, key).is_none()))
        {
            return Err(Error::Request(format!("`{key}` is not TABLE.KEY; `steplens tables` lists both")));
        }
        let with_options = |&table: &&'static Table| {
            let own = settings.iter().filter_map(|(key, value)| Some((key_in(table, key)?, value.clone())));
            Ok((table, table.options(&own.collect::<Vec<_>>())?))
        };
        TABLES.iter().map(with_options).collect::<Result<_, _>>().map(Self)
    }

    /// Whether a table's file is called so.
    pub fn is_own_file(name: &str) -> bool {
        TABLES.iter().any(|table| name.strip_suffix(EXTENSION) == Some(table.name))
    }

    /// Writes the files into `folder`, and gives the messages of all tables.
    pub fn write(&self, query: &Query<'_>, folder: &Path) -> Result<Messages, Error> {
        // Tables would each read the files that are not in memory.
        let is_resident = query.run.files.iter().all(|file| file.contents.resident().is_some());
        let at_once = if is_resident { MOST_AT_ONCE.min(rayon::current_num_threads()) } else { 1 };
        let next = AtomicUsize::new(0);
        let work = || {
            let tables = std::iter::from_fn(|| self.0.get(next.fetch_add(1, Relaxed)));
            let written = tables.map(|(table, options)| write_table(table, options, &query.afresh(), folder));
            written.collect::<Result<Vec<_>, _>>().inspect_err(|_| next.store(self.0.len(), Relaxed))
        };
        // Not on the pool: a thread that waits there takes up other tables, and its own stands still until they end.
        let all = thread::scope(|scope| {
            let others: Vec<_> = (1..at_once).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
            let others = others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            [work()].into_iter().chain(others).collect::<Result<Vec<_>, _>>()
        })?;
        let distinct = |list: fn(&Messages) -> &Vec<String>| {
            Vec::from_iter(all.iter().flatten().flat_map(list).cloned().collect::<IndexSet<_>>())
        };
        Ok(Messages { warnings: distinct(|it| &it.warnings), notes: distinct(|it| &it.notes) })
    }
}

fn write_table(table: &Table, options: &Options, query: &Query<'_>, folder: &Path) -> Result<Messages, Error> {
    let mut writer = None;
    table.rows(query, options, &mut |row: &[Value<'_>]| {
        let writer = match &mut writer {
            Some(writer) => writer,
            None => {
                let file = File::create_new(folder.join(format!("{}{EXTENSION}", table.name)))?;
                writer.insert(Box::new(ParquetWriter::new(table, file)?))
            }
        };
        writer.row(row).map(ControlFlow::Continue)
    })?;
    let messages = Messages::of(query);
    writer.map_or(Ok(()), |writer| writer.finish(&messages)).map_err(Error::Output)?;
    Ok(messages)
}
