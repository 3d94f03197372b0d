//! The tables whose rows are spans, and what those are called. The words are Kineto's, which analyses know.

use std::borrow::Cow;

use steplens_activity::{MemcpyKind, MemoryKind};
use steplens_model::Kind;

use super::database::Row;
use crate::rapids::{Subject, describe_call};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Kernel,
    Copy,
    Fill,
    /// A launch of a graph whose nodes were not traced.
    Graph,
    Sync,
    Call,
    Nvtx,
    /// A call of a library, by its category.
    Library(&'static str),
    System,
    Overhead,
}

/// In the order in which they are read.
pub const TABLES: [(&str, Class); 17] = [
    ("CUPTI_ACTIVITY_KIND_KERNEL", Class::Kernel),
    ("CUPTI_ACTIVITY_KIND_MEMCPY", Class::Copy),
    ("CUPTI_ACTIVITY_KIND_MEMSET", Class::Fill),
    ("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", Class::Graph),
    ("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", Class::Sync),
    ("NVTX_EVENTS", Class::Nvtx),
    ("CUPTI_ACTIVITY_KIND_RUNTIME", Class::Call),
    ("CUPTI_ACTIVITY_KIND_DRIVER", Class::Call),
    ("CUBLAS_EVENTS", Class::Library("cublas")),
    ("CUDNN_EVENTS", Class::Library("cudnn")),
    ("MPI_P2P_EVENTS", Class::Library("mpi")),
    ("MPI_COLLECTIVES_EVENTS", Class::Library("mpi")),
    ("MPI_START_WAIT_EVENTS", Class::Library("mpi")),
    ("MPI_OTHER_EVENTS", Class::Library("mpi")),
    ("OSRT_API", Class::System),
    ("CUPTI_ACTIVITY_KIND_OVERHEAD", Class::Overhead),
    ("PROFILER_OVERHEAD", Class::Overhead),
];

/// The positions of [`Class::columns`].
pub const ROW: usize = 0;
pub const START: usize = 1;
pub const END: usize = 2;
pub const OWNER: usize = 3;
pub const CORRELATION: usize = 4;
pub const DEVICE: usize = 5;
pub const STREAM: usize = 6;
/// This and the next two decide a span's label.
pub const NAME: usize = 7;

impl Class {
    pub fn columns(self) -> Vec<&'static str> {
        let naming = match self {
            Self::Kernel => ["demangledName|shortName|mangledName|name", "", ""],
            Self::Copy => ["copyKind", "srcKind", "dstKind"],
            Self::Fill => ["memKind", "", ""],
            Self::Graph => ["graphId", "", ""],
            Self::Sync => ["syncType", "", ""],
            Self::Nvtx => ["textId|text", "eventType", "endGlobalTid"],
            Self::Call | Self::Library(_) | Self::System | Self::Overhead => ["nameId|textId|name", "", ""],
        };
        let common = ["rowid", "start", "end", "globalTid|globalPid", "correlationId", "deviceId", "streamId"];
        [&common[..], &naming].concat()
    }

    pub fn is_on_device(self) -> bool {
        matches!(self, Self::Kernel | Self::Copy | Self::Fill | Self::Graph | Self::Sync)
    }

    /// The name, the kind and the category of a row, unless it is NVTX's.
    pub fn describe<'a>(self, row: &Row<'a>) -> (Cow<'a, str>, Kind, &'static str) {
        let name = || row.text(NAME).unwrap_or("unnamed".into());
        // Nsight numbers these from pageable memory on, and has the unknown kind last.
        let memory = |column| MemoryKind(row.id(column).filter(|&kind| kind < 7).map_or(0, |kind| kind as u8 + 1));
        match self {
            Self::Kernel => Subject::Kernel(row.text(NAME).unwrap_or_default()).describe(),
            Self::Copy => match row.id(NAME).unwrap_or(0) {
                kind @ 11..=13 => {
                    let direction = ["HtoD", "DtoH", "DtoD"][kind as usize - 11];
                    (format!("Memcpy {direction} (unified memory)").into(), Kind::Copy, "gpu_memcpy")
                }
                kind => Subject::Copy(MemcpyKind(kind.try_into().unwrap_or(0)), memory(NAME + 1), memory(NAME + 2))
                    .describe(),
            },
            Self::Fill => Subject::Fill(memory(NAME)).describe(),
            Self::Graph => {
                let name = row.number(NAME).map_or("CUDA graph".to_owned(), |id| format!("CUDA graph {id}"));
                (name.into(), Kind::Kernel, "kernel")
            }
            Self::Sync => {
                let names = ["Unknown Sync", "Event Sync", "Stream Wait Event", "Stream Sync", "Context Sync"];
                (
                    row.id(NAME).and_then(|it| names.get(it as usize)).unwrap_or(&names[0]).to_owned().into(),
                    Kind::Sync,
                    "cuda_sync",
                )
            }
            Self::Call => {
                let name = name();
                let (name, kind, category) = describe_call(&name, !name.starts_with("cuda"));
                (name.to_owned().into(), kind, category)
            }
            Self::Library(category) => (name(), Kind::Other, category),
            Self::System | Self::Nvtx => (name(), Kind::Other, "osrt"),
            Self::Overhead => (name(), Kind::Profiler, "overhead"),
        }
    }
}

/// The process and the thread in a `globalTid` or a `globalPid`.
#[inline]
pub fn ids(global: i64) -> (u32, u32) {
    ((global >> 24) as u32 & 0xff_ffff, global as u32 & 0xff_ffff)
}

const ROW_BITS: u32 = 56;

/// Set in the source of an NVTX range that was started and ended, rather than pushed and popped.
pub const IS_FREE_RANGE: u64 = 1 << 63;

/// The source of a row of the table at `position` in [`TABLES`].
#[inline]
pub fn source(position: usize, row: i64) -> u64 {
    (position as u64) << ROW_BITS | row as u64 & ((1 << ROW_BITS) - 1)
}

/// The reverse of [`source`].
pub fn row_of(source: u64) -> (usize, i64) {
    (((source & !IS_FREE_RANGE) >> ROW_BITS) as usize, (source & ((1 << ROW_BITS) - 1)) as i64)
}
