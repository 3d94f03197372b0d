//! From the paths that a user gives to the runs under them.

mod candidates;
mod census;
mod dumps;
mod found;
mod grouping;
mod loading;
mod packed;
mod recordings;
mod remote;
mod shares;
mod snapshots;
mod survey;
mod watch;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use steplens_model::{Format, Framework, Need, Run};
use steplens_store::{Fault, public};

use self::candidates::{Candidate, file_name, folder, is_named_like_trace, name_pattern};
pub use self::candidates::{plain_name, rank_in_name};
pub use self::census::{Census, Errand, Outline, outlines};
pub use self::found::FoundRun;
use self::loading::{Failed, Loaded, Loader, Outcome};
pub use self::survey::{Surveyed, survey};
pub use self::watch::{Sighting, Watcher};
use crate::{Cause, OpenError, ReadError, ReadOptions};

/// The runs under `paths`, newest first; at least one. A path is a file, a folder, a store's URL, or `-` for
/// standard input.
pub fn open_runs(paths: &[PathBuf], options: &ReadOptions) -> Result<Vec<Run>, OpenError> {
    let (candidates, unlisted) = list(paths)?;
    let whole = ReadOptions { need: Need::NoSteps, ..options.clone() };
    let options = if !options.need.is_partial() || seems_one_capture(&candidates) { options } else { &whole };
    let loader = Loader::new(options);
    let mut deferral = remote::Deferral::new(&candidates, &options.wanted);
    let (runs, missed) = loop {
        let load = |candidates| deferral.load(candidates, |candidates| loader.load(candidates));
        let (runs, missed) = sort_into_runs(candidates.clone(), &unlisted, load);
        // An answer without these files would be another than that of the next try.
        if let Some(error) = missed.iter().find(|error| remote::fault(error).is_some_and(Fault::is_passing)) {
            return Err(OpenError::Unreadable(vec![Arc::clone(error)]));
        }
        if !deferral.gives_way(&runs, &options.wanted) {
            break (runs, missed);
        }
    };
    drop(deferral);
    // Only the times of their events tell runs apart, and which is the newest.
    if options.need.is_partial() && (runs.len() > 1 || !runs.iter().all(is_one_capture)) {
        drop(runs);
        return open_runs(paths, &whole);
    }
    Ok(at_least_one(runs, missed, paths)?.into_iter().map(|run| run.into_run(options)).collect())
}

/// The files under `paths`, and the folders that could not be listed.
fn list(paths: &[PathBuf]) -> Result<(Vec<Candidate>, Vec<Arc<ReadError>>), ReadError> {
    candidates::check_exist(paths)?;
    let (mut candidates, unlisted) = candidates::list(paths);
    candidates.extend(remote::list(paths)?);
    Ok((candidates, unlisted.into_iter().map(Arc::new).collect()))
}

fn at_least_one(
    runs: Vec<FoundRun>,
    missed: Vec<Arc<ReadError>>,
    paths: &[PathBuf],
) -> Result<Vec<FoundRun>, OpenError> {
    if !runs.is_empty() {
        return Ok(runs);
    }
    let paths = paths.iter().map(|path| public(path).display().to_string()).collect::<Vec<_>>().join(", ");
    Err(if missed.is_empty() { OpenError::NoTrace(paths) } else { OpenError::Unreadable(missed) })
}

/// Whether the XSpace files are in one folder, and all can be read again if they turn out to be several runs.
fn seems_one_capture(candidates: &[Candidate]) -> bool {
    let spaces = candidates.iter().filter(|candidate| plain_name(&candidate.path).ends_with(".pb"));
    let folders: HashSet<_> = spaces.map(|candidate| folder(&candidate.path)).collect();
    folders.len() == 1 && candidates.iter().all(|candidate| candidate.is_file)
}

fn is_one_capture(run: &FoundRun) -> bool {
    let home = folder(&run.files[0].info.path);
    run.files.iter().all(|file| file.info.format == Format::XSpace && folder(&file.info.path) == home)
}

/// The runs, newest first, and the files that a user would miss in them.
fn sort_into_runs(
    candidates: Vec<Candidate>,
    unlisted: &[Arc<ReadError>],
    load: impl FnMut(Vec<Candidate>) -> Vec<Outcome>,
) -> (Vec<FoundRun>, Vec<Arc<ReadError>>) {
    let (mut loaded, mut failed) = (Vec::new(), Vec::new());
    for outcome in load_without_exports(candidates, load) {
        outcome.map_or_else(|file| failed.push(file), |file| loaded.push(file));
    }
    found::sort_by_name(&mut loaded);

    let siblings: HashSet<_> = loaded.iter().map(|file| name_pattern(&file.info.path)).collect();
    let exports = loaded.iter().filter(|file| file.info.format == Format::Nsight).map(|file| &file.info.path);
    let exported: HashSet<_> = exports.map(|path| path.with_file_name(plain_name(path)).with_extension("")).collect();
    let is_missed = |Failed { candidate, error }: &Failed| {
        if let Cause::NsightReport { .. } = error.cause {
            return !exported.contains(&candidate.path.with_extension(""));
        }
        let is_trace = matches!(error.cause, Cause::Unusable(_) | Cause::Bomb | Cause::Changed);
        let has_siblings = || siblings.contains(&name_pattern(&candidate.path));
        let is_unseen = || remote::fault(error).is_some_and(Fault::is_passing);
        candidate.is_named || is_trace || is_unseen() || is_named_like_trace(&candidate.path) || has_siblings()
    };
    let missed = failed.iter().filter(|failed| is_missed(failed)).map(|failed| &failed.error);
    let mut missed: Vec<_> = missed.chain(unlisted).cloned().collect();
    if loaded.is_empty() && missed.is_empty() {
        // With the right to list and none to read, "no trace" would mislead.
        missed.extend(failed.into_iter().map(|failed| failed.error).find(|error| remote::fault(error).is_some()));
    }
    missed.sort_by(|a, b| a.path.cmp(&b.path));

    dumps::keep_latest(&mut loaded);
    snapshots::join(&mut loaded);
    let mut groups = grouping::group(&loaded.iter().map(|file| &file.info).collect::<Vec<_>>());
    groups.iter_mut().for_each(|group| group.sort_unstable());
    let mut groups: Vec<Vec<Loaded>> =
        groups.iter().map(|group| group.iter().map(|&file| loaded[file].clone()).collect()).collect();
    recordings::join(&mut groups);
    let folders: Vec<PathBuf> = groups.iter().map(|files| common_folder(files)).collect();
    let is_aside = |files: &[Loaded]| files[0].info.format.is_aside();
    let are_aside: Vec<bool> = groups.iter().map(|files| is_aside(files)).collect();
    let run = |(files, home): (Vec<Loaded>, &PathBuf)| {
        // A run of traces keeps its name when a snapshot or a profile is put beside it.
        let rivals = folders.iter().zip(&are_aside).filter(|&(_, &other)| !other || is_aside(&files));
        let has_folder_to_itself = rivals.filter(|&(other, _)| other == home).count() == 1 && *home != Path::new("");
        let is_one_named_file = files.len() == 1 && files[0].candidate.is_named;
        let name = if has_folder_to_itself && !is_one_named_file { home } else { &files[0].info.path };
        // A bad file beside another run's files, and none of this one's, is that run's loss.
        let is_beside = |error: &ReadError, files: &[Loaded]| {
            files.iter().any(|file| folder(&file.info.path) == folder(&error.path))
        };
        let unreadable =
            missed.iter().filter(|error| is_beside(error, &files) || !is_beside(error, &loaded)).cloned().collect();
        FoundRun { name: name.display().to_string(), files, unreadable }
    };
    let mut runs: Vec<_> = groups.into_iter().zip(&folders).map(run).collect();
    runs.sort_by_cached_key(|run| Reverse(run.recency()));
    (runs, missed)
}

/// XLA's profiler writes each capture twice, as an XSpace and as JSON. The JSON is read only if the XSpace cannot be.
fn load_without_exports(
    candidates: Vec<Candidate>,
    mut load: impl FnMut(Vec<Candidate>) -> Vec<Outcome>,
) -> Vec<Outcome> {
    let may_be_export = |candidate: &Candidate| {
        let name = plain_name(&candidate.path);
        name.ends_with("trace.json") && !name.ends_with(".pt.trace.json")
    };
    let (mut exports, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(may_be_export);
    let mut outcomes = load(others);
    let spaces =
        outcomes.iter().flatten().filter(|file| file.info.format == Format::XSpace).map(|file| &file.info.path);
    let twins: HashSet<PathBuf> = spaces
        .flat_map(|path| {
            let host = file_name(path).split(".xplane.pb").next().map(|host| format!("{host}.trace.json"));
            host.into_iter().chain(["perfetto_trace.json".to_owned()]).map(|name| path.with_file_name(name))
        })
        .collect();
    exports.retain(|export| !twins.contains(&export.path.with_file_name(plain_name(&export.path))));

    let folders: HashSet<&Path> = twins.iter().map(|twin| folder(twin)).collect();
    let is_export = |file: &Loaded| {
        let is_of_xla = file.info.framework.is_some_and(|framework| framework != Framework::PyTorch);
        is_of_xla && file.info.host.is_none() && folders.contains(folder(&file.info.path))
    };
    outcomes.extend(load(exports).into_iter().filter(|outcome| !outcome.as_ref().is_ok_and(is_export)));
    outcomes
}

fn common_folder(files: &[Loaded]) -> PathBuf {
    let mut above_first = folder(&files[0].info.path).ancestors();
    above_first
        .find(|above| files.iter().all(|file| file.info.path.starts_with(above)))
        .unwrap_or(Path::new(""))
        .to_owned()
}
