//! The facts of single spans that stay in the file until an analysis asks for them.

use std::borrow::Cow;
use std::fmt::Debug;
use std::io;

use rayon::prelude::*;

use crate::{ArgumentSink, SpanRef, Trace};

/// The arguments of a span, by name.
pub type Arguments = serde_json::Map<String, serde_json::Value>;

/// A fact of a span, in words that hold for every producer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// A kernel's blocks in each dimension.
    Grid,
    /// A block's threads in each dimension.
    Block,
    /// Registers of a thread.
    Registers,
    /// Bytes of a block's shared memory: all of it, or the static part if the dynamic one is recorded apart.
    SharedBytes,
    /// See `SharedBytes`.
    DynamicSharedBytes,
    /// The percentage of a core's warps that a kernel's resources allow.
    TheoreticalOccupancy,
    /// The percentage that it is thought to have reached, given the size of its grid.
    EstimatedOccupancy,
    /// What a copy or a fill moved.
    CopiedBytes,
    /// Text that tells what kinds of memory a copy is between, if its name does not.
    MemoryKinds,
    /// The elements that a collective takes.
    MessageInput,
    /// The elements that it gives.
    MessageOutput,
    /// Their type.
    MessageType,
    /// The members of its group.
    GroupSize,
    /// Of a wait, the launch id of the host's call that asked for it.
    WaitingCall,
    /// The number of the stream that it is on or for.
    WaitingStream,
    /// That of the stream whose event it waits for.
    AwaitedStream,
    /// How a `tf.function` ran: `traced`, `eager` or otherwise, and after a dash its compiler.
    FunctionMode,
    /// The XLA instruction that stands for all that are compiled to the same code.
    DeduplicatedName,
    /// The dimensions of each argument of an op, as nested lists.
    InputDims,
    /// The type of each argument, as a list.
    InputTypes,
    /// The value of each argument that is no tensor, as a list of texts.
    InputValues,
    /// What an op of the forward pass and its backward op have in common.
    Sequence,
    /// The Python frames around an op, innermost first, with `;` between.
    CallStack,
    /// The bytes that one execution of an op moves over a path, where the producer tells the paths apart.
    Traffic(DataPath),
    /// A fact that only one producer has, under that producer's name for it.
    Named(&'static str),
}

/// A way between a device's cores and one of its memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DataPath {
    /// To or from the main memory.
    Main,
    CmemRead,
    CmemWrite,
    VmemRead,
    VmemWrite,
}

impl DataPath {
    /// Every path, in the order of their numbers.
    pub const ALL: [Self; 5] = [Self::Main, Self::CmemRead, Self::CmemWrite, Self::VmemRead, Self::VmemWrite];
}

/// The value of an [`Attribute`]. Producers write the same fact as a number or as text, so ask for what you need.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Datum<'a> {
    /// It was not recorded.
    #[default]
    Missing,
    /// A whole number.
    Integer(i128),
    /// Any other number.
    Real(f64),
    /// Text, or a list or an object as JSON.
    Text(Cow<'a, str>),
    /// An encoded message.
    Bytes(Cow<'a, [u8]>),
}

impl Datum<'_> {
    /// As a whole number.
    #[inline]
    pub fn integer(&self) -> Option<i128> {
        match self {
            &Self::Integer(integer) => Some(integer),
            Self::Text(text) => text.parse().ok().or_else(|| Some(self.real()? as i128)),
            _ => Some(self.real()? as i128),
        }
    }

    /// As a size or a count.
    #[inline]
    pub fn unsigned(&self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    /// As a finite number.
    pub fn real(&self) -> Option<f64> {
        let real = match self {
            &Self::Integer(integer) => integer as f64,
            &Self::Real(real) => real,
            Self::Text(text) => text.parse().ok()?,
            Self::Missing | Self::Bytes(_) => return None,
        };
        real.is_finite().then_some(real)
    }

    /// As text that is not empty.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Integer(integer) => Some(integer.to_string().into()),
            Self::Real(real) => Some(real.to_string().into()),
            Self::Text(text) if !text.is_empty() => Some(Cow::Borrowed(text)),
            _ => None,
        }
    }

    /// As an encoded message.
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Datum<'static> {
        match self {
            Self::Missing => Datum::Missing,
            Self::Integer(integer) => Datum::Integer(integer),
            Self::Real(real) => Datum::Real(real),
            Self::Text(text) => Datum::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Datum::Bytes(bytes.into_owned().into()),
        }
    }
}

/// Decodes spans' arguments from their file. A source is a [`Span::source`](crate::Span::source).
pub trait ArgumentSource: Debug + Send + Sync {
    /// All arguments of one record, as its producer names them.
    fn arguments(&self, source: u64) -> io::Result<Arguments>;

    /// Calls `each` once for each of `sources`, which are in order, with the values of `wanted`.
    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()>;

    /// Roughly the memory that it holds and its trace does not.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// Hands `sink` a record with the [`Self::arguments`] of each of `sources`, which are in order. A format whose files
    /// can be large has a faster way than this one.
    fn list(&self, sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        for &source in sources {
            sink.add_all(&self.arguments(source)?);
            sink.end();
        }
        Ok(())
    }
}

/// The most spans in one task of [`Trace::fold_attributes`]: enough to make it worth its set-up.
pub const SPANS_PER_TASK: usize = 4096;

impl Trace {
    /// Reads `wanted` of each of `spans`, in parallel and in file order, and gives the state of each task. `add` gets
    /// a span's position in `spans`. Without [`Trace::arguments`], every value is missing.
    pub fn fold_attributes<State: Default + Send>(
        &self,
        spans: &[SpanRef],
        wanted: &[Attribute],
        add: impl Fn(&mut State, usize, &[Datum<'_>]) + Sync,
    ) -> io::Result<Vec<State>> {
        let mut order: Vec<(u64, usize)> = spans.iter().map(|&span| self.source(span)).zip(0..).collect();
        order.par_sort();
        let task = |part: &[(u64, usize)]| {
            let (mut state, mut positions) = (State::default(), part.iter().map(|&(_, position)| position));
            let Some(arguments) = &self.arguments else {
                let missing = vec![Datum::Missing; wanted.len()];
                positions.for_each(|position| add(&mut state, position, &missing));
                return Ok(state);
            };
            let sources: Vec<u64> = part.iter().map(|&(source, _)| source).collect();
            arguments.attributes(&sources, wanted, &mut |values| {
                positions.next().into_iter().for_each(|position| add(&mut state, position, values));
            })?;
            Ok(state)
        };
        order.par_chunks(SPANS_PER_TASK).map(task).collect()
    }

    /// What `make` makes of `wanted` of each of `spans`, in their order.
    pub fn map_attributes<T: Send>(
        &self,
        spans: &[SpanRef],
        wanted: &[Attribute],
        make: impl Fn(SpanRef, &[Datum<'_>]) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        let made = self.fold_attributes(spans, wanted, |made: &mut Vec<_>, position, values| {
            made.push((position, make(spans[position], values)));
        })?;
        let mut placed: Vec<Option<T>> = spans.iter().map(|_| None).collect();
        made.into_iter().flatten().for_each(|(position, value)| placed[position] = Some(value));
        Ok(placed.into_iter().flatten().collect())
    }
}
