//! Reads Trace Event JSON: PyTorch's traces, those exported from XLA and TensorFlow, and any other.

mod arguments;
mod collect;
mod document;
mod event;
pub mod export;
pub mod kineto;
mod labels;
mod listing;
mod pairs;
mod parallel;
mod processes;
mod records;
mod settled;
mod tracks;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use steplens_model::words::{counted, grouped};
use steplens_model::{ArgumentSource, Diagnostics, Framework, clamp_time};

use self::document::{Damage, Document};
use self::processes::Dialect;
use self::records::Tally;
use crate::finish::{self, steps};
use crate::input::{Seekable, Stream};
use crate::json::{Repair, integer};
use crate::limits::MAX_JSON_DEPTH;
use crate::read::Decoded;
use crate::text::without_mark;
use crate::turns::lock;
use crate::{Cause, ReadOptions, xla};

/// Whether `head` could begin a JSON object or list. Only reading on tells whether it is a trace.
pub fn recognises(head: &[u8]) -> bool {
    let text = without_mark(head).trim_ascii_start();
    matches!(text.first(), Some(b'{' | b'['))
}

pub fn read_seekable(file: Seekable, options: &ReadOptions) -> Result<Decoded, Cause> {
    let (next, size) = (AtomicU64::new(0), options.block_bytes as u64);
    let threads = rayon::current_num_threads().min(file.len().div_ceil(size) as usize);
    let document = parallel::read(threads, |block| {
        let number = next.fetch_add(1, Relaxed);
        let was_read = file.read(number * size..(number + 1) * size, block);
        file.advance(block.len());
        ((number, number * size), was_read)
    })?;
    finish_document(document, options.arguments.then_some(file))
}

/// One thread at a time decompresses, while the others scan what it gave.
pub fn read_stream(stream: &mut Stream, options: &ReadOptions) -> Result<Decoded, Cause> {
    if options.arguments {
        stream.keep_copy()?;
    }
    let shared = Mutex::new((&mut *stream, (0, 0)));
    let document = parallel::read(rayon::current_num_threads(), |block| {
        let (stream, next) = &mut *lock(&shared);
        let was_read = stream.read(options.block_bytes, block);
        (std::mem::replace(next, (next.0 + 1, next.1 + block.len() as u64)), was_read)
    })?;
    finish_document(document, stream.take_copy()?)
}

fn finish_document(document: Document, file: Option<Seekable>) -> Result<Decoded, Cause> {
    let Document { mut records, header, damage, .. } = document;
    let tally = records.tally.clone();
    let mut diagnostics = describe_damage(&tally, &damage);
    if tally.events == 0 && !diagnostics.warnings.is_empty() {
        return Err(Cause::Unusable(diagnostics.warnings.join("; ")));
    }
    kineto::recorded_faults(&header, &mut diagnostics);
    let pairs = pairs::join(&mut records, &mut diagnostics);
    let is_kineto = records.labels.iter().filter_map(|label| label.category.as_deref()).any(kineto::is_own_category);
    let tracks::Laid { mut traces, origin, dialects } = tracks::lay_out(records, &header);

    let is_xla = !is_kineto && dialects.iter().any(|dialect| matches!(dialect, Dialect::Xla(_)));
    let base = header.get("baseTimeNanoseconds").and_then(integer).and_then(|base| i64::try_from(base).ok());
    let arguments = file.map(|file| Arc::new(arguments::EventArguments { file, pairs }) as Arc<dyn ArgumentSource>);
    for trace in &mut traces {
        trace.origin = origin + i128::from(base.unwrap_or(0)) * 1000;
        trace.rank = trace.rank.or(kineto::distributed(&header, "rank"));
        trace.arguments = arguments.clone();
        let stored = header.get(export::MEMBER).and_then(|member| settled::stored_steps(member, trace, origin));
        let launches = match stored {
            Some(_) => finish::settle_with_own_marks(trace, &mut diagnostics),
            None => finish::settle(trace, clamp_time(-origin), &mut diagnostics),
        };
        if is_xla {
            xla::find_steps(trace, &launches, &mut diagnostics)
        } else {
            steps::find(trace, &launches, false)
        }
        stored.into_iter().for_each(|steps| settled::restore(trace, steps, &launches));
    }
    if is_xla && !header.contains_key(export::MEMBER) && tally.entries >= 1_000_000 {
        diagnostics
            .notes
            .push("XLA's export to JSON drops events past a cap; the `.xplane.pb` file has them all".to_owned());
    }

    let framework = match traces.first() {
        _ if let Some(member) = header.get(export::MEMBER) => export::framework(member),
        _ if is_kineto || header.contains_key("deviceProperties") => Some(Framework::PyTorch),
        Some(trace) if is_xla => Some(xla::framework(&trace.catalog)),
        _ => dialects.contains(&Dialect::TensorFlowOps).then_some(Framework::TensorFlow),
    };
    let host = header.get("host_name").and_then(|host| host.as_str()).map(str::to_owned);
    let world_size = kineto::distributed(&header, "world_size");
    Ok(Decoded { traces, framework, host, world_size, records: tally.entries, diagnostics })
}

fn describe_damage(tally: &Tally, damage: &Damage) -> Diagnostics {
    let mut warnings = Vec::new();
    if tally.repaired > 0 {
        let kinds = Repair::ALL.iter().zip(tally.repairs).filter(|&(_, count)| count > 0);
        let kinds: Vec<_> =
            kinds.map(|(repair, count)| format!("{} with {}", grouped(count), repair.describe())).collect();
        warnings.push(format!("repaired {} of invalid JSON: {}", counted(tally.repaired, "record"), kinds.join(", ")));
    }
    if damage.gaps > 0 {
        let why = if damage.is_too_deep {
            format!("nested more than {MAX_JSON_DEPTH} deep or beyond repair")
        } else {
            "beyond repair".to_owned()
        };
        warnings.push(format!(
            "skipped JSON that is {why} in {}, first at byte {}",
            counted(damage.gaps, "place"),
            damage.first_gap
        ));
    }
    if tally.incomplete > 0 {
        warnings.push(format!("dropped {} with no phase or no time", counted(tally.incomplete, "record")));
    }
    if tally.unknown > 0 {
        warnings.push(format!("dropped {} of an unknown phase", counted(tally.unknown, "event")));
    }
    if damage.is_cut {
        let lost = if damage.is_cut_in_record { " inside an event, which is dropped" } else { "" };
        warnings.push(format!("the file is cut short{lost}"));
    }
    Diagnostics {
        repaired: tally.repaired + u64::from(damage.is_cut),
        dropped: damage.gaps + tally.incomplete + tally.unknown + u64::from(damage.is_cut_in_record),
        warnings,
        ..Diagnostics::default()
    }
}
