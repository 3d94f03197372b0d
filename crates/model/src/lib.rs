//! The trace model: what every reader fills and every analysis reads.
//!
//! A [`Run`] is one job's files. A file holds a [`Trace`] for each rank in it, and a trace holds [`Track`]s of
//! [`Spans`] in columns. The model knows no file format: a producer's quirks end in its reader.

mod argument;
mod attribute;
mod catalog;
pub mod code;
mod file;
pub mod graph;
pub mod heap;
pub mod hlo;
pub mod jitted;
mod kind;
mod launches;
pub mod memory;
mod need;
pub mod neuron;
mod order;
pub mod profile;
mod program;
mod run;
mod search;
mod series;
mod sources;
mod spans;
mod step;
mod strings;
mod time;
mod trace;
mod track;
pub mod words;

pub use argument::{Argument, ArgumentSink};
pub use attribute::{ArgumentSource, Arguments, Attribute, DataPath, Datum, SPANS_PER_TASK};
pub use catalog::{Catalog, HloOp, HloOpId, Label, LabelId};
pub use file::{Diagnostics, FileInfo, Format, Framework, RankInfo, TraceFile};
pub use kind::{Kind, KindSet};
pub use launches::LaunchCalls;
pub use need::Need;
pub use program::{Instruction, Program};
pub use run::{Contents, Run, RunFile};
pub use search::partition_near;
pub use series::{Counter, FlowPhase, FlowPoint};
pub use sources::{SourceRows, Sources};
pub use spans::{Link, LinkSide, LinkSpace, Mark, Span, Spans};
pub use step::{Step, StepId, StepIndex};
pub use strings::{StrId, Strings};
pub use time::{Interval, PS_PER_MS, PS_PER_NS, PS_PER_S, PS_PER_US, Ps, TIME_LIMIT, WidePs, clamp_time};
pub use trace::{SpanRef, Trace};
pub use track::{Cutoff, Device, DeviceKind, Layout, Process, ThreadId, Track};
