//! A run that has been found but need not be in memory.

use std::hash::{BuildHasher, Hash, Hasher};
use std::io;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::{Contents, FileInfo, Format, Run, RunFile, Trace, WidePs};

use super::candidates::file_name;
use super::loading::{Loaded, Loader};
use super::packed::Packed;
use super::recordings;
use super::snapshots::Joined;
use crate::{Cause, OpenError, ReadError, ReadOptions, read_file};

/// The files of one run. Serialized, it is all that another machine needs to read them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundRun {
    /// See [`Run::name`].
    pub name: String,
    /// In name order; at least one.
    pub(super) files: Vec<Loaded>,
    #[serde(with = "as_text")]
    pub(super) unreadable: Vec<Arc<ReadError>>,
}

impl FoundRun {
    /// The number of its files.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// The size of its files as stored.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.info.bytes).sum()
    }

    /// The first rank of the file that is from `host`.
    pub fn rank_of_host(&self, host: &str) -> Option<u32> {
        let (file, position) = self.traces().zip(0..).find(|(file, _)| file.info.host.as_deref() == Some(host))?;
        Some(file.info.ranks.first()?.rank.unwrap_or(position))
    }

    /// When it began, if its clock tells the date.
    pub fn start_since_epoch(&self) -> Option<WidePs> {
        // Several runs can share a recording, so their traces tell which is newer.
        let start = |file: &Loaded| Some(file.info.time()?.start);
        let start = self.traces().filter_map(start).min().or_else(|| self.files.iter().filter_map(start).min());
        start.filter(|&start| Run::is_since_epoch(start))
    }

    fn traces(&self) -> impl Iterator<Item = &Loaded> {
        self.files.iter().filter(|file| file.info.format != Format::Recording)
    }

    /// Changes when one of its files does, or when one comes or goes.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        let snapshots = self.files.iter().flat_map(|file| &file.snapshots);
        self.files.iter().chain(snapshots).for_each(|file| file.candidate.hash(&mut hasher));
        hasher.finish()
    }

    /// Lets go of the traces that finding it left in memory, except those of a pipe.
    pub fn release(&mut self) {
        self.files.iter_mut().for_each(Loaded::release);
    }

    /// The run, with as many of its traces in memory as `options` allow.
    pub fn load(mut self, options: &ReadOptions) -> Result<Run, OpenError> {
        let (mut on_disk, mut snapshots, mut known) = (Vec::new(), HashMap::default(), HashMap::default());
        for mut file in self.files.extract_if(.., |file| file.traces.is_none()) {
            snapshots.insert(file.candidate.clone(), std::mem::take(&mut file.snapshots));
            // An XSpace may have been found by its outline alone.
            known.extend((file.info.format != Format::XSpace).then(|| (file.candidate.clone(), file.info)));
            on_disk.push(file.candidate);
        }
        let resident = self.files.iter().flat_map(|file| file.traces.as_deref()).flatten().map(Trace::heap_bytes).sum();
        for outcome in Loader::resume(options, resident, known).load(on_disk) {
            match outcome {
                Ok(file) => {
                    self.files.push(Loaded { snapshots: snapshots.remove(&file.candidate).unwrap_or_default(), ..file })
                }
                Err(failed) => self.unreadable.push(failed.error),
            }
        }
        if self.files.is_empty() {
            return Err(OpenError::Unreadable(self.unreadable));
        }
        sort_by_name(&mut self.files);
        Ok(self.into_run(options))
    }

    /// The run, which reads the files that are not in memory whenever it needs them.
    pub fn into_run(self, options: &ReadOptions) -> Run {
        let run_file = |(file, position): (Loaded, u32)| {
            let (info, contents) = open(file, options);
            RunFile { ranks: info.ranks.iter().map(|rank| rank.rank.unwrap_or(position)).collect(), contents, info }
        };
        let has_traces = self.traces().next().is_some();
        let (recordings, others): (Vec<_>, Vec<_>) =
            self.files.into_iter().partition(|file| has_traces && file.info.format == Format::Recording);
        let [recordings, mut files] =
            [recordings, others].map(|files| Vec::from_iter(files.into_iter().zip(0..).map(run_file)));
        files.sort_by_key(|file| file.ranks.first().copied());
        if !recordings.is_empty() {
            files = recordings::attach(files, recordings);
        }
        Run {
            name: self.name,
            files,
            unreadable: self.unreadable.iter().map(|error| format!("{error}; left out")).collect(),
        }
    }

    /// Later for a newer run: by the traces' own clock if it tells the date, else by the files'. An empty run
    /// is the least of all, and memory snapshots, which are mostly dumped after a trace, come after any trace.
    pub(super) fn recency(&self) -> impl Ord + use<> {
        let modified =
            self.files.iter().filter_map(|file| file.candidate.modified?.duration_since(UNIX_EPOCH).ok()).max();
        let modified = modified.map(|since| since.as_nanos() as WidePs * 1000);
        let has_events = self.files.iter().any(|file| file.info.time().is_some());
        let is_trace = !self.files[0].info.format.is_aside();
        (
            has_events && is_trace,
            has_events,
            self.start_since_epoch().or(modified),
            modified,
            self.files[0].info.path.clone(),
        )
    }
}

pub fn sort_by_name(files: &mut [Loaded]) {
    files.sort_by(|a, b| (a.info.path.file_name(), &a.info.path).cmp(&(b.info.path.file_name(), &b.info.path)));
}

fn open(
    Loaded { mut info, traces, packed, snapshots, .. }: Loaded,
    options: &ReadOptions,
) -> (FileInfo, Arc<dyn Contents>) {
    let mut joined = Joined::default();
    for (snapshot, contents) in snapshots.into_iter().map(|snapshot| open(snapshot, options)) {
        let name = file_name(&snapshot.path);
        let warnings = snapshot.diagnostics.warnings.iter().map(|warning| format!("its snapshot {name}: {warning}"));
        info.diagnostics.warnings.extend(warnings);
        joined.add(&snapshot, contents);
        info.snapshots.push(snapshot);
    }
    let contents: Arc<dyn Contents> = match (traces, packed) {
        (Some(traces), _) => Arc::new(joined.attach(traces)),
        (None, Some(packed)) => Arc::new(InPack { packed, joined }),
        (None, None) => Arc::new(OnDisk { info: info.clone(), options: options.clone(), joined }),
    };
    (info, contents)
}

/// A file that is unpacked whenever its traces are needed.
#[derive(Debug)]
struct InPack {
    packed: Arc<Packed>,
    joined: Joined,
}

impl Contents for InPack {
    fn traces(&self) -> io::Result<Arc<Vec<Trace>>> {
        Ok(self.joined.attach(Arc::new(self.packed.unpack())))
    }
}

/// A file that is read again whenever its traces are needed.
#[derive(Debug)]
struct OnDisk {
    info: FileInfo,
    options: ReadOptions,
    joined: Joined,
}

impl Contents for OnDisk {
    fn traces(&self) -> io::Result<Arc<Vec<Trace>>> {
        self.options.progress.expect(self.info.bytes);
        let file = read_file(&self.info.path, &self.options).map_err(io::Error::other)?;
        let numbers = |info: &FileInfo| info.ranks.iter().map(|rank| rank.rank).collect::<Vec<_>>();
        let is_same = match self.info.format {
            // It may have grown.
            Format::Recording => numbers(&file.info) == numbers(&self.info),
            _ => file.info.records == self.info.records && file.info.ranks == self.info.ranks,
        };
        if !is_same {
            return Err(io::Error::other(ReadError { path: file.info.path, cause: Cause::Changed }));
        }
        Ok(self.joined.attach(Arc::new(file.traces)))
    }
}

/// Once runs are sorted out, only the words of an error matter.
mod as_text {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(errors: &[Arc<ReadError>], output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(errors.iter().map(|error| (error.path.to_string_lossy(), error.cause.to_string())))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Arc<ReadError>>, D::Error> {
        let error =
            |(path, cause): (_, String)| Arc::new(ReadError { path, cause: Cause::Io(io::Error::other(cause)) });
        Ok(Vec::deserialize(input)?.into_iter().map(error).collect())
    }
}
