//! What allocators hold over time.

pub mod allocators;
mod peak;
pub mod timeline;

use std::io;

use steplens_model::memory::Allocator;

use crate::allocators::Selected;
use crate::relay::Portable;
use crate::{Column, Error, Options, Query, Setting, Table, Takes, Unit, Value};

pub static TABLES: &[&Table] = &[&allocators::TABLE, &timeline::TABLE, &peak::TABLE];

const WHEN_EMPTY: &str = "no allocation was recorded; give PyTorch's profiler `profile_memory=True`, or dump a memory \
                          snapshot. JAX and TensorFlow record the allocators of GPUs and TPUs in `*.xplane.pb`";

const ALLOCATOR: Column = Column::new("allocator", Unit::Text, "The producer's name for it, else its device's");

const ONLY: Setting = Setting::new("allocator", Takes::Text, "Only the allocator of this name");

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

/// The first two cells of every row.
fn key(Selected { view, allocator, .. }: &Selected<'_>) -> [Value<'static>; 2] {
    [Value::Integer(view.rank.into()), Value::Text(allocator.name.clone().into())]
}
