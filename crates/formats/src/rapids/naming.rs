//! What records are called and where they go. The words are Kineto's, which analyses and other tools know.

use std::borrow::Cow;
use std::path::Path;

use steplens_activity::{ApiKind, MemcpyKind, MemoryKind, ObjectId, OverheadKind, callback_name};
use steplens_model::{Kind, Layout};

/// The category of NVTX ranges and marks.
pub const NVTX: &str = "nvtx";

pub fn text(bytes: Option<&[u8]>) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.unwrap_or_default())
}

/// Where something happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Place {
    Thread { pid: u32, tid: u32 },
    Stream { device: u32, stream: u32 },
}

impl Place {
    #[inline]
    pub(super) fn of(object: Option<ObjectId>) -> Self {
        match object {
            Some(ObjectId { process_id: 0, device_id: device, stream_id: stream, .. }) => {
                Self::Stream { device, stream }
            }
            Some(ObjectId { process_id: pid, thread_id: tid, .. }) => Self::Thread { pid, tid },
            None => Self::Thread { pid: 0, tid: 0 },
        }
    }
}

/// Which of a place's tracks something goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lane {
    /// A thread's calls, ranges and marks, or a stream's work.
    Main,
    /// Ranges that do not nest among the others, and all markers of a stream.
    Ranges,
    /// The time that the driver and CUPTI take for themselves.
    Overhead,
}

impl Lane {
    #[inline]
    pub(super) fn of_marker(place: Place, is_nested: bool) -> Self {
        if is_nested && matches!(place, Place::Thread { .. }) { Self::Main } else { Self::Ranges }
    }

    /// How the spans on it relate.
    pub fn layout(self, place: Place) -> Layout {
        match (self, place) {
            (Self::Main, Place::Thread { .. }) => Layout::Nested,
            (Self::Main, Place::Stream { .. }) => Layout::Stream,
            _ => Layout::Async,
        }
    }

    /// The name of the track, given that of the thread if it has one.
    pub fn title(self, place: Place, thread_name: Option<&str>) -> String {
        let suffix = match self {
            Self::Main => "",
            Self::Ranges => " (ranges)",
            Self::Overhead => " (overhead)",
        };
        match (place, thread_name) {
            (Place::Stream { stream, .. }, _) => format!("stream {stream}{suffix}"),
            (Place::Thread { tid, .. }, None) => format!("thread {tid}{suffix}"),
            (Place::Thread { .. }, Some(name)) => format!("{name}{suffix}"),
        }
    }
}

/// All that decides a span's name, kind and category. `Text` stands for a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Subject<Text> {
    Call(ApiKind, u32),
    Kernel(Text),
    Copy(MemcpyKind, MemoryKind, MemoryKind),
    Fill(MemoryKind),
    Overhead(OverheadKind),
    Range(Text),
    Mark(Text),
}

impl<Text> Subject<Text> {
    pub(super) fn map<Other>(self, convert: impl FnOnce(Text) -> Other) -> Subject<Other> {
        match self {
            Self::Call(api, id) => Subject::Call(api, id),
            Self::Kernel(name) => Subject::Kernel(convert(name)),
            Self::Copy(direction, from, to) => Subject::Copy(direction, from, to),
            Self::Fill(memory) => Subject::Fill(memory),
            Self::Overhead(kind) => Subject::Overhead(kind),
            Self::Range(name) => Subject::Range(convert(name)),
            Self::Mark(name) => Subject::Mark(convert(name)),
        }
    }
}

impl<'a> Subject<Cow<'a, str>> {
    /// Its name, kind and category.
    pub fn describe(self) -> (Cow<'a, str>, Kind, &'static str) {
        let memory = |kind: MemoryKind| kind.name().unwrap_or("Unknown");
        match self {
            Self::Call(api, id) => {
                let known = callback_name(api, id);
                let (name, kind, category) = describe_call(known.unwrap_or_default(), api == ApiKind::DRIVER);
                (known.map_or_else(|| unknown_call(api, id).into(), |_| name.into()), kind, category)
            }
            Self::Kernel(name) if name.is_empty() => ("unnamed kernel".into(), Kind::Kernel, "kernel"),
            Self::Kernel(name) => (name, Kind::Kernel, "kernel"),
            Self::Copy(direction, from, to) => {
                let direction = direction.name().unwrap_or("Unknown");
                (format!("Memcpy {direction} ({} -> {})", memory(from), memory(to)).into(), Kind::Copy, "gpu_memcpy")
            }
            Self::Fill(kind) => (format!("Memset ({})", memory(kind)).into(), Kind::Fill, "gpu_memset"),
            Self::Overhead(kind) => (kind.title().into(), Kind::Profiler, "overhead"),
            Self::Range(name) => (name, Kind::Annotation, NVTX),
            Self::Mark(name) => (name, Kind::Instant, NVTX),
        }
    }
}

/// The name, kind and category of a call of CUDA's runtime or driver.
pub fn describe_call(function: &str, is_driver: bool) -> (&str, Kind, &'static str) {
    let launches = function.contains("Launch") && !function.contains("HostFunc");
    let category = if is_driver { "cuda_driver" } else { "cuda_runtime" };
    (without_version(function), if launches { Kind::Launch } else { Kind::Runtime }, category)
}

/// What stands for the name of a function that is newer than our list.
pub fn unknown_call(api: ApiKind, id: u32) -> String {
    format!("{} API {id}", api.name().unwrap_or("Unknown"))
}

/// `cudaMemcpyAsync` for `cudaMemcpyAsync_ptsz_v7000`.
fn without_version(mut name: &str) -> &str {
    let is_version = |word: &str| word.strip_prefix('v').is_some_and(|digits| digits.parse::<u32>().is_ok());
    while let Some((rest, _)) = name.rsplit_once('_').filter(|&(_, it)| is_version(it) || it == "ptsz" || it == "ptds")
    {
        name = rest;
    }
    name
}

/// The application and the executor in `rapids-profile-<application>-<executor>.bin`, compressed or not.
pub fn executor_in_name(path: &Path) -> Option<(&str, &str)> {
    let (ids, _) = path.file_name()?.to_str()?.strip_prefix("rapids-profile-")?.rsplit_once(".bin")?;
    ids.rsplit_once('-')
}

/// What to call a process of the stream at `path`.
pub fn process_title(path: &Path, pid: u32) -> String {
    match executor_in_name(path) {
        Some((_, executor)) => format!("executor {executor} (process {pid})"),
        None => format!("process {pid}"),
    }
}
