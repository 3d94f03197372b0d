//! What a sampling profiler saw of a rank's Python processes.
//!
//! A recording has samples in time. A profile that was summed up before it was stored has [`Totals`] instead.

mod code;
mod gpu;
mod process;
mod purpose;
mod totals;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::code::{Code, Function, FunctionId, Stack, StackId};
pub use self::gpu::{Gpu, GpuReading};
pub use self::process::{Allocation, Await, Footprint, Process, Role, Sample, State, Thread};
pub use self::purpose::Purpose;
pub use self::totals::{Amount, LineTotal, Measures, Series, StackTotal, Totals};
use crate::{Interval, PS_PER_S, Ps};

/// The Python side of one rank. Its times are those of its trace.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Shared by the ranks of one file.
    pub code: Arc<Code>,
    /// Likewise.
    pub recorder: Arc<Recorder>,
    /// Those of the rank, each after its parent. Then, with a file's first rank, those of no rank, such as a launcher.
    pub processes: Vec<Process>,
    /// Set if the file has sums rather than samples.
    pub totals: Option<Totals>,
}

/// How a profile was made, and what that cost. What the file does not tell is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recorder {
    /// The profiler and its version.
    pub name: String,
    /// What was run.
    pub command: Vec<String>,
    /// Samples a second.
    pub rate_hz: Option<u32>,
    /// How long it ran.
    pub duration: Option<Ps>,
    /// How much of that it was paused.
    pub paused: Option<Ps>,
    /// Looks at a Python thread.
    pub samples: Option<u64>,
    /// Those of which some frames, or all, were dropped because they changed while they were read.
    pub torn: Option<u64>,
    /// Rounds of looks that were left out because it fell behind.
    pub late: Option<u64>,
    /// Samples of memory for which there was no room.
    pub lost_allocations: Option<u64>,
    /// Its own CPU time.
    pub cpu: Option<Ps>,
    /// Its own peak of resident memory.
    pub peak_bytes: Option<u64>,
    /// Whether the file stops without saying that it is complete.
    pub is_unfinished: bool,
    /// The command's exit status, or minus the signal that killed it.
    pub status: Option<i32>,
}

impl Recorder {
    /// The command as one line, with quotes around the words that need them.
    pub fn command_line(&self) -> String {
        let is_plain =
            |word: &str| !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "'\"".contains(c));
        let quoted =
            |word: &String| if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) };
        self.command.iter().map(quoted).collect::<Vec<_>>().join(" ")
    }

    /// The time between two looks at a thread.
    pub fn period(&self) -> Option<Ps> {
        PS_PER_S.checked_div(self.rate_hz?.into())
    }
}

impl Profile {
    /// What it measures by stack, if that is all that it holds.
    pub fn series(&self) -> &[Series] {
        self.totals.as_ref().map_or(&[], |totals| &totals.series)
    }

    /// First start to last end of all that was seen.
    pub fn extent(&self) -> Option<Interval> {
        self.processes.iter().filter_map(Process::extent).reduce(Interval::hull)
    }

    /// The processes that run the rank's own program, rather than start it or work for it.
    pub fn main_processes(&self) -> impl Iterator<Item = &Process> {
        let standing = |process: &Process| {
            let role = match process.role {
                Role::Main => 3,
                Role::Child => 2,
                Role::LoaderWorker => 1,
                Role::Launcher => 0,
            };
            (process.main_thread().is_some(), process.rank.is_some(), role)
        };
        let best = self.processes.iter().map(standing).max();
        self.processes.iter().filter(move |process| Some(standing(process)) == best)
    }

    /// Roughly the memory in use, with its part of what ranks share.
    pub fn heap_bytes(&self) -> usize {
        self.processes.iter().map(Process::heap_bytes).sum::<usize>()
            + self.code.heap_bytes() / Arc::strong_count(&self.code)
    }
}
