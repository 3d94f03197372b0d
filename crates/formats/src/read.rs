//! Reads one file, whatever its format.

use std::collections::BTreeSet;
use std::path::Path;

use steplens_model::{Diagnostics, FileInfo, Format, Framework, RankInfo, Trace, TraceFile, WidePs};

use crate::discover::rank_in_name;
use crate::input::{self, Input, Seekable, Source, Stream};
use crate::memory::{self, snapshot};
use crate::{
    Cause, ReadError, ReadOptions, chrome, folded, neuron, nsys, perfetto, pprof, rapids, recording, scalene, tfprof,
    xspace,
};

/// What a format's reader gives back.
#[derive(Debug, Default)]
pub struct Decoded {
    pub traces: Vec<Trace>,
    pub framework: Option<Framework>,
    pub host: Option<String>,
    pub world_size: Option<u32>,
    pub records: u64,
    pub diagnostics: Diagnostics,
}

/// Reads the file at `path`, or standard input if that is `-`.
pub fn read_file(path: &Path, options: &ReadOptions) -> Result<TraceFile, ReadError> {
    read_candidate(path, true, options)
}

/// The same, of a file that the user may only have named a folder above.
pub fn read_candidate(path: &Path, is_named: bool, options: &ReadOptions) -> Result<TraceFile, ReadError> {
    let path = steplens_store::public(path);
    read(&path, is_named, options).map_err(|cause| ReadError { path, cause })
}

fn read(path: &Path, is_named: bool, options: &ReadOptions) -> Result<TraceFile, Cause> {
    let Input { format, source } = Input::open_as(path, is_named, &options.progress)?;
    let named_rank = || rank_in_name(path)?.parse().ok();
    let (mut decoded, bytes) = match source {
        source if let (Format::Rapids, Some(unread)) = (format, &options.unread_streams) => {
            (unread.outline(path, source, options)?, 0)
        }
        Source::Seekable(file) => {
            let bytes = file.len();
            let decoded = match format {
                Format::XSpace => xspace::read(file, options),
                Format::Chrome => chrome::read_seekable(file, options),
                Format::Rapids => rapids::read_seekable(path, file, options),
                Format::Snapshot => snapshot::read(named_rank(), file.read_all()?),
                Format::Recording => recording::read(file.read_all()?),
                Format::TfProf => tfprof::read(file.read_all()?),
                Format::Scalene => scalene::read_seekable(&file),
                Format::NeuronProfile => neuron::profile::read_seekable(&file),
                Format::NeuronMonitor => neuron::monitor::read(file.read_all()?),
                Format::Nsight => nsys::read_seekable(path, &file, options),
                Format::Perfetto => perfetto::read_seekable(file, options),
                Format::Pprof => pprof::read(&file.read_all()?),
                Format::Folded => folded::read(file.blocks(options.block_bytes)),
            };
            (decoded?, bytes)
        }
        Source::Stream(mut stream) => {
            let decoded = match format {
                // Its names come after its events, so it cannot be read in one pass.
                Format::XSpace => stream.spool().and_then(|file| xspace::read(file, options)),
                Format::Chrome => chrome::read_stream(&mut stream, options),
                Format::Rapids => rapids::read_stream(path, &mut stream, options),
                Format::Snapshot => stream.read_all().and_then(|bytes| snapshot::read(named_rank(), bytes)),
                Format::Recording => stream.read_all().and_then(recording::read),
                Format::TfProf => stream.read_all().and_then(tfprof::read),
                Format::Scalene => scalene::read_stream(&mut stream),
                Format::NeuronProfile => neuron::profile::read_stream(&mut stream),
                Format::NeuronMonitor => stream.read_all().and_then(neuron::monitor::read),
                Format::Nsight => nsys::read_stream(&mut stream, options),
                Format::Perfetto => perfetto::read_stream(&mut stream, options),
                Format::Pprof => stream.read_all().and_then(|bytes| pprof::read(&bytes)),
                Format::Folded => folded::read(|block| stream.read(options.block_bytes, block)),
            };
            let mut decoded = decoded.map_err(|cause| stream.explain(cause))?;
            note_fault(&stream, &mut decoded.diagnostics);
            (decoded, stream.consumed())
        }
    };
    decoded.traces.iter_mut().for_each(memory::offer_allocators);
    if decoded.records == 0 {
        decoded.diagnostics.notes.push("the trace has no events".to_owned());
    }
    let on_file_clock = |trace: &Trace| {
        trace.extent.map(|extent| trace.origin + WidePs::from(extent.start)..trace.origin + WidePs::from(extent.end))
    };
    let info = FileInfo {
        path: path.to_owned(),
        format,
        bytes,
        framework: decoded.framework,
        host: host_in_name(path, format).or(decoded.host),
        world_size: decoded.world_size,
        ranks: decoded
            .traces
            .iter()
            .map(|trace| RankInfo {
                rank: trace.rank,
                time: on_file_clock(trace),
                steps: trace.steps.len(),
                pids: pids(trace),
            })
            .collect(),
        records: decoded.records,
        step_digests: decoded.traces.first().map(tfprof::step_digests).unwrap_or_default(),
        diagnostics: decoded.diagnostics,
        snapshots: Vec::new(),
    };
    Ok(TraceFile { info, traces: decoded.traces })
}

/// Tells of a wrapping that broke off.
pub fn note_fault(stream: &Stream, diagnostics: &mut Diagnostics) {
    if let Some(fault) = stream.fault() {
        diagnostics.warnings.insert(0, format!("{fault}; what came before is kept"));
        diagnostics.repaired += 1;
    }
}

fn pids(trace: &Trace) -> Vec<u32> {
    let traced = trace.tracks.iter().filter(|track| track.is_thread()).filter_map(|track| track.thread?.pid);
    let sampled = trace.profile.iter().flat_map(|profile| &profile.processes).filter_map(|process| process.pid);
    let of_planes = trace.processes.iter().filter_map(|plane| plane.property("process_id").integer()?.try_into().ok());
    traced.chain(of_planes).chain(sampled).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Enough of a file's facts to place it in a run, if they can be had without reading its events.
pub fn glance(path: &Path) -> Option<FileInfo> {
    let file = match input::local_path(path).map(|local| Input::open(&local, &Default::default())) {
        Some(Ok(Input { format: Format::XSpace, source: Source::Seekable(file) })) => file,
        None if path.to_str()?.ends_with(".xplane.pb") => Seekable::remote(input::object(path).ok()?),
        _ => return None,
    };
    Some(FileInfo {
        path: path.to_owned(),
        format: Format::XSpace,
        bytes: file.len(),
        framework: None,
        host: Some(host_in_name(path, Format::XSpace)?),
        world_size: None,
        ranks: vec![RankInfo { rank: None, time: Some(xspace::recorded_time(&file)?), steps: 0, pids: Vec::new() }],
        records: 0,
        step_digests: Vec::new(),
        diagnostics: Diagnostics::default(),
        snapshots: Vec::new(),
    })
}

/// XLA's profiler names its files `<host>.xplane.pb` and `<host>.trace.json.gz`. Unlike the host inside, which may
/// be missing, that name is unique within a capture.
fn host_in_name(path: &Path, format: Format) -> Option<String> {
    let suffix = match format {
        Format::XSpace => ".xplane.pb",
        Format::Chrome => ".trace.json",
        Format::Rapids | Format::Snapshot | Format::Recording | Format::Scalene => return None,
        Format::NeuronProfile | Format::NeuronMonitor | Format::TfProf => return None,
        Format::Nsight | Format::Perfetto | Format::Pprof | Format::Folded => return None,
    };
    let (host, _) = path.file_name()?.to_str()?.split_once(suffix)?;
    (!host.is_empty() && !host.ends_with(".pt")).then(|| host.to_owned())
}
