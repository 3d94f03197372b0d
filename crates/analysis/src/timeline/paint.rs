//! Turns the pieces of a row into whole pixels. Short ones merge; none is dropped.

use steplens_model::{Interval, LabelId, Ps};

use super::row::Piece;

/// Maps a trace's time to pixels.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub window: Interval,
    /// The time at pixel 0, which may lie beyond what a trace's time can hold.
    pub origin: f64,
    pub ps_per_pixel: f64,
    pub width: u32,
}

impl Scale {
    #[inline]
    pub fn pixel(&self, time: Ps) -> f64 {
        (((time - self.window.start) as f64 + self.origin) / self.ps_per_pixel).clamp(0.0, self.width.into())
    }
}

/// A run of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub left: u32,
    pub right: u32,
    pub label: LabelId,
    /// 0 for a single span, else the eighths of it that its spans cover, at least 1.
    pub density: u8,
}

pub struct Painter {
    scale: Scale,
    grain: Ps,
    /// Short pieces that began within a grain of each other, and the most that one of them covers.
    cluster: Option<(Piece, Ps)>,
    items: Vec<Item>,
}

impl Painter {
    pub fn new(scale: Scale, grain: Ps) -> Self {
        Self { scale, grain, cluster: None, items: Vec::new() }
    }

    /// Takes the next piece in time order.
    #[inline]
    pub fn add(&mut self, piece: Piece) {
        match &mut self.cluster {
            Some((cluster, most))
                if piece.time.duration() <= self.grain && piece.time.start - cluster.time.start < self.grain =>
            {
                cluster.time.end = cluster.time.end.max(piece.time.end);
                cluster.covered = cluster.covered.saturating_add(piece.covered);
                cluster.is_single = false;
                if piece.covered > *most {
                    (cluster.label, *most) = (piece.label, piece.covered);
                }
            }
            _ => {
                self.flush();
                if piece.time.duration() > self.grain {
                    self.place(piece)
                } else {
                    self.cluster = Some((piece, piece.covered))
                }
            }
        }
    }

    pub fn finish(mut self) -> Vec<Item> {
        self.flush();
        self.items
    }

    fn flush(&mut self) {
        if let Some((cluster, _)) = self.cluster.take() {
            self.place(cluster);
        }
    }

    fn place(&mut self, piece: Piece) {
        let mut left = (self.scale.pixel(piece.time.start) as u32).min(self.scale.width - 1);
        let right = ((self.scale.pixel(piece.time.end) + 0.5) as u32).max(left + 1);
        let eighths = 8.0 * piece.covered as f64 / (f64::from(right - left) * self.scale.ps_per_pixel);
        let density = if piece.is_single { 0 } else { ((eighths + 0.5) as u8).clamp(1, 8) };
        if let Some(before) = self.items.last_mut().filter(|before| before.right > left) {
            // Where two want one pixel the later gets it, unless that would leave the earlier with none.
            left = left.max(before.left + 1);
            if left >= right || right < before.right {
                before.density = before.density.max(density).max(1);
                return;
            }
            before.right = left;
        }
        self.items.push(Item { left, right, label: piece.label, density });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use steplens_model::{Layout, Mark, Span, Spans};

    use super::*;
    use crate::timeline::row::rows;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        /// Against looking at every span.
        #[test]
        fn no_span_vanishes_and_no_item_is_invented(
            steps in prop::collection::vec((0..14_u32, 0..14_u32), 1..900),
            from in 0..200_000_i64,
            ps_per_pixel in 1..3000_i64,
            grain_pixels in 1..5_i64,
        ) {
            let (mut spans, mut now) = (Spans::default(), 0);
            for (gap, length) in steps {
                let (start, duration) = (now + (1 << gap) / 2, (1 << length) / 2);
                spans.push(Span { start, duration, label: 0, source: 0, mark: Mark::Sound });
                now = start + duration;
            }
            let (window, grain) = (Interval { start: from, end: from + 300 * ps_per_pixel }, grain_pixels * ps_per_pixel);
            let scale = Scale { window, origin: 0.0, ps_per_pixel: ps_per_pixel as f64, width: 300 };
            let mut painter = Painter::new(scale, grain);
            rows(&spans, Layout::Stream)[0].visit(&spans, window, grain, &mut |piece| painter.add(piece));
            let items = painter.finish();

            prop_assert!(items.iter().all(|item| item.left < item.right && item.right <= 300));
            prop_assert!(items.windows(2).all(|pair| pair[0].right <= pair[1].left));
            let visible: Vec<_> = spans.sound().filter_map(|(_, _, time)| time.clip(window)).map(|time| (scale.pixel(time.start), scale.pixel(time.end))).collect();
            for &(left, right) in &visible {
                prop_assert!(items.iter().any(|item| f64::from(item.left) <= left + 1.0 && right <= f64::from(item.right) + 1.5));
            }
            let (edge, near) = (grain_pixels as f64 + 1.0, |pixel: u32, to: f64| (f64::from(pixel) - to).abs() <= 2.0);
            for item in items.iter().filter(|item| (edge..300.0 - edge).contains(&item.left.into())) {
                prop_assert!(visible.iter().any(|&(left, _)| near(item.left, left)));
            }
        }
    }
}
