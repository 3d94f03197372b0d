//! A run in memory, with what has been worked out from it.

use std::sync::{Arc, Mutex, OnceLock};

use steplens_analysis::timeline::Timeline;
use steplens_analysis::{Listing, Query, Rules, Selection, Value, tables_with_rows};
use steplens_model::{Run, Trace};

use crate::embedded::Embedded;
use crate::library::lock;
use crate::refusal::Refusal;

/// Enough for the tables on one page, and for going back to the one before.
const KEPT_LISTINGS: usize = 8;
const KEPT_LISTING_BYTES: usize = 128 << 20;

type Answer<T> = Arc<OnceLock<Result<Arc<T>, Refusal>>>;

#[derive(Debug)]
pub struct OpenRun {
    run: Run,
    rules: Arc<Rules>,
    timeline: OnceLock<Result<Timeline, Refusal>>,
    available: OnceLock<Result<Vec<&'static str>, Refusal>>,
    embedded: OnceLock<Result<Embedded, Refusal>>,
    /// By all that they depend on, the most recently used last.
    listings: Mutex<Vec<(String, Answer<Listing>)>>,
}

impl OpenRun {
    pub fn new(run: Run, rules: Arc<Rules>) -> Self {
        let (timeline, available, embedded) = Default::default();
        Self { run, rules, timeline, available, embedded, listings: Mutex::default() }
    }

    pub fn query<'a>(&'a self, selection: &'a Selection) -> Result<Query<'a>, Refusal> {
        Ok(Query::new(&self.run, selection, &self.rules)?)
    }

    pub fn timeline(&self) -> Result<&Timeline, Refusal> {
        self.timeline
            .get_or_init(|| Ok(Timeline::new(&self.query(&Selection::default())?)?))
            .as_ref()
            .map_err(Refusal::clone)
    }

    pub fn embedded(&self) -> Result<&Embedded, Refusal> {
        self.embedded.get_or_init(|| Ok(Embedded::of(&self.run)?)).as_ref().map_err(Refusal::clone)
    }

    /// The names of the tables that have rows.
    pub fn available(&self) -> Result<Vec<&'static str>, Refusal> {
        let find =
            || Ok(tables_with_rows(&self.query(&Selection::default())?)?.iter().map(|table| table.name).collect());
        self.available.get_or_init(find).clone()
    }

    /// The listing for `key`. Requests for several of its pages at once make it only once.
    pub fn listing(
        &self,
        key: String,
        make: impl FnOnce() -> Result<Listing, Refusal>,
    ) -> Result<Arc<Listing>, Refusal> {
        let answer = {
            let mut listings = lock(&self.listings);
            let known =
                listings.iter().position(|(other, _)| *other == key).map(|position| listings.remove(position).1);
            while listings.len() >= KEPT_LISTINGS || listing_bytes(&listings) > KEPT_LISTING_BYTES {
                listings.remove(0);
            }
            let answer = known.unwrap_or_default();
            listings.push((key, Arc::clone(&answer)));
            answer
        };
        answer.get_or_init(|| make().map(Arc::new)).clone()
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        let files = self.run.files.iter().filter_map(|file| file.contents.traces().ok());
        let traces: usize = files.map(|traces| traces.iter().map(Trace::heap_bytes).sum::<usize>()).sum();
        traces
            + self.timeline.get().into_iter().flatten().map(Timeline::heap_bytes).sum::<usize>()
            + listing_bytes(&lock(&self.listings))
    }
}

fn listing_bytes(listings: &[(String, Answer<Listing>)]) -> usize {
    let made = listings.iter().filter_map(|(_, answer)| answer.get()?.as_ref().ok());
    // A cell's text is taken to be as large as the cell.
    made.map(|listing| listing.rows.len() * listing.greatest.len() * 2 * size_of::<Value<'_>>()).sum()
}
