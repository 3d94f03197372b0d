//! A loaded run, with what has been worked out from it.
//!
//! A large run has more ranks than anyone would pan through, or more than fit in memory. Each question about it is a
//! pass over many files, so its timeline is made for a few ranks at a time, and nothing is worked out unasked.

use std::sync::Arc;

use steplens_analysis::timeline::{CommonClock, Timeline};
use steplens_analysis::{Cancel, Error, Listing, NumberSet, Query, Rules, Selection, Value, tables_with_rows};
use steplens_model::{Run, RunFile, Trace};

use crate::cache::{Cache, Once};
use crate::embedded::Embedded;
use crate::flames::{self, By};
use crate::refusal::Refusal;

/// A run with more ranks than this is large.
pub const MANY_RANKS: usize = 64;

/// The most ranks on one timeline, of a run that is not in memory.
const MOST_OPENED: usize = 16;

/// Enough for the steps of a thousand ranks beside the tables of some other pages.
const KEPT_LISTING_BYTES: usize = 192 << 20;
const KEPT_REPLY_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct OpenRun {
    run: Run,
    rules: Arc<Rules>,
    ranks: Vec<u32>,
    is_in_memory: bool,
    clock: Once<CommonClock>,
    flame_kinds: Once<Vec<(String, By)>>,
    embedded: Once<Embedded>,
    timelines: Cache<Timeline>,
    listings: Cache<Listing>,
    replies: Cache<String>,
}

impl OpenRun {
    /// The least recently used timelines are dropped above `timeline_bytes`.
    pub fn new(run: Run, rules: Arc<Rules>, timeline_bytes: usize) -> Self {
        Self {
            ranks: run.ranks(),
            is_in_memory: run.files.iter().all(|file| file.contents.resident().is_some()),
            run,
            rules,
            clock: Once::default(),
            flame_kinds: Once::default(),
            embedded: Once::default(),
            timelines: Cache::new(timeline_bytes),
            listings: Cache::new(KEPT_LISTING_BYTES),
            replies: Cache::new(KEPT_REPLY_BYTES),
        }
    }

    pub fn is_large(&self) -> bool {
        !self.is_in_memory || self.ranks.len() > MANY_RANKS
    }

    pub fn query<'a>(&'a self, selection: &'a Selection, cancel: &'a Cancel) -> Result<Query<'a>, Refusal> {
        Ok(Query::new(&self.run, selection, &self.rules)?.until(cancel))
    }

    /// The ranks on the timeline, or none for all: those that are `wanted`, else the first of a run that is not in memory.
    pub fn opened(&self, wanted: Option<NumberSet>) -> Result<Option<Vec<u32>>, Refusal> {
        let Some(wanted) = wanted else {
            return Ok((!self.is_in_memory).then(|| self.ranks.iter().copied().take(1).collect()));
        };
        let ranks: Vec<u32> = self.ranks.iter().copied().filter(|&rank| wanted.contains(rank)).collect();
        match ranks.len() {
            0 => Err(Refusal::bad_request(format!("no rank {wanted}; there are {}", NumberSet::of(&self.ranks)))),
            count if count > MOST_OPENED && !self.is_in_memory => Err(Refusal::bad_request(format!(
                "this run is not in memory, so at most {MOST_OPENED} of its ranks can be open at once, not {count}"
            ))),
            _ => Ok(Some(ranks)),
        }
    }

    /// The timeline of the [`Self::opened`] ranks, on the clock of the whole run.
    pub fn timeline(&self, ranks: Option<&[u32]>, cancel: &Cancel) -> Result<Arc<Timeline>, Refusal> {
        let weigh = |it: &Timeline| it.heap_bytes() + if self.is_in_memory { 0 } else { it.trace_bytes() };
        self.timelines.get(format!("{ranks:?}"), weigh, || {
            let clock = self.clock.get(|| Ok(CommonClock::of(&self.query(&Selection::default(), cancel)?)?))?;
            let selection = Selection { ranks: ranks.map(NumberSet::of), ..Selection::default() };
            Ok(Timeline::on_clock(&self.query(&selection, cancel)?, &clock)?)
        })
    }

    pub fn embedded(&self) -> Result<Arc<Embedded>, Refusal> {
        self.embedded.get(|| Ok(Embedded::of(&self.run)?))
    }

    pub fn flame_kinds(&self, cancel: &Cancel) -> Result<Arc<Vec<(String, By)>>, Refusal> {
        self.flame_kinds.get(|| Ok(flames::kinds(&self.query(&Selection::default(), cancel)?)?))
    }

    /// The names of the tables that have rows; for a large run, in a sample of its files.
    pub fn available(&self, cancel: &Cancel) -> Result<Vec<&'static str>, Refusal> {
        let (sample, all) = (self.is_large().then(|| sample(&self.run)).transpose()?, Selection::default());
        let query = Query::new(sample.as_ref().unwrap_or(&self.run), &all, &self.rules)?.until(cancel);
        Ok(tables_with_rows(&query)?.iter().map(|table| table.name).collect())
    }

    /// The listing for `key`. Requests for several of its pages at once make it only once.
    pub fn listing(
        &self,
        key: String,
        make: impl FnOnce() -> Result<Listing, Refusal>,
    ) -> Result<Arc<Listing>, Refusal> {
        // A cell's text is taken to be as large as the cell.
        let weigh = |listing: &Listing| listing.rows.len() * listing.greatest.len() * 2 * size_of::<Value<'_>>();
        self.listings.get(key, weigh, make)
    }

    /// The text of the reply for `key`.
    pub fn reply(&self, key: String, make: impl FnOnce() -> Result<String, Refusal>) -> Result<Arc<String>, Refusal> {
        self.replies.get(key, String::len, make)
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        let files = self.run.files.iter().filter_map(|file| file.contents.resident());
        let traces: usize = files.map(|traces| traces.iter().map(Trace::heap_bytes).sum::<usize>()).sum();
        traces + self.timelines.heap_bytes() + self.listings.heap_bytes() + self.replies.heap_bytes()
    }
}

/// The first and the last file, which are different stages of a pipeline, read once for all tables.
fn sample(run: &Run) -> Result<Run, Error> {
    let read = |file: &RunFile| -> Result<RunFile, Error> {
        Ok(RunFile { contents: Arc::new(file.contents.traces().map_err(Error::Input)?), ..file.clone() })
    };
    let mut files = run.files.iter().filter(|file| !file.ranks.is_empty());
    let files = [files.next(), files.next_back()].into_iter().flatten().map(read).collect::<Result<_, _>>()?;
    Ok(Run { name: run.name.clone(), files, unreadable: Vec::new() })
}
