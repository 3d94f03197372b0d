//! Joins the begins and ends of spans that are written as two events.

use foldhash::HashMap;
use steplens_model::{Diagnostics, Mark, WidePs, words::counted};

use super::records::{Lane, Part, Point, Records, Stamp, push_span};

/// Replaces the begins and ends among `records.points` by spans. Gives where the end of each lies in the file,
/// after where its begin does, in file order.
pub fn join(records: &mut Records, diagnostics: &mut Diagnostics) -> Vec<(u64, u64)> {
    let is_edge = |(_, point): &mut (Stamp, Point)| !matches!(point, Point::Flow { .. } | Point::Sample(_));
    let mut edges: Vec<_> = records.points.extract_if(.., is_edge).collect();
    edges.sort_by_key(|(stamp, _)| stamp.time);
    let last_time = edges.last().map_or(0, |(stamp, _)| stamp.time);

    let mut calls: Vec<Vec<(Stamp, Point)>> = vec![Vec::new(); records.threads.len()];
    let mut in_flight: HashMap<_, Vec<(Stamp, Point)>> = HashMap::default();
    let (mut pairs, mut unopened) = (Vec::new(), 0);
    for (stamp, point) in edges {
        let open = match point {
            Point::AsyncBegin { id, is_local } | Point::AsyncEnd { id, is_local } => {
                let process = is_local.then(|| records.threads[stamp.thread as usize].pid.clone());
                in_flight.entry((records.labels[stamp.label as usize].category.clone(), process, id)).or_default()
            }
            _ => &mut calls[stamp.thread as usize],
        };
        let name = |stamp: Stamp| &records.labels[stamp.label as usize].name;
        let begin = match point {
            Point::End => open.pop(),
            // Spans of one id nest, but need not end in order.
            Point::AsyncEnd { .. } => {
                let newest_first = open.iter().rev().take(64).position(|&(begin, _)| name(begin) == name(stamp));
                open.len().checked_sub(1 + newest_first.unwrap_or(0)).map(|position| open.remove(position))
            }
            _ => {
                open.push((stamp, point));
                continue;
            }
        };
        match begin {
            Some((begin, how)) => {
                add(records, begin, how, stamp.time, Mark::Sound);
                pairs.push((begin.source, stamp.source));
            }
            None => {
                let mut label = records.labels[stamp.label as usize].clone();
                label.is_instant = true;
                let label = records.labels.insert_full(label).0 as u32;
                add(records, Stamp { label, ..stamp }, point, stamp.time, Mark::Sound);
                unopened += 1;
            }
        }
    }

    let mut left_open: Vec<_> = calls.into_iter().chain(in_flight.into_values()).flatten().collect();
    left_open.sort_by_key(|(stamp, _)| stamp.source);
    left_open.into_iter().for_each(|(begin, how)| add(records, begin, how, last_time, Mark::LeftOpen));
    if unopened > 0 {
        diagnostics
            .notes
            .push(format!("{} began before the recording; only the end is kept", counted(unopened, "span")));
    }
    pairs.sort_unstable();
    pairs
}

fn add(records: &mut Records, begin: Stamp, how: Point, end: WidePs, mark: Mark) {
    let (part, correlation) = match how {
        Point::Begin { part, correlation } => (part, correlation),
        Point::End => (Part::Main, None),
        _ => (Part::Async, None),
    };
    let lane = Lane::new(begin.thread, part, begin.time);
    let spans = records.lanes.entry(lane).or_default();
    let span = push_span(spans, lane, begin, Some(end - begin.time), correlation) as usize;
    spans.mark[span] = spans.mark[span].max(mark);
}
