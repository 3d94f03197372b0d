//! The ways to go over a run's ranks. A file that is not in memory is read again for each pass, so tables make few.

use std::hash::Hash;
use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::{Run, RunFile};

use crate::merge::{ByKey, ByRank, Merge, merge_by_key};
use crate::relay::Portable;
use crate::view::View;
use crate::{Error, Query};

impl Query<'_> {
    /// Reduces each selected rank to a summary and merges those, in parallel, and on a cluster if there is one.
    pub(crate) fn reduce<T: Merge + Default + Portable>(
        &self,
        summarize: impl Fn(&View<'_>) -> io::Result<T> + Sync,
    ) -> Result<T, Error> {
        match self.relay {
            Some(relay) => relay.pass(&self.remarks, |files| self.reduce_here(files, &summarize)),
            None => self.reduce_here(0..self.run.files.len(), &summarize),
        }
    }

    /// The same for amounts by key, which take no more room for many ranks than for one.
    pub(crate) fn sum<K: Hash + Eq + Portable, V: Merge + Portable, Entries: IntoIterator<Item = (K, V)>>(
        &self,
        entries: impl Fn(&View<'_>) -> io::Result<Entries> + Sync,
    ) -> Result<ByKey<K, V>, Error> {
        self.reduce(|view| entries(view).map(merge_by_key))
    }

    /// The same for summaries that stay apart, in rank order.
    pub(crate) fn summarize<T: Portable>(&self, summarize: impl Fn(&View<'_>) -> T + Sync) -> Result<Vec<T>, Error> {
        self.try_summarize(|view| Ok(summarize(view)))
    }

    /// The same for a summary that reads the rank's file again.
    pub(crate) fn try_summarize<T: Portable>(
        &self,
        summarize: impl Fn(&View<'_>) -> io::Result<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.reduce(|view| Ok(ByRank::of(view, summarize(view)?))).map(ByRank::in_order)
    }

    /// Takes something of each selected rank that cannot leave this machine, which so reads every file. Like a visit, it
    /// must come after a question's last [`Self::reduce`], or each machine of a cluster would repeat it.
    pub(crate) fn gather<T: Send>(&self, take: impl Fn(&View<'_>) -> T + Sync) -> Result<Vec<T>, Error> {
        self.try_gather(|view| Ok(take(view)))
    }

    pub(crate) fn try_gather<T: Send>(
        &self,
        take: impl Fn(&View<'_>) -> io::Result<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.reduce_here(0..self.run.files.len(), &|view| Ok(ByRank::of(view, take(view)?))).map(ByRank::in_order)
    }

    /// Visits the selected ranks one at a time on this machine, until `visit` has had enough.
    pub(crate) fn visit(&self, visit: impl FnMut(&View<'_>) -> Result<ControlFlow<()>, Error>) -> Result<(), Error> {
        self.visit_where(|_| true, visit)
    }

    /// The same for some of them. Only their files are read.
    pub(crate) fn visit_where(
        &self,
        is_wanted: impl Fn(u32) -> bool,
        mut visit: impl FnMut(&View<'_>) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        for file in self.files().filter(|file| file.ranks.iter().any(|&rank| is_wanted(rank))) {
            let traces = self.traces(file)?;
            for view in self.views(file, &traces).filter(|view| is_wanted(view.rank)) {
                if visit(&view)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Asks the same of each selected file as if it were the whole run, and holds it in memory meanwhile.
    pub(crate) fn for_each_file(&self, ask: impl Fn(&Query<'_>) -> Result<(), Error> + Sync) -> Result<(), Error> {
        let of_file = |file: &&RunFile| {
            let files = vec![RunFile { contents: Arc::new(self.traces(file)?), ..(*file).clone() }];
            let (run, mut alone) = (Run { name: self.run.name.clone(), files, unreadable: Vec::new() }, self.afresh());
            (alone.run, alone.relay) = (&run, None);
            ask(&alone)
        };
        self.files().collect::<Vec<_>>().chunks(batch()).try_for_each(|batch| batch.par_iter().try_for_each(of_file))
    }

    fn reduce_here<T: Merge + Default + Send>(
        &self,
        positions: Range<usize>,
        summarize: &(dyn Fn(&View<'_>) -> io::Result<T> + Sync),
    ) -> Result<T, Error> {
        let of_file = |&(file_position, file): &(usize, &RunFile)| {
            let named = |error| Error::Input(io::Error::other(format!("{}: {error}", file.info.path.display())));
            let (traces, mut all) = (self.traces(file)?, T::default());
            for mut view in self.views(file, &traces) {
                view.file_position = file_position;
                all.merge(summarize(&view).map_err(named)?);
            }
            Ok(all)
        };
        let files = self.run.files.iter().enumerate();
        let files: Vec<_> = files.filter(|&(at, file)| positions.contains(&at) && self.has_file(file)).collect();
        let mut all = T::default();
        for batch in files.chunks(batch()) {
            batch.par_iter().map(of_file).collect::<Result<Vec<_>, Error>>()?.into_iter().for_each(|it| all.merge(it));
        }
        Ok(all)
    }
}

/// The files that are read at a time. Without a limit, a thread that waits within one file would load the next, and all
/// would be in memory at once.
fn batch() -> usize {
    2 * rayon::current_num_threads()
}
