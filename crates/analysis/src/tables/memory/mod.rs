//! What allocators hold over time.

mod allocators;
mod peak;
mod timeline;

use std::io;
use std::sync::Arc;

use steplens_model::memory::{Action, Allocator, Detail, Event, Level, Live, LiveBlocks, Origin, Site};
use steplens_model::words::grouped;

use super::power::{ALWAYS, is_within};
use crate::relay::Portable;
use crate::view::View;
use crate::{Column, Error, Options, Query, Setting, Table, Takes, Unit, Value};

pub static TABLES: &[&Table] = &[&allocators::TABLE, &timeline::TABLE, &peak::TABLE];

const WHEN_EMPTY: &str = "no allocation was recorded; give PyTorch's profiler `profile_memory=True`, or dump a memory \
                          snapshot. JAX and TensorFlow record the allocators of GPUs and TPUs in `*.xplane.pb`";

const ALLOCATOR: Column = Column::new("allocator", Unit::Text, "The producer's name for it, else its device's");

const ONLY: Setting = Setting::new("allocator", Takes::Text, "Only the allocator of this name");

/// An allocator under a selection.
pub struct Selected<'a> {
    view: &'a View<'a>,
    pub allocator: Allocator,
    /// The positions of the selected events; at least one.
    chosen: Vec<usize>,
}

/// The rows that `make` makes of each allocator that has a selected event.
fn rows<Row: Portable>(
    query: &Query<'_>,
    options: &Options,
    make: impl Fn(&Selected<'_>) -> io::Result<Vec<Row>> + Sync,
) -> Result<impl Iterator<Item = Row>, Error> {
    let only = options.text(ONLY);
    let ranks = query.try_summarize(|view| {
        let Some(source) = &view.trace.allocators else { return Ok(Vec::new()) };
        let of_allocator = |allocator: Allocator| {
            let name = allocator.name.clone();
            let selected = only.is_none_or(|only| only == name).then(|| Selected::new(view, allocator)).flatten();
            Ok((name, selected.map(|selected| make(&selected)).transpose()?.unwrap_or_default()))
        };
        source.allocators(view.trace)?.into_iter().map(of_allocator).collect()
    })?;
    let names: indexmap::IndexSet<&str> = ranks.iter().flatten().map(|(name, _)| name.as_str()).collect();
    if let Some(only) = only.filter(|only| !names.is_empty() && !names.contains(only)) {
        return Err(Error::Request(format!("no allocator `{only}`; there are: {}", Vec::from_iter(names).join(", "))));
    }
    Ok(ranks.into_iter().flatten().flat_map(|(_, rows)| rows))
}

impl<'a> Selected<'a> {
    pub fn new(view: &'a View<'a>, allocator: Allocator) -> Option<Self> {
        let times = view.selected(ALWAYS);
        let is_selected = |event: &Event| match (&event.block.origin, event.time) {
            (&Origin::Span(span), _) => view.has_span(view.trace.track_of(span), span.span as usize),
            (_, Some(time)) => is_within(&times, time),
            (_, None) => times.intervals() == [ALWAYS],
        };
        let chosen: Vec<_> = (0..allocator.events.len()).filter(|&at| is_selected(&allocator.events[at])).collect();
        let this = Self { view, allocator, chosen };
        this.allocator.caveat.into_iter().for_each(|caveat| view.remarks.note(caveat));
        if let Some(failed) = this.events().find(|event| event.action == Action::OutOfMemory) {
            let (name, asked) = (&this.allocator.name, grouped(failed.block.bytes.unwrap_or(0)));
            let used = grouped(failed.level.used);
            view.remarks.note(format!(
                "{name} of rank {} ran out of memory when it was asked for {asked} bytes, with {used} in use",
                view.rank
            ));
        }
        (!this.chosen.is_empty()).then_some(this)
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.chosen.iter().map(|&position| &self.allocator.events[position])
    }

    /// The position of the last of `positions` at which use is highest. Later, more of the live blocks are known.
    fn highest(&self, positions: &[usize]) -> usize {
        positions.iter().copied().max_by_key(|&position| self.allocator.events[position].level.used).unwrap_or(0)
    }

    /// The level at the selected peak, and the blocks of which anything is known that were live then.
    pub fn at_peak(&self) -> (Level, Vec<Live<'_>>) {
        let (peak, mut live) = (self.highest(&self.chosen), LiveBlocks::new(&self.allocator));
        for event in &self.allocator.events[..=peak] {
            live.apply(event);
        }
        let mut live = live.into_blocks();
        live.retain(|(block, time)| time.is_some() || !matches!(block.origin, Origin::Unknown));
        (self.allocator.events[peak].level, live)
    }

    fn sites(&self, origins: &[Origin], detail: Detail) -> io::Result<Vec<Arc<Site>>> {
        let trace = self.view.trace;
        trace.allocators.as_ref().map_or(Ok(Vec::new()), |source| source.sites(trace, origins, detail))
    }

    /// The first two cells of every row.
    fn key(&self) -> [Value<'static>; 2] {
        [Value::Integer(self.view.rank.into()), Value::Text(self.allocator.name.clone().into())]
    }
}
