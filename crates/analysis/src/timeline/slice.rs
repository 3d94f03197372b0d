//! What some tracks look like in a stretch of time, within a budget.

use std::cmp::Reverse;

use indexmap::IndexSet;
use steplens_model::{Interval, LabelId, Ps, WidePs};

use super::derived::Joiner;
use super::paint::{Item, Painter, Scale};
use super::{Rank, Source, Timeline};
use crate::{Cancel, Error, display_name, hue};

/// Longer names are shortened; an event's details have the whole.
const NAME_CHARS: usize = 80;

/// A counter's point takes about as many bytes as this many items.
const POINT_COST: usize = 4;

/// A stretch of the run on so many pixels.
#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    /// The time at the left edge, after the start of the run.
    pub from: WidePs,
    /// The time at the right edge, which is later.
    pub to: WidePs,
    /// At least 1.
    pub width: u32,
}

/// How much a slice may hold.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Short spans merge over ever more pixels until there are no more items than this.
    pub items: usize,
    /// The widest items are named until their distinct names take this many bytes.
    pub name_bytes: usize,
    /// Narrower items are not named.
    pub named_width: u32,
}

/// The picture of one track.
#[derive(Clone, Debug, PartialEq)]
pub enum Drawn {
    /// For each item of each row: its distance from the one before, its length, its hue plus 16 times its density,
    /// and one more than the position of its name, or 0.
    Rows(Vec<Vec<[u32; 4]>>),
    /// A counter's pixels, with the least, greatest and last value in each.
    Points(Vec<[f64; 4]>),
}

/// The picture of some tracks.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// The names that items refer to.
    pub names: Vec<String>,
    /// In the order in which they were asked for.
    pub tracks: Vec<Drawn>,
}

/// A track that is asked for.
struct Wanted<'a> {
    rank: &'a Rank,
    source: &'a Source,
    rows: usize,
    scale: Scale,
}

/// A track's picture before it is named.
#[derive(Default)]
struct Sketch {
    rows: Vec<Vec<Item>>,
    points: Option<Vec<[f64; 4]>>,
}

impl Timeline {
    /// Draws `tracks`, each an id and whether only its first row is wanted. This takes no other thread, so it is
    /// never held up by a run that is loading.
    pub fn slice(
        &self,
        tracks: &[(usize, bool)],
        viewport: Viewport,
        budget: Budget,
        cancel: &Cancel,
    ) -> Result<Slice, Error> {
        let want = |&(id, is_collapsed): &(usize, bool)| {
            let (rank, source) = self.lane(id)?;
            let window = Interval { start: rank.local(viewport.from), end: rank.local(viewport.to) };
            let scale = Scale {
                window,
                origin: (rank.offset + WidePs::from(window.start) - viewport.from) as f64,
                ps_per_pixel: (viewport.to - viewport.from) as f64 / f64::from(viewport.width),
                width: viewport.width,
            };
            let rows = (0..).take_while(|&row| rank.row(source, row).is_some() && (row == 0 || !is_collapsed)).count();
            Ok(Wanted { rank, source, rows, scale })
        };
        let wanted: Vec<_> = tracks.iter().map(want).collect::<Result<_, Error>>()?;

        // Counts give an upper bound on the items, which bursts of work fall well short of.
        let counts: Vec<usize> = wanted.iter().flat_map(Wanted::spans_per_row).collect();
        let bound =
            |grain: u32| counts.iter().map(|&count| count.min((viewport.width / grain) as usize)).sum::<usize>();
        let mut grain = 1;
        while grain < viewport.width && bound(grain) > budget.items.saturating_mul(2) {
            grain *= 2;
        }
        loop {
            cancel.check()?;
            let mut room = if grain < viewport.width { budget.items } else { usize::MAX };
            match wanted.iter().map(|track| track.sketch(grain, &mut room)).collect() {
                Some(sketches) => return Ok(name(&wanted, sketches, budget)),
                None => grain *= 2,
            }
        }
    }
}

impl<'a> Wanted<'a> {
    fn spans_per_row(&self) -> impl Iterator<Item = usize> {
        let rows = (0..self.rows).filter_map(|row| self.rank.row(self.source, row));
        rows.map(|(spans, row)| row.begun(spans, self.scale.window.end) - row.begun(spans, self.scale.window.start))
    }

    /// None if it needs more items than there is `room` for.
    fn sketch(&self, grain_pixels: u32, room: &mut usize) -> Option<Sketch> {
        let (trace, mut sketch) = (self.rank.trace(), Sketch::default());
        if let Source::Counter(counter, extremes) = self.source {
            let points = sketch.points.insert(extremes.points(self.rank.counter(*counter), &self.scale, grain_pixels));
            *room = room.checked_sub(points.len() * POINT_COST)?;
        }
        let (window, grain) = (self.scale.window, (self.scale.ps_per_pixel * f64::from(grain_pixels)) as Ps);
        for position in 0..self.rows {
            let ((spans, row), mut painter) = (self.rank.row(self.source, position)?, Painter::new(self.scale, grain));
            if let Source::Derived(_, line, _) = *self.source {
                let mut joiner = Joiner { line, row: position, catalog: &trace.catalog, grain, open: None };
                row.visit(spans, window, grain, &mut |piece| {
                    joiner.add(piece).into_iter().for_each(|whole| painter.add(whole))
                });
                joiner.finish().into_iter().for_each(|whole| painter.add(whole));
            } else {
                row.visit(spans, window, grain, &mut |piece| painter.add(piece));
            }
            let mut items = painter.finish();
            items.dedup_by(|item, before| {
                let is_alike = item.density > 0
                    && (before.right, before.density, before.label) == (item.left, item.density, item.label);
                before.right = if is_alike { item.right } else { before.right };
                is_alike
            });
            *room = room.checked_sub(items.len())?;
            sketch.rows.push(items);
        }
        Some(sketch)
    }

    fn text(&self, row: usize, label: LabelId) -> &'a str {
        let trace = self.rank.trace();
        match *self.source {
            Source::Steps(_) => &trace.steps[label as usize].name,
            Source::Derived(_, line, _) => line.text(row, label, &trace.catalog).map_or("", |(_, shown)| shown),
            _ => trace.catalog.name(label),
        }
    }

    fn hue(&self, row: usize, label: LabelId) -> u8 {
        match self.source {
            Source::Steps(_) => hue::STEP,
            Source::Derived(..) => hue::of_name(self.text(row, label)),
            _ => self.rank.hues[label as usize],
        }
    }
}

fn name(wanted: &[Wanted<'_>], sketches: Vec<Sketch>, budget: Budget) -> Slice {
    let is_nameable = |item: &Item| item.density == 0 && item.right - item.left >= budget.named_width;
    let mut nameable = Vec::new();
    for (track, sketch) in wanted.iter().zip(&sketches) {
        for (row, items) in sketch.rows.iter().enumerate() {
            nameable.extend(
                items
                    .iter()
                    .filter(|item| is_nameable(item))
                    .map(|item| (item.right - item.left, track.text(row, item.label))),
            );
        }
    }
    nameable.sort_by_key(|&(width, _)| Reverse(width));
    let (mut texts, mut names, mut bytes) = (IndexSet::<_, foldhash::fast::RandomState>::default(), Vec::new(), 0);
    for (_, text) in nameable {
        if bytes < budget.name_bytes && texts.insert(text) {
            names.push(display_name(text, NAME_CHARS));
            bytes += names[names.len() - 1].len() + 3;
        }
    }

    let draw = |(track, sketch): (&Wanted<'_>, Sketch)| {
        let draw_row = |(row, items): (usize, &Vec<Item>)| {
            let ends = std::iter::once(0).chain(items.iter().map(|item| item.right));
            let encode = |(item, end_before): (&Item, u32)| {
                let name = is_nameable(item).then(|| texts.get_index_of(track.text(row, item.label))).flatten();
                let style = u32::from(track.hue(row, item.label)) + 16 * u32::from(item.density);
                [item.left - end_before, item.right - item.left, style, name.map_or(0, |position| position as u32 + 1)]
            };
            items.iter().zip(ends).map(encode).collect()
        };
        sketch.points.map_or_else(|| Drawn::Rows(sketch.rows.iter().enumerate().map(draw_row).collect()), Drawn::Points)
    };
    Slice { names, tracks: wanted.iter().zip(sketches).map(draw).collect() }
}
