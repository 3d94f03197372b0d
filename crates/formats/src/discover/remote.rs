//! Candidates in object stores, where every byte costs: what is no trace is told by its name or its first bytes,
//! and an XSpace that is not wanted is only outlined.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use memchr::memmem;
use rayon::prelude::*;
use steplens_model::Format;
use steplens_store::{Fault, Listing, Object};

use super::FoundRun;
use super::candidates::{Candidate, file_name, folder, is_named_like_trace, plain_name};
use super::loading::{Failed, Loaded, Outcome};
use crate::input::{Stream, detect};
use crate::read::glance;
use crate::{Cause, ReadError, Wanted};

/// What to ask for first, and then if that does not tell: zstd gives nothing before a whole block of 128 KiB.
const HEAD_BYTES: [u64; 2] = [8 << 10, 160 << 10];

/// The endings of weights and data sets, and a part of the name of TensorBoard's own files. They are not even asked for.
const OTHER_ENDINGS: [&str; 12] = [
    ".safetensors",
    ".ckpt",
    ".pt",
    ".pth",
    ".distcp",
    ".npy",
    ".npz",
    ".h5",
    ".keras",
    ".gguf",
    ".tfrecord",
    ".parquet",
];
const EVENT_FILE: &str = ".tfevents.";

/// Any JSON may be a Chrome trace, but so may a vocabulary or a data set. A trace has one of these keys early on.
const TRACE_KEYS: [&str; 6] = [
    "\"traceEvents\"",
    "\"ph\"",
    "\"schemaVersion\"",
    "\"deviceProperties\"",
    "\"displayTimeUnit\"",
    "\"stackFrames\"",
];

/// The same for SQLite, which also holds the metrics of experiments.
const NSIGHT_TABLES: [&str; 4] = ["StringIds", "CUPTI_ACTIVITY", "NVTX_EVENTS", "TARGET_INFO"];

/// The objects under those of `paths` that are URLs, each once.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Candidate>, ReadError> {
    let mut candidates = Vec::new();
    for url in paths.iter().filter(|path| steplens_store::is_url(path)) {
        candidates.extend(list_one(url)?);
    }
    let mut seen = HashSet::default();
    candidates.retain(|candidate| seen.insert(candidate.path.clone()));
    Ok(candidates)
}

fn list_one(url: &Path) -> Result<Vec<Candidate>, ReadError> {
    let candidate = |object: Object, is_named| Candidate {
        path: object.url.clone(),
        is_named,
        is_file: true,
        bytes: object.bytes,
        modified: Some(object.modified),
        object: Some(Arc::new(object)),
    };
    let failed =
        |error: steplens_store::Error| ReadError { path: steplens_store::public(url), cause: error.fault.into() };
    Ok(match steplens_store::list(url).map_err(failed)? {
        Listing::Named(object) => vec![candidate(object, true)],
        Listing::Folder(objects) => objects.into_iter().map(|object| candidate(object, false)).collect(),
    })
}

/// What the store has to do with this failure, if anything.
pub fn fault(error: &ReadError) -> Option<&Fault> {
    if let Cause::Io(error) = &error.cause { Fault::within(error) } else { None }
}

/// Splits candidates into those that are worth reading, and those that are not.
pub fn screen(candidates: Vec<Candidate>) -> (Vec<Candidate>, Vec<Failed>) {
    let (mut worthy, mut failed, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    let mut fail = |candidate: Candidate, cause| {
        failed.push(Failed { error: Arc::new(ReadError { path: candidate.path.clone(), cause }), candidate });
    };
    for candidate in candidates {
        let is_other = |name: String| name.contains(EVENT_FILE) || OTHER_ENDINGS.iter().any(|it| name.ends_with(it));
        match &candidate.object {
            None => worthy.push(candidate),
            Some(object) if steplens_store::cached_path(object).is_some() => worthy.push(candidate),
            Some(_) if !candidate.is_named && is_other(file_name(&candidate.path)) => {
                fail(candidate, Cause::NotATrace("it is named like weights or data"));
            }
            Some(_) => unknown.push(candidate),
        }
    }
    let named: HashSet<PathBuf> = unknown.iter().filter(|it| it.is_named).map(|it| it.path.clone()).collect();
    for len in HEAD_BYTES {
        let objects: Vec<&Object> = unknown.iter().filter_map(|candidate| candidate.object.as_deref()).collect();
        let verdicts = steplens_store::heads(&objects, len, |object, head| {
            judge(head, object, named.contains(&object.url), len == HEAD_BYTES[0])
        });
        for (candidate, verdict) in std::mem::take(&mut unknown).into_iter().zip(verdicts) {
            match verdict.unwrap_or_else(|fault| Verdict::No(fault.into())) {
                Verdict::Yes => worthy.push(candidate),
                Verdict::No(cause) => fail(candidate, cause),
                Verdict::NeedsMore => unknown.push(candidate),
            }
        }
    }
    (worthy, failed)
}

enum Verdict {
    Yes,
    No(Cause),
    NeedsMore,
}

fn judge(head: &[u8], object: &Object, is_named: bool, may_ask_again: bool) -> Verdict {
    let is_whole = head.len() as u64 == object.bytes;
    let is_expected = is_named || is_named_like_trace(&object.url);
    let undecided = |reason| match (may_ask_again && !is_whole, is_expected) {
        (_, true) => Verdict::Yes,
        (true, false) => Verdict::NeedsMore,
        (false, false) => Verdict::No(Cause::NotATrace(reason)),
    };
    let mut stream = match Stream::open(Box::new(Cursor::new(head.to_vec())), Arc::default()) {
        Ok(stream) => stream,
        Err(cause) => return Verdict::No(cause),
    };
    match detect::format(stream.head(), &object.url, is_named) {
        Ok(Format::Chrome) if !has_any(&mut stream, &TRACE_KEYS) => {
            undecided("it is JSON, with no sign of a trace at its beginning")
        }
        Ok(Format::Nsight)
            if !plain_name(&object.url).ends_with(".sqlite") && !has_any(&mut stream, &NSIGHT_TABLES) =>
        {
            undecided("it is a database, with no sign of Nsight Systems at its beginning")
        }
        Ok(_) => Verdict::Yes,
        Err(_) if stream.fault().is_some() && !is_whole => undecided("its beginning cannot be decompressed"),
        Err(cause) => Verdict::No(stream.explain(cause)),
    }
}

fn has_any(stream: &mut Stream, signs: &[&str]) -> bool {
    let mut text = Vec::new();
    stream.read(HEAD_BYTES[1] as usize, &mut text).is_ok()
        && signs.iter().any(|sign| memmem::find(&text, sign.as_bytes()).is_some())
}

/// Stands between discovery and the loader, and answers for XSpace objects with their outlines until they are wanted.
#[derive(Default)]
pub struct Deferral {
    outlines: HashMap<Candidate, Loaded>,
    read: HashMap<Candidate, Outcome>,
}

impl Deferral {
    /// It defers nothing unless there are several captures to choose from.
    pub fn new(candidates: &[Candidate], wanted: &Wanted) -> Self {
        let is_space =
            |candidate: &&Candidate| candidate.object.is_some() && file_name(&candidate.path).ends_with(".xplane.pb");
        let spaces: Vec<_> = candidates.iter().filter(is_space).collect();
        if *wanted == Wanted::Every || spaces.iter().all(|space| folder(&space.path) == folder(&spaces[0].path)) {
            return Self::default();
        }
        let outline = |space: &Candidate| Some((space.clone(), Loaded::new(space.clone(), glance(&space.path)?, None)));
        let outlines: Vec<_> = spaces.into_par_iter().with_max_len(1).filter_map(outline).collect();
        Self { outlines: outlines.into_iter().collect(), ..Self::default() }
    }

    pub fn load(&mut self, candidates: Vec<Candidate>, load: impl Fn(Vec<Candidate>) -> Vec<Outcome>) -> Vec<Outcome> {
        if self.outlines.is_empty() && self.read.is_empty() {
            return load(candidates);
        }
        let known = |it: &Candidate| self.outlines.get(it).cloned().map(Ok).or_else(|| self.read.get(it).cloned());
        let mut outcomes = Vec::new();
        let unknown = candidates.into_iter().filter(|it| known(it).map(|outcome| outcomes.push(outcome)).is_none());
        for outcome in load(unknown.collect()) {
            let candidate = outcome.as_ref().map_or_else(|file| &file.candidate, |file| &file.candidate);
            self.read.insert(candidate.clone(), outcome.clone());
            outcomes.push(outcome);
        }
        outcomes
    }

    /// Stops deferring the files of the wanted runs. If there were any, the runs must be found again.
    pub fn gives_way(&mut self, runs: &[FoundRun], wanted: &Wanted) -> bool {
        let before = self.outlines.len();
        let is_wanted = |&(position, run): &(usize, &FoundRun)| match wanted {
            Wanted::Every => true,
            Wanted::Newest => position == 0,
            Wanted::Named(name) => run.name.contains(name) || Path::new(&run.name).ends_with(name),
        };
        for file in runs.iter().enumerate().filter(is_wanted).flat_map(|(_, run)| &run.files) {
            self.outlines.remove(&file.candidate);
        }
        self.outlines.len() < before
    }
}
