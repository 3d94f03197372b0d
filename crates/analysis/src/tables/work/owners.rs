//! Groups kernels and copies by their name, their op and some of their attributes.

use std::hash::Hash;
use std::io;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Datum, KindSet, LabelId, Track, WidePs};

use crate::calls::{Calls, Sites, is_op};
use crate::merge::{ByKey, Heaviest, Merge, merge_by_key, sum};
use crate::relay::Portable;
use crate::totals::Totals;
use crate::view::View;
use crate::{Error, Query, demangle};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key<Shape> {
    pub name: String,
    pub op: Option<String>,
    pub hlo_op: Option<String>,
    pub program_id: Option<u64>,
    pub shape: Shape,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    pub totals: Totals,
    /// The bytes of the spans that state theirs, and the whole time of those.
    pub moved: (Option<i128>, WidePs),
    pub source: Heaviest,
}

impl Merge for Group {
    fn merge(&mut self, other: Self) {
        self.totals.merge(other.totals);
        self.moved = (sum(self.moved.0, other.moved.0), self.moved.1 + other.moved.1);
        self.source.merge(other.source);
    }
}

/// Makes a span's shape, and the bytes that it moved, of its attributes.
pub type Read<Shape> = fn(&[Datum<'_>]) -> (Shape, Option<u64>);

/// The groups of the device work of `kinds`, over all ranks, by total time.
pub fn groups<Shape: Clone + Hash + Ord + Portable + Sync>(
    query: &Query<'_>,
    kinds: KindSet,
    wanted: &[Attribute],
    read: Read<Shape>,
) -> Result<Vec<(Key<Shape>, Group)>, Error> {
    Ok(query.sum(|view| of_rank(view, kinds, wanted, read))?.ranked(|group| group.totals.total()))
}

/// A span's label, those of the op and the site of its launch, and its shape.
type Local<Shape> = (LabelId, Option<LabelId>, Option<LabelId>, Shape);

fn of_rank<Shape: Clone + Hash + Ord + Send + Sync>(
    view: &View<'_>,
    kinds: KindSet,
    wanted: &[Attribute],
    read: Read<Shape>,
) -> io::Result<Vec<(Key<Shape>, Group)>> {
    let (trace, catalog) = (view.trace, &*view.trace.catalog);
    let spans = view.find(Track::is_device_work, |label| kinds.contains(label.kind));
    // Only PyTorch, whose events have categories, leaves it to the launch to tell the op.
    let is_followed = spans.first().is_some_and(|&span| trace.label(span).category.is_some());
    let calls = is_followed.then(|| Calls::new(trace)).transpose()?;
    let sites = calls.as_ref().map(Sites::new);
    let tasks = trace.fold_attributes(&spans, wanted, |found: &mut ByKey<Local<Shape>, Group>, position, values| {
        let (span, (shape, bytes)) = (spans[position], read(values));
        let launch = calls.as_ref().and_then(|calls| Some((calls, calls.origin_of(span)?)));
        let op = launch.and_then(|(calls, launch)| calls.stack(launch).find(|&call| is_op(trace.label(call), catalog)));
        let site = calls.as_ref().zip(sites.as_ref()).and_then(|(calls, sites)| sites.of(calls, span));
        let group = found.entry((trace.label_id(span), op.map(|op| trace.label_id(op)), site, shape)).or_default();
        group.totals.add(view.interval(span).duration());
        if let Some(bytes) = bytes {
            group.moved =
                (sum(group.moved.0, Some(bytes.into())), group.moved.1 + WidePs::from(trace.interval(span).duration()));
        }
    })?;
    let named = |((id, op, site, shape), group): (Local<Shape>, Group)| {
        let (label, hlo) = (catalog[id], catalog[id].hlo.map(|hlo| catalog[hlo]));
        let source = catalog.optional(hlo.and_then(|hlo| hlo.source)).map(str::to_owned);
        let key = Key {
            name: demangle(catalog.name(id)).into_owned(),
            op: catalog.optional(label.op).or(op.map(|op| catalog.name(op))).map(str::to_owned),
            hlo_op: hlo.map(|hlo| catalog[hlo.name].to_owned()),
            program_id: hlo.and_then(|hlo| hlo.program_id),
            shape,
        };
        let source = Heaviest::new(source.or_else(|| sites.as_ref()?.source(site)), group.totals.total());
        (key, Group { source, ..group })
    };
    Ok(Vec::from_iter(merge_by_key(tasks.into_iter().flatten())).into_par_iter().map(named).collect())
}
