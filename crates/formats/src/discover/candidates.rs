//! Lists the files under the given paths, and tells from their names which a user would expect to be traces.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use steplens_store::{Object, is_url};
use walkdir::WalkDir;

use crate::input::STDIN;
use crate::{Cause, ReadError};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Candidate {
    pub path: PathBuf,
    /// Whether the user named it, rather than a folder above it.
    pub is_named: bool,
    /// Whether it can be read a second time, unlike a pipe.
    pub is_file: bool,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
    /// If it is in a store.
    #[serde(skip)]
    pub object: Option<Arc<Object>>,
}

/// Fails if one of the paths that a user gave leads nowhere. Only listing a URL tells that of it.
pub fn check_exist(paths: &[PathBuf]) -> Result<(), ReadError> {
    let check = |path: &PathBuf| {
        path.metadata().map(drop).map_err(|error| ReadError { path: path.clone(), cause: Cause::Io(error) })
    };
    paths.iter().filter(|path| *path != Path::new(STDIN) && !is_url(path)).try_for_each(check)
}

/// Each file once, however many paths or links lead to it, and the folders that could not be listed. URLs are left out.
pub fn list(paths: &[PathBuf]) -> (Vec<Candidate>, Vec<ReadError>) {
    let (mut candidates, mut unlisted, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
    let mut add = |path: &Path, is_named| {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file() && path != Path::new(STDIN));
        if seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            let (bytes, modified) =
                metadata.as_ref().map_or((0, None), |metadata| (metadata.len(), metadata.modified().ok()));
            candidates.push(Candidate {
                path: path.to_owned(),
                is_named,
                is_file: metadata.is_some(),
                bytes,
                modified,
                object: None,
            });
        }
    };
    for path in paths.iter().filter(|path| !is_url(path)) {
        if path == Path::new(STDIN) || !path.is_dir() {
            add(path, true);
            continue;
        }
        // Hidden folders hold version control, environments and editors' copies of the very same traces.
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => add(entry.path(), false),
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(path).to_owned();
                    // A link that loops has no I/O error, and a dangling one matters only if it should be a trace.
                    let error = error.into_io_error().filter(|_| path.is_dir() || is_named_like_trace(&path));
                    unlisted.extend(error.map(|error| ReadError { path, cause: Cause::Io(error) }));
                }
            }
        }
    }
    (candidates, unlisted)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// A file's name without the suffix of a compression.
pub fn plain_name(path: &Path) -> String {
    let name = file_name(path);
    [".gz", ".zst", ".zstd"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name).to_owned()
}

/// The digits after `rank` in a file's name.
pub fn rank_in_name(path: &Path) -> Option<String> {
    let name = file_name(path);
    let rest = name.split_once("rank")?.1.trim_start_matches(['-', '_']);
    rest.split(|c: char| !c.is_ascii_digit()).next().filter(|digits| !digits.is_empty()).map(str::to_owned)
}

pub fn is_named_like_trace(path: &Path) -> bool {
    let name = plain_name(path).to_lowercase();
    let is_of_rank = name.strip_prefix("rank").is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    crate::rapids::executor_in_name(path).is_some()
        || name.strip_prefix("profile_").is_some_and(|step| step.parse::<u64>().is_ok())
        || name.ends_with(".xplane.pb")
        || [".steplens", ".pftrace", ".perfetto-trace", ".pprof", ".folded"].iter().any(|end| name.ends_with(end))
        || (name.ends_with(".json") && (is_of_rank || name.contains("trace") || name.contains("timeline")))
}

/// What the paths of sibling ranks have in common: all but their digits, and for numbered names, all but their shape.
pub fn name_pattern(path: &Path) -> (String, String) {
    let (name, is_digit) = (plain_name(path), |c: char| c.is_ascii_digit());
    let (stem, suffix) = name.rsplit_once('.').unwrap_or((&name, ""));
    let shape = if stem.contains(is_digit) {
        stem.replace(is_digit, "").replace(char::is_alphabetic, "?")
    } else {
        stem.to_owned()
    };
    (folder(path).to_string_lossy().replace(is_digit, ""), format!("{shape}.{suffix}"))
}
