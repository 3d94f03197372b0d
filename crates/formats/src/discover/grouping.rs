//! Sorts files into runs.
//!
//! A run is the XSpace files of one folder, or files with distinct ranks or hosts, the same world size and
//! overlapping times. Files are grouped within each folder first, so that a run which lacks a rank cannot take it
//! from the run next door. The executors of one Spark application are a run whatever their times, since each may be
//! profiled in other stages.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;
use steplens_model::{FileInfo, Format, Run, WidePs};

use super::candidates::{folder, plain_name, rank_in_name};
use crate::rapids::executor_in_name;

/// What tells one file of a job from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Member {
    Rank(u32),
    Host(String),
}

struct Group {
    files: Vec<usize>,
    /// Empty for a file that tells neither rank nor host, which stays alone.
    members: HashSet<Member>,
    format: Format,
    application: Option<String>,
    world_size: Option<u32>,
    time: Option<Range<WidePs>>,
}

/// The positions in `files` of each run's files.
pub fn group(files: &[&FileInfo]) -> Vec<Vec<usize>> {
    let mut folders: BTreeMap<_, Vec<Group>> = BTreeMap::new();
    for (position, info) in files.iter().enumerate() {
        let group = Group {
            files: vec![position],
            members: members(info),
            format: info.format,
            application: application(info),
            world_size: info.world_size,
            time: info.time(),
        };
        folders.entry(folder(&info.path)).or_default().push(group);
    }
    let within_folder = |a: &Group, b: &Group| a.format == Format::XSpace || a.overlaps(b);
    // Clocks that count from each recording's own start always overlap, which says nothing across folders.
    let is_dated = |group: &Group| group.time.as_ref().is_some_and(|time| Run::is_since_epoch(time.start));
    let across_folders = |a: &Group, b: &Group| a.overlaps(b) && (a.is_ranked() || (is_dated(a) && is_dated(b)));
    let groups = folders.into_values().flat_map(|groups| merge(groups, within_folder)).collect();
    merge(groups, across_folders).into_iter().map(|group| group.files).collect()
}

/// Spark names a file `<pid>@<host>` in place of an application that has no id yet.
fn application(info: &FileInfo) -> Option<String> {
    let (application, _) = executor_in_name(&info.path).filter(|_| info.format == Format::Rapids)?;
    (!application.contains('@')).then(|| application.to_owned())
}

fn members(info: &FileInfo) -> HashSet<Member> {
    let ranks: HashSet<_> = info.ranks.iter().filter_map(|rank| rank.rank).map(Member::Rank).collect();
    if !ranks.is_empty() {
        return ranks;
    }
    // PyTorch's handler names its files `<worker>.<time>.pt.trace.json`, and one host can have many workers.
    let name = plain_name(&info.path);
    let worker =
        name.strip_suffix(".pt.trace.json").and_then(|stem| stem.rsplit_once('.')).map(|(worker, _)| worker.to_owned());
    let host = match info.format {
        Format::XSpace if !name.contains(".xplane.pb") => Some(name.clone()),
        Format::XSpace => info.host.clone(),
        Format::Chrome => rank_in_name(&info.path).or(worker).or(info.host.clone()),
        Format::Rapids if let Some((_, executor)) = executor_in_name(&info.path) => Some(executor.to_owned()),
        Format::Perfetto => rank_in_name(&info.path).or(info.host.clone()),
        Format::Rapids | Format::Nsight => {
            let pid = info.ranks.iter().find_map(|rank| rank.pids.first());
            pid.map(|pid| format!("{pid}@{}", info.host.as_deref().unwrap_or_default()))
        }
        Format::Recording => info.host.clone(),
        Format::Pprof | Format::Folded | Format::Snapshot | Format::Scalene | Format::TfProf => None,
        Format::NeuronProfile | Format::NeuronMonitor => None,
    };
    host.map(Member::Host).into_iter().collect()
}

fn merge(mut groups: Vec<Group>, is_same_time: impl Fn(&Group, &Group) -> bool) -> Vec<Group> {
    // Files without a time come last, to fill the gaps in the runs that the others make.
    groups.sort_by_key(|group| group.time.as_ref().map_or(WidePs::MAX, |time| time.start));
    let mut merged: Vec<Group> = Vec::new();
    for group in groups {
        match merged
            .iter_mut()
            .rev()
            .find(|run| run.is_same_job(&group) && (run.application.is_some() || is_same_time(run, &group)))
        {
            Some(run) => run.absorb(group),
            None => merged.push(group),
        }
    }
    merged
}

impl Group {
    fn is_ranked(&self) -> bool {
        matches!(self.members.iter().next(), Some(Member::Rank(_)))
    }

    fn is_same_job(&self, other: &Self) -> bool {
        let are_distinct =
            !self.members.is_empty() && !other.members.is_empty() && self.members.is_disjoint(&other.members);
        are_distinct
            && self.is_ranked() == other.is_ranked()
            && self.format == other.format
            && self.application == other.application
            && self.world_size == other.world_size
    }

    /// A rank that recorded nothing has no time to disagree with.
    fn overlaps(&self, other: &Self) -> bool {
        self.time.as_ref().zip(other.time.as_ref()).is_none_or(|(a, b)| a.start <= b.end && b.start <= a.end)
    }

    fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.members.extend(other.members);
        self.time =
            self.time.take().into_iter().chain(other.time).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    }
}
