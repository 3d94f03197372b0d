//! The selected part of an allocator's history.

use std::io;
use std::sync::Arc;

use steplens_model::Interval;
use steplens_model::memory::{Action, Allocator, Detail, Event, Level, Live, LiveBlocks, Origin, Site};
use steplens_model::words::grouped;

use crate::view::View;

/// An allocator under a selection.
pub struct Selected<'a> {
    pub view: &'a View<'a>,
    pub allocator: Allocator,
    /// The positions of the selected events; at least one.
    pub chosen: Vec<usize>,
}

impl<'a> Selected<'a> {
    pub fn new(view: &'a View<'a>, allocator: Allocator) -> Option<Self> {
        let times = view.selected(Interval::ALWAYS);
        let is_selected = |event: &Event| match (&event.block.origin, event.time) {
            (&Origin::Span(span), _) => view.has_span(view.trace.track_of(span), span.span as usize),
            (_, Some(time)) => times.contains(time),
            (_, None) => times.intervals() == [Interval::ALWAYS],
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
    pub fn highest(&self, positions: &[usize]) -> usize {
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

    pub fn sites(&self, origins: &[Origin], detail: Detail) -> io::Result<Vec<Arc<Site>>> {
        let trace = self.view.trace;
        trace.allocators.as_ref().map_or(Ok(Vec::new()), |source| source.sites(trace, origins, detail))
    }
}
