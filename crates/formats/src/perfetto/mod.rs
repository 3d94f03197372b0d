//! Reads Perfetto's protobuf traces of track events, in one pass.

mod annotations;
mod arguments;
mod clocks;
mod collect;
mod directory;
mod fields;
mod lane;
mod legacy;
mod links;
pub mod own;
mod packets;
pub mod proto;
mod recognise;
mod restore;
mod sequence;
mod tracks;

use std::collections::BTreeMap;
use std::sync::Arc;

use steplens_model::words::counted;
use steplens_model::{ArgumentSource, Diagnostics, Framework, Kind, PS_PER_NS, Run, WidePs, clamp_time};

use self::arguments::PacketArguments;
use self::collect::{Collector, Reader};
use self::lane::Key;
use self::packets::{Damage, Splitter};
pub(crate) use self::recognise::recognises;
use crate::chrome::kineto;
use crate::input::{Seekable, Stream};
use crate::read::Decoded;
use crate::{Cause, ReadOptions, finish};

pub(crate) fn read_seekable(file: Seekable, options: &ReadOptions) -> Result<Decoded, Cause> {
    let collected = collect(options, file.blocks(options.block_bytes))?;
    conclude(collected, options.arguments.then_some(file))
}

pub(crate) fn read_stream(stream: &mut Stream, options: &ReadOptions) -> Result<Decoded, Cause> {
    if options.arguments {
        stream.keep_copy()?;
    }
    let collected = collect(options, |block| stream.read(options.block_bytes, block))?;
    conclude(collected, stream.take_copy()?)
}

fn collect(
    options: &ReadOptions,
    fill: impl FnMut(&mut Vec<u8>) -> Result<(), Cause>,
) -> Result<(Collector, Splitter), Cause> {
    let (mut reader, mut splitter) = (Reader::default(), Splitter::default());
    (reader.collector.texts.keeps_all, splitter.keeps_unpacked) = (options.arguments, options.arguments);
    splitter.split(fill, |packet, position| reader.add(packet, position))?;
    Ok((reader.collector, splitter))
}

fn conclude((mut collector, mut splitter): (Collector, Splitter), file: Option<Seekable>) -> Result<Decoded, Cause> {
    let mut pairs = Vec::new();
    collector.lanes.values_mut().for_each(|lane| lane.close(collector.last_time, &mut pairs));
    pairs.sort_unstable();
    let mut diagnostics = describe_damage(&collector, &splitter.damage);
    if collector.lanes.is_empty() && !diagnostics.warnings.is_empty() {
        return Err(Cause::Unusable(diagnostics.warnings.join("; ")));
    }
    let Collector { lanes, directory, labels, clocks, texts, tally, .. } = collector;
    let (mut catalog, mut own, mut foreign) = (labels.catalog, BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (key, lane) in lanes {
        let described = if let (Key::Described(uuid), Some(_)) = (key, lane.origin_ns) {
            directory.tracks.get(&uuid)
        } else {
            None
        };
        match described.and_then(|track| track.place.as_ref()) {
            Some(place) => own.entry(place.trace).or_default().push((place, lane)),
            None => foreign.push((key, lane)),
        }
    }
    let restore = |(id, rank)| restore::trace(rank, own.remove(id).unwrap_or_default(), &mut catalog);
    let mut traces: Vec<_> = directory.ranks.iter().map(restore).collect();
    let restored = traces.len();
    if restored == 0 || !foreign.is_empty() {
        traces.push(tracks::lay_out(foreign, &directory, &mut catalog));
    }

    let arguments = match file {
        Some(file) => {
            let files = [Some(file), splitter.take_copy()?];
            Some(Arc::new(PacketArguments { files, segments: splitter.segments, texts, pairs })
                as Arc<dyn ArgumentSource>)
        }
        None => None,
    };
    let to_date = clocks.to_date.map(|ns| WidePs::from(clocks::clamp(ns)) * WidePs::from(PS_PER_NS));
    let catalog = Arc::new(catalog);
    for (position, trace) in traces.iter_mut().enumerate() {
        (trace.catalog, trace.arguments) = (Arc::clone(&catalog), arguments.clone());
        if position < restored {
            finish::settle_as_marked(trace, &mut diagnostics);
        } else {
            let launches = finish::settle(trace, clamp_time(-trace.origin), &mut diagnostics);
            finish::steps::find(trace, &launches, false);
        }
        trace.origin += to_date.filter(|shift| Run::is_since_epoch(trace.origin + shift)).unwrap_or(0);
    }
    number_ranks(&mut traces);

    let (mut categories, first) =
        (catalog.labels().iter().filter(|it| it.kind != Kind::Other), directory.ranks.values().next());
    let framework = match first {
        Some(rank) => Framework::ALL.into_iter().find(|it| rank.framework.as_deref() == Some(it.name())),
        None => categories
            .any(|it| catalog.optional(it.category).is_some_and(kineto::is_own_category))
            .then_some(Framework::PyTorch),
    };
    let host = first.and_then(|rank| rank.host.clone());
    let host = host.filter(|host| directory.ranks.values().all(|rank| rank.host.as_ref() == Some(host)));
    let world_size = first.and_then(|rank| rank.world_size);
    Ok(Decoded { traces, framework, host, world_size, records: tally.events, diagnostics })
}

/// The traces of one file need distinct ranks, also where files were joined end to end.
fn number_ranks(traces: &mut [steplens_model::Trace]) {
    let ranks: foldhash::HashSet<u32> = traces.iter().filter_map(|trace| trace.rank).collect();
    if traces.len() > 1 && ranks.len() < traces.len() {
        traces.iter_mut().zip(0..).for_each(|(trace, rank)| trace.rank = Some(rank));
    }
}

fn describe_damage(collector: &Collector, damage: &Damage) -> Diagnostics {
    let (tally, nameless) = (&collector.tally, collector.labels.nameless);
    let strays = collector.lanes.values().map(|lane| lane.strays.len() as u64).sum();
    let tell = |faults: &[(u64, &str, &str)]| {
        let found = faults.iter().filter(|(count, ..)| *count > 0);
        found.map(|(count, noun, text)| text.replace("{}", &counted(*count, noun))).collect()
    };
    let warnings = tell(&[
        (damage.gaps, "place", "skipped bytes that are no packets in {}"),
        (tally.broken, "packet", "dropped {} with broken fields"),
        (tally.losses, "place", "the writer lost packets in {}; a larger buffer avoids that"),
        (tally.stateless, "event", "dropped {} whose names or clocks were in packets that are lost or overwritten"),
        (nameless, "event", "kept {} whose interned name is missing"),
        (tally.incomplete, "event", "dropped {} with no time or of an unknown type"),
        (damage.is_cut.into(), "packet", "the file is cut short inside a packet, which is dropped"),
    ]);
    let notes = tell(&[
        (strays, "slice", "{} began before the recording; an end has no name, so it is left out"),
        (tally.of_system, "packet", "only track events are read, not the {} of kernel events, samples or GPU counters"),
    ]);
    let dropped =
        damage.gaps + tally.broken + tally.losses + tally.stateless + tally.incomplete + u64::from(damage.is_cut);
    Diagnostics { repaired: nameless + u64::from(damage.is_cut), dropped, warnings, notes, ..Diagnostics::default() }
}
