//! Puts a track's spans in order, in place.
//!
//! Producers write most spans in order and the rest late, such as a range when it ends. Only the late ones are sorted.

use std::cmp::Reverse;

use crate::{Link, Ps, Spans, partition_near};

impl Spans {
    /// Puts the spans in start order, longer first, then in file order. If any moved, gives each one's new position.
    pub fn sort(&mut self) -> Option<Vec<u32>> {
        let keys = || self.start.iter().zip(&self.duration).map(|(&start, &duration)| (start, Reverse(duration)));
        if keys().is_sorted() {
            return None;
        }
        let (moved_to, late) = self.places();
        permute(&mut self.start, &moved_to, &late);
        permute(&mut self.duration, &moved_to, &late);
        permute(&mut self.label, &moved_to, &late);
        self.source.columns().for_each(|half| permute(half, &moved_to, &late));
        permute(&mut self.mark, &moved_to, &late);
        reorder(&mut self.links, &moved_to);
        Some(moved_to)
    }

    /// Each span's new position, and the old positions of those that move towards the front.
    fn places(&self) -> (Vec<u32>, Vec<u32>) {
        const LATE: u32 = u32::MAX;
        let tie = |old: usize| (Reverse(self.duration[old]), self.source.get(old));
        let precedes = |(start, old): (Ps, usize), (other_start, other): (Ps, usize)| {
            start < other_start || (start == other_start && tie(old) < tie(other))
        };
        let (mut moved_to, mut late, mut latest) = (vec![0; self.len()], Vec::new(), (Ps::MIN, 0));
        for (old, &start) in self.start.iter().enumerate() {
            if precedes((start, old), latest) {
                late.push((start, old as u32));
                moved_to[old] = LATE;
            } else {
                latest = (start, old);
            }
        }
        if !sort_if_nearly_sorted(&mut late) {
            // Other producers write a few long sorted runs, which the stable sort merges in near-linear time.
            late.sort_by_key(|&(start, _)| start);
        }
        for ties in late.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            ties.sort_by_key(|&(_, old)| tie(old as usize));
        }

        // From the back, so that a late span is passed before it gets its place.
        let (mut new, mut left) = (self.len() as u32, &late[..]);
        for (old, &start) in self.start.iter().enumerate().rev() {
            if moved_to[old] == LATE {
                continue;
            }
            while let [before @ .., (last_start, last)] = left
                && !precedes((*last_start, *last as usize), (start, old))
            {
                (new, left) = (new - 1, before);
                moved_to[*last as usize] = new;
            }
            new -= 1;
            moved_to[old] = new;
        }
        left.iter().zip(0..).for_each(|(&(_, old), new)| moved_to[old as usize] = new);
        let forward = late.iter().map(|&(_, old)| old).filter(|&old| moved_to[old as usize] < old).collect();
        (moved_to, forward)
    }
}

/// A stable sort by insertion, which gives up once spans have to move more than a few places each.
fn sort_if_nearly_sorted(order: &mut [(Ps, u32)]) -> bool {
    const MOVES_PER_SPAN: usize = 8;
    let mut moves = 0;
    for from in 1..order.len() {
        let (item, mut to) = (order[from], from);
        while to > 0 && order[to - 1].0 > item.0 {
            order[to] = order[to - 1];
            to -= 1;
        }
        order[to] = item;
        moves += from - to;
        if moves / MOVES_PER_SPAN > from + 1024 {
            return false;
        }
    }
    true
}

/// Values that move towards the back land on those that have moved already. Only the others need saving.
fn permute<T: Copy>(column: &mut [T], moved_to: &[u32], forward: &[u32]) {
    let saved: Vec<T> = forward.iter().map(|&old| column[old as usize]).collect();
    for (old, &new) in moved_to.iter().enumerate().rev() {
        column[old.max(new as usize)] = column[old];
    }
    for (&old, value) in forward.iter().zip(saved) {
        column[moved_to[old as usize] as usize] = value;
    }
}

/// Gives the links their spans' new positions, and puts them in that order.
fn reorder(links: &mut Vec<Link>, moved_to: &[u32]) {
    let (mut late, mut latest) = (Vec::new(), 0);
    links.retain_mut(|link| {
        link.span = moved_to[link.span as usize];
        latest = latest.max(link.span);
        late.extend((link.span < latest).then_some(*link));
        link.span == latest
    });
    late.sort_by_key(|link| link.span);
    let mut timely = links.len();
    links.extend_from_slice(&late);
    for (before, &link) in late.iter().enumerate().rev() {
        let place = partition_near(&links[..timely], timely, |other| other.span <= link.span);
        links.copy_within(place..timely, place + before + 1);
        (links[place + before], timely) = (link, place);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LinkSide, LinkSpace, Mark, Span};

    #[test]
    fn slight_and_great_disorder_sort_as_a_plain_sort_does() {
        for (jitter, pace, sources) in [(3, 1, 5000), (40, 1, 5000), (100_000, 1, 5000), (4, 0, 3), (9, 1, 7)] {
            let noise = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            let row = |it: u64| {
                let (start, duration) = ((it * pace + noise(it) % jitter) as Ps, (noise(it) / jitter % 3) as Ps);
                let mark = if it.is_multiple_of(5) { Mark::LeftOpen } else { Mark::Sound };
                Span { start, duration, label: it as u32, source: (it % sources) << 30, mark }
            };
            let spans_of = |rows: &[Span]| {
                let mut spans = Spans::default();
                for &row in rows {
                    let (span, id) = (spans.push(row), row.label.into());
                    let link = |side| Link { span, side, space: LinkSpace::LAUNCH, id };
                    spans.links.extend([LinkSide::Effect, LinkSide::Cause].map(link).iter().take(id as usize % 3));
                }
                spans
            };
            let mut rows: Vec<_> = (0..5000).map(row).collect();
            let mut spans = spans_of(&rows);
            let moved_to = spans.sort().unwrap();
            rows.sort_by_key(|row| (row.start, Reverse(row.duration), row.source));
            assert_eq!(spans, spans_of(&rows));
            assert!(rows.iter().zip(0..).all(|(row, new)| moved_to[row.label as usize] == new));
        }
    }
}
