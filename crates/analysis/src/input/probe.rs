//! Finds the spans that only an argument tells apart, without reading the arguments of all.

use std::io;

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::{Attribute, Datum, Kind, KindSet, LabelId, SpanRef, Track};

use crate::view::View;

/// More than one, since a program may give its own range the name of the call inside it.
const SAMPLES: u8 = 8;

/// The host's labels of no known kind for which `read` makes something of `argument` in one of the first spans on a
/// track.
pub fn labels_with<T: Send>(
    view: &View<'_>,
    argument: Attribute,
    read: impl Fn(&Datum<'_>) -> Option<T> + Sync,
) -> io::Result<HashMap<LabelId, T>> {
    const PLAIN: KindSet = KindSet::of(&[Kind::Other, Kind::Step]);
    let trace = view.trace;
    let is_plain: Vec<bool> = trace.catalog.labels().iter().map(|label| PLAIN.contains(label.kind)).collect();
    let of_track = |(position, track): (usize, &Track)| {
        let mut seen: HashMap<LabelId, u8> = HashMap::default();
        let first = track.spans.sound().filter(|&(_, label, _)| {
            is_plain[label as usize] && {
                let seen = seen.entry(label).or_default();
                *seen = seen.saturating_add(1);
                *seen <= SAMPLES
            }
        });
        first.map(|(span, ..)| SpanRef { track: position as u32, span: span as u32 }).collect::<Vec<_>>()
    };
    let is_wanted = |track: &Track| track.device.is_none() && track.kinds.intersects(PLAIN);
    let tracks = trace.tracks.par_iter().enumerate().filter(|(_, track)| is_wanted(track));
    let samples: Vec<SpanRef> = tracks.flat_map_iter(of_track).collect();
    let found =
        trace.map_attributes(&samples, &[argument], |span, values| Some((trace.label_id(span), read(&values[0])?)))?;
    Ok(found.into_iter().flatten().collect())
}
