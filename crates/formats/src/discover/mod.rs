//! From the paths that a user gives to the runs under them.

mod candidates;
mod grouping;
mod loading;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use foldhash::HashSet;
use steplens_model::{Format, Framework, Run, RunFile, WidePs};

use self::candidates::{Candidate, file_name, folder, is_named_like_trace, name_pattern, plain_name};
use self::loading::{Loaded, Loader};
use crate::{Cause, OpenError, ReadError, ReadOptions};

/// The runs under `paths`, newest first; at least one. A path is a file, a folder, or `-` for standard input.
pub fn open_runs(paths: &[PathBuf], options: &ReadOptions) -> Result<Vec<Run>, OpenError> {
    let (candidates, unlisted) = candidates::list(paths).map_err(|error| OpenError::Unreadable(vec![error]))?;
    let (mut loaded, failed) = load_without_exports(candidates, &Loader::new(options));
    loaded.sort_by(|a, b| (a.info.path.file_name(), &a.info.path).cmp(&(b.info.path.file_name(), &b.info.path)));

    let siblings: HashSet<_> = loaded.iter().map(|file| name_pattern(&file.info.path)).collect();
    let is_missed = |(candidate, error): &(Candidate, ReadError)| {
        let is_trace = matches!(error.cause, Cause::Unusable(_) | Cause::Bomb | Cause::Changed);
        candidate.is_named
            || is_trace
            || is_named_like_trace(&candidate.path)
            || siblings.contains(&name_pattern(&candidate.path))
    };
    let mut missed: Vec<ReadError> =
        failed.into_iter().filter(is_missed).map(|(_, error)| error).chain(unlisted).collect();
    missed.sort_by(|a, b| a.path.cmp(&b.path));
    if loaded.is_empty() {
        let paths = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        return Err(if missed.is_empty() { OpenError::NoTrace(paths) } else { OpenError::Unreadable(missed) });
    }

    let mut groups = grouping::group(&loaded.iter().map(|file| &file.info).collect::<Vec<_>>());
    groups.iter_mut().for_each(|group| group.sort_unstable());
    let mut groups: Vec<Vec<&Loaded>> =
        groups.iter().map(|group| group.iter().map(|&position| &loaded[position]).collect()).collect();
    groups.sort_by_cached_key(|files| Reverse((recorded_at(files), modified_at(files), files[0].info.path.clone())));
    let folders: Vec<PathBuf> = groups.iter().map(|files| common_folder(files)).collect();
    let run = |(files, home): (&Vec<&Loaded>, &PathBuf)| {
        let has_folder_to_itself = folders.iter().filter(|&other| other == home).count() == 1 && *home != Path::new("");
        let is_one_named_file = files.len() == 1 && files[0].candidate.is_named;
        let name = if has_folder_to_itself && !is_one_named_file { home } else { &files[0].info.path };
        // A bad file beside another run's files, and none of this one's, is that run's loss.
        let is_in = |error: &ReadError, file: &Loaded| folder(&file.info.path) == folder(&error.path);
        let concerns_run = |error: &&ReadError| {
            files.iter().any(|file| is_in(error, file)) || !loaded.iter().any(|file| is_in(error, file))
        };
        let unreadable = missed.iter().filter(concerns_run).map(|error| format!("{error}; left out")).collect();
        Run { name: name.display().to_string(), files: run_files(files), unreadable }
    };
    Ok(groups.iter().zip(&folders).map(run).collect())
}

/// XLA's profiler writes each capture twice, as an XSpace and as JSON. The JSON is read only if the XSpace cannot be.
fn load_without_exports(candidates: Vec<Candidate>, loader: &Loader<'_>) -> (Vec<Loaded>, Vec<(Candidate, ReadError)>) {
    let may_be_export = |candidate: &Candidate| {
        let name = plain_name(&candidate.path);
        name.ends_with("trace.json") && !name.ends_with(".pt.trace.json")
    };
    let (mut exports, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(may_be_export);
    let (mut loaded, mut failed) = loader.load(others);
    let spaces = loaded.iter().filter(|file| file.info.format == Format::XSpace).map(|file| &file.info.path);
    let twins: HashSet<PathBuf> = spaces
        .flat_map(|path| {
            let host = file_name(path).split(".xplane.pb").next().map(|host| format!("{host}.trace.json"));
            host.into_iter().chain(["perfetto_trace.json".to_owned()]).map(|name| path.with_file_name(name))
        })
        .collect();
    exports.retain(|export| !twins.contains(&export.path.with_file_name(plain_name(&export.path))));

    let (more_loaded, more_failed) = loader.load(exports);
    let folders: HashSet<&Path> = twins.iter().map(|twin| folder(twin)).collect();
    let is_export = |file: &Loaded| {
        let is_of_xla = file.info.framework.is_some_and(|framework| framework != Framework::PyTorch);
        is_of_xla && file.info.host.is_none() && folders.contains(folder(&file.info.path))
    };
    loaded.extend(more_loaded.into_iter().filter(|file| !is_export(file)));
    failed.extend(more_failed);
    (loaded, failed)
}

/// `files` are in name order.
fn run_files(files: &[&Loaded]) -> Vec<RunFile> {
    let run_file = |(file, position): (&&Loaded, u32)| RunFile {
        ranks: file.info.ranks.iter().map(|rank| rank.rank.unwrap_or(position)).collect(),
        info: file.info.clone(),
        contents: file.contents.clone(),
    };
    let mut files: Vec<_> = files.iter().zip(0..).map(run_file).collect();
    files.sort_by_key(|file| file.ranks.first().copied());
    files
}

/// By the traces' own clock if it tells the date, else by the files'.
fn recorded_at(files: &[&Loaded]) -> Option<WidePs> {
    let start = files.iter().filter_map(|file| file.info.time()).map(|time| time.start).min();
    start.filter(|&start| Run::is_since_epoch(start)).or(modified_at(files))
}

fn modified_at(files: &[&Loaded]) -> Option<WidePs> {
    let newest = files.iter().filter_map(|file| file.candidate.modified).max()?;
    Some(newest.duration_since(UNIX_EPOCH).ok()?.as_nanos() as WidePs * 1000)
}

fn common_folder(files: &[&Loaded]) -> PathBuf {
    let mut above_first = folder(&files[0].info.path).ancestors();
    above_first
        .find(|above| files.iter().all(|file| file.info.path.starts_with(above)))
        .unwrap_or(Path::new(""))
        .to_owned()
}
