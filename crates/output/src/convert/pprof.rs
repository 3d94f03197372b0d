//! A pprof profile: time or memory by stack.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prost::Message;
use steplens_analysis::{Error, Quantity, Query, StackFrame, Stacks, demangle, stacks};
use steplens_formats::pprof::proto::{Function, Label, Line, Location, Mapping, Profile, Sample, ValueType};
use steplens_model::{PS_PER_NS, WidePs};

/// Each sample spells out its whole stack, so of a deeper one only the innermost frame and the outermost are kept.
const DEEPEST: usize = 512;

/// Writes those of `wanted` that the selected part of the run has, as the values of one compressed profile. Gives them.
pub fn of_query(query: &Query<'_>, wanted: &[Quantity], out: &mut dyn Write) -> Result<Vec<Quantity>, Error> {
    let all = stacks(query, wanted)?;
    let has = |quantity| all.iter().flat_map(|stacks| &stacks.charges).any(|charge| charge.quantity == quantity);
    let quantities: Vec<_> = wanted.iter().copied().filter(|&quantity| has(quantity)).collect();
    if !quantities.is_empty() {
        write(query, &all, &quantities, out).map_err(Error::Output)?;
    }
    Ok(quantities)
}

/// A message may come in parts, so the samples go out one by one and the tables last.
fn write(query: &Query<'_>, all: &[Stacks], quantities: &[Quantity], out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::new(GzEncoder::new(out, Compression::fast()));
    let mut tables = Tables::default();
    tables.text("");
    let sample_types: Vec<_> = quantities.iter().map(|&quantity| tables.value_type(quantity)).collect();
    let shown = quantities.iter().position(|&quantity| quantity == Quantity::Device).unwrap_or(0);
    let opening = Profile {
        default_sample_type: sample_types[shown].name,
        sample_types,
        comments: vec![tables.text("steplens")],
        time_ns: query.run.start_since_epoch().map_or(0, nanoseconds),
        duration_ns: nanoseconds(
            query.selected_time().map_err(io::Error::other)?.map_or(query.duration(), |time| time.end - time.start),
        ),
        ..Profile::default()
    };
    out.write_all(&opening.encode_to_vec())?;
    for stacks in all {
        let callers = callers(&stacks.frames);
        let mut locations = vec![None; stacks.frames.len()];
        for charge in &stacks.charges {
            let path = std::iter::successors(Some(charge.frame), |&frame| callers[frame]);
            let location = |at: usize| *locations[at].get_or_insert_with(|| tables.location(&stacks.frames[at]));
            let location_ids = path.map(location).collect();
            let amount = if charge.quantity.is_time() { nanoseconds(charge.amount) } else { narrow(charge.amount) };
            let values = quantities.iter().map(|&it| if it == charge.quantity { amount } else { 0 }).collect();
            let mut labels = vec![tables.label("rank", &stacks.rank.to_string())];
            labels.extend(charge.allocator.as_deref().map(|name| tables.label("allocator", name)));
            let samples = vec![Sample { location_ids, values, labels }];
            out.write_all(&Profile { samples, ..Profile::default() }.encode_to_vec())?;
        }
    }
    out.write_all(&tables.into_profile().encode_to_vec())?;
    out.into_inner()?.finish().map(drop)
}

/// The caller that each frame is written under.
fn callers(frames: &[StackFrame]) -> Vec<Option<usize>> {
    let (mut callers, mut depths) = (Vec::<Option<usize>>::new(), Vec::new());
    for frame in frames {
        let caller =
            frame.caller.and_then(|caller| if depths[caller] < DEEPEST { Some(caller) } else { callers[caller] });
        depths.push(caller.map_or(1, |caller| depths[caller] + 1));
        callers.push(caller);
    }
    callers
}

fn narrow(amount: i128) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}

fn nanoseconds(time: WidePs) -> i64 {
    narrow((time + WidePs::from(PS_PER_NS / 2)) / WidePs::from(PS_PER_NS))
}

/// A text's id is its position. Those of the others are one more.
#[derive(Default)]
struct Tables {
    texts: IndexSet<String, RandomState>,
    /// By name and file.
    functions: IndexSet<(i64, i64), RandomState>,
    /// By function and line.
    locations: IndexSet<(u64, u32), RandomState>,
}

impl Tables {
    fn text(&mut self, text: &str) -> i64 {
        self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.to_owned()).0) as i64
    }

    fn value_type(&mut self, quantity: Quantity) -> ValueType {
        let unit = if quantity.is_time() { "nanoseconds" } else { "bytes" };
        ValueType { name: self.text(quantity.name()), unit: self.text(unit) }
    }

    fn label(&mut self, key: &str, text: &str) -> Label {
        Label { key: self.text(key), text: self.text(text), ..Label::default() }
    }

    fn location(&mut self, frame: &StackFrame) -> u64 {
        let (file, line) = frame.source.as_ref().map_or(("", 0), |(file, line)| (file, *line));
        let function = (self.text(&demangle(&frame.name)), self.text(file));
        let function = self.functions.insert_full(function).0 as u64 + 1;
        self.locations.insert_full((function, line)).0 as u64 + 1
    }

    fn into_profile(self) -> Profile {
        // With no system name, pprof leaves a name as it is, rather than strip it of all that is in brackets.
        let function = |((name, file), id)| Function { id, name, file, ..Function::default() };
        let location = |((function_id, line), id): ((u64, u32), u64)| Location {
            id,
            mapping_id: 1,
            lines: vec![Line { function_id, line: line.into() }],
            ..Location::default()
        };
        Profile {
            mappings: vec![Mapping {
                id: 1,
                has_functions: true,
                has_files: true,
                has_lines: true,
                ..Mapping::default()
            }],
            locations: self.locations.into_iter().zip(1..).map(location).collect(),
            functions: self.functions.into_iter().zip(1..).map(function).collect(),
            strings: self.texts.into_iter().map(String::into_bytes).collect(),
            ..Profile::default()
        }
    }
}
