//! Turns frames into whole [`Item`]s one at a time, holding only the ranges that are open.
//!
//! The order is that of spark-rapids' converter: in each frame the calls, the ranges that end there, kernels, copies,
//! fills and overheads.

use std::io;

use foldhash::{HashMap, HashSet};
use steplens_activity::{Device, Dropped, Frame, Marker, MarkerData, Name};

use super::facts::Facts;
use super::item::{Annotation, Extent, Item};
use super::naming::{Place, text};
use super::pairs::{Edge, Pair, Pairs, Start};
use super::tally::Tally;

/// Takes an item, and what the stream has told so far.
pub type Visit<'v> = dyn FnMut(&Item<'_>, &Facts) -> io::Result<()> + 'v;

/// The name and the domain.
type Names = (Box<str>, Box<str>);

#[derive(Default)]
pub struct Walk {
    facts: Facts,
    pairs: Pairs<Names>,
    /// By the marker's id, until its range is handed on.
    data: HashMap<i32, MarkerData>,
    /// The ids whose data was taken early, from the frame that follows.
    taken_early: HashSet<i32>,
    last_time: u64,
}

fn sound<'a, R: steplens_activity::Record<'a>>(frame: &Frame<'a>) -> impl Iterator<Item = R> + use<'a, R> {
    frame.records().into_iter().flatten().flatten()
}

impl Walk {
    pub fn frame(
        &mut self,
        frame: &Frame<'_>,
        next: Option<&Frame<'_>>,
        tally: &mut Tally,
        visit: &mut Visit<'_>,
    ) -> io::Result<()> {
        tally.each(frame, |it: Device, _| self.facts.add_device(&it));
        tally.each(frame, |it: Name, _| self.facts.add_name(&it));
        tally.each(frame, |_: Dropped, _| {});
        let taken = std::mem::take(&mut self.taken_early);
        tally.each(frame, |it: MarkerData, _| self.data.extend((!taken.contains(&it.id)).then_some((it.id, it))));
        next.into_iter().for_each(|next| self.look_ahead(next));

        let mut outcome = Ok(());
        let mut step = |step: &mut dyn FnMut() -> io::Result<()>| {
            if outcome.is_ok() {
                outcome = step();
            }
        };
        tally.each(frame, |it, _| step(&mut || self.item(Item::Call(it), visit)));
        tally.each(frame, |it, _| step(&mut || self.marker(&it, visit)));
        tally.each(frame, |it, _| step(&mut || self.item(Item::Kernel(it), visit)));
        tally.each(frame, |it, _| step(&mut || self.item(Item::Copy(it), visit)));
        tally.each(frame, |it, _| step(&mut || self.item(Item::Fill(it), visit)));
        tally.each(frame, |it, _| step(&mut || self.item(Item::Overhead(it), visit)));
        outcome
    }

    /// A frame can be closed between a marker and its data.
    fn look_ahead(&mut self, next: &Frame<'_>) {
        let mut late: HashMap<i32, MarkerData> = sound(next).map(|data: MarkerData| (data.id, data)).collect();
        if !late.is_empty() {
            for marker in sound::<Marker>(next).filter(|marker| Edge::of(marker.flags) != Edge::End) {
                late.remove(&marker.id);
            }
            self.taken_early.extend(late.keys());
            self.data.extend(late);
        }
    }

    fn item(&mut self, item: Item<'_>, visit: &mut Visit<'_>) -> io::Result<()> {
        self.last_time = self.last_time.max(item.times().1);
        visit(&item, &self.facts)
    }

    fn marker(&mut self, marker: &Marker<'_>, visit: &mut Visit<'_>) -> io::Result<()> {
        let (id, time, place) = (marker.id, marker.timestamp, Place::of(marker.object_id));
        let start = || Start { id, time, place, facts: (text(marker.name).into(), text(marker.domain).into()) };
        self.last_time = self.last_time.max(time);
        let pair = match Edge::of(marker.flags) {
            Edge::Start => self.pairs.start(start()),
            Edge::End => self.pairs.end(id, time, place),
            Edge::Mark => return self.annotation(&start(), time, Extent::Mark, visit),
        };
        let Some(Pair { start, end, is_nested }) = pair else { return Ok(()) };
        self.annotation(&start, end, if is_nested { Extent::Nested } else { Extent::Crossing }, visit)
    }

    fn annotation(&mut self, start: &Start<Names>, end: u64, extent: Extent, visit: &mut Visit<'_>) -> io::Result<()> {
        let (Start { id, time: start, place, facts: (name, domain) }, facts) = (start, &self.facts);
        let (data, start, place) = (self.data.remove(id), *start, *place);
        let category_name = data.and_then(|data| facts.category_name(domain, data.category));
        visit(&Item::Annotation(Annotation { name, domain, place, start, end, extent, data, category_name }), facts)
    }

    /// Hands on the ranges that never ended.
    pub fn finish(mut self, tally: &mut Tally, visit: &mut Visit<'_>) -> io::Result<Facts> {
        let (unfinished, unopened) = std::mem::take(&mut self.pairs).finish();
        (tally.unfinished, tally.unopened) = (unfinished.len() as u64, unopened);
        for start in &unfinished {
            self.annotation(start, self.last_time, Extent::Unfinished, visit)?;
        }
        Ok(self.facts)
    }
}
