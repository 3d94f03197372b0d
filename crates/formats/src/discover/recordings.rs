//! Joins a recording to the framework traces that were written during it.
//!
//! A sampled process moves into the trace of its rank, so that a rank stays one trace. The ranks that have no
//! framework trace stay with the recording.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::{FileInfo, Format, RankInfo, Run, RunFile};

use super::loading::Loaded;
use super::shares::{Share, narrowed, with_shares};

/// Adds each group of recordings to every group of traces that was written during it. Then it is no run of its own.
///
/// Processes that record themselves leave a recording each, so a run takes as many groups as bring it another trace's.
pub fn join(groups: &mut Vec<Vec<Loaded>>) {
    let recordings: Vec<_> = groups.extract_if(.., |files| files[0].info.format == Format::Recording).collect();
    let mut is_joined = vec![false; recordings.len()];
    for files in groups.iter_mut() {
        let traces = files.clone();
        let mut unsampled = Vec::from_iter(&traces);
        for (group, is_joined) in recordings.iter().zip(&mut is_joined) {
            let samples =
                |file: &Loaded| group.iter().any(|it| it.info.ranks.iter().any(|own| takes(&file.info, &it.info, own)));
            if unsampled.extract_if(.., |file| samples(file)).count() > 0 {
                files.extend(group.iter().cloned());
                *is_joined = true;
            } else if traces.iter().any(samples)
                && let Some(taken) = files[traces.len()..].iter_mut().find(|taken| covers(&taken.info, &group[0].info))
            {
                let name = group[0].info.path.display();
                taken.info.diagnostics.notes.push(format!("{name} samples the same processes, and is left out"));
                *is_joined = true;
            }
        }
    }
    groups.extend(recordings.into_iter().zip(is_joined).filter_map(|(files, is_joined)| (!is_joined).then_some(files)));
}

/// Whether the middle of `inner` lies within `outer`, as when a job that is being recorded traces itself too.
fn covers(outer: &FileInfo, inner: &FileInfo) -> bool {
    outer.time().zip(inner.time()).is_some_and(|(outer, inner)| outer.contains(&inner.start.midpoint(inner.end)))
}

fn takes(file: &FileInfo, recording: &FileInfo, sampled: &RankInfo) -> bool {
    file.ranks.iter().any(|traced| is_same((file, traced), (recording, sampled)))
}

/// Whether two ranks are of one process: at the same time, and nothing that both record tells them apart.
fn is_same((file, traced): (&FileInfo, &RankInfo), (recording, sampled): (&FileInfo, &RankInfo)) -> bool {
    let times = traced.time.as_ref().zip(sampled.time.as_ref());
    let overlap = times.is_some_and(|(a, b)| Run::is_since_epoch(a.start) && a.start <= b.end && b.start <= a.end);
    let machine = |info: &FileInfo| Some(info.host.as_ref()?.split('.').next()?.to_ascii_lowercase());
    let signs = || {
        let shares_pid = || traced.pids.iter().any(|pid| sampled.pids.binary_search(pid).is_ok());
        [
            machine(file).zip(machine(recording)).map(|(a, b)| a == b),
            traced.rank.zip(sampled.rank).map(|(a, b)| a == b),
            (!traced.pids.is_empty()).then(shares_pid),
        ]
    };
    let is_trace = matches!(file.format, Format::Chrome | Format::XSpace | Format::NeuronProfile);
    is_trace && overlap && signs().contains(&Some(true)) && !signs().contains(&Some(false))
}

/// A rank's position in a list of files, and in its file.
type Place = (usize, usize);

/// Moves the ranks of `recordings` into those of `traces`, and gives all files of the run.
pub fn attach(mut traces: Vec<RunFile>, mut recordings: Vec<RunFile>) -> Vec<RunFile> {
    let places = |files: &[RunFile]| -> Vec<Place> {
        files.iter().enumerate().flat_map(|(file, it)| (0..it.ranks.len()).map(move |rank| (file, rank))).collect()
    };
    let (traced, sampled) = (places(&traces), places(&recordings));
    let pairs = |&a: &Place, &b: &Place| is_same(facts(&traces, a), facts(&recordings, b));
    let mut sources: Vec<Option<Place>> =
        traced.iter().map(|a| sampled.iter().find(|b| pairs(a, b)).copied()).collect();
    // XLA's files tell no rank, so theirs is only their position, unless the recording knows better.
    let told: Option<Vec<u32>> = sources.iter().map(|source| facts(&recordings, (*source)?).1.rank).collect();
    if let Some(told) = told.filter(|told| told.iter().collect::<foldhash::HashSet<_>>().len() == told.len()) {
        traced.iter().zip(told).for_each(|(&(file, rank), told)| traces[file].ranks[rank] = told);
    }

    let (mut shares, mut stays) = (HashMap::<Place, Share>::default(), vec![Vec::new(); recordings.len()]);
    for &place in &sampled {
        let (number, is_taken) = (recordings[place.0].ranks[place.1], sources.contains(&Some(place)));
        let namesake = traced.iter().position(|&(file, rank)| traces[file].ranks[rank] == number).filter(|_| !is_taken);
        match namesake.map(|position| &mut sources[position]) {
            Some(source @ None) => *source = Some(place),
            Some(Some(_)) => {
                let warning = format!("its rank {number} is left out, since another process's trace has that rank");
                recordings[place.0].info.diagnostics.warnings.push(warning);
            }
            None => stays[place.0].extend((!is_taken).then_some(place.1)),
        }
        let takers = || traced.iter().zip(&sources).filter(|(_, source)| **source == Some(place)).map(|(&it, _)| it);
        let pids = Arc::new(takers().map(|taker| facts(&traces, taker).1.pids.clone()).collect::<Vec<_>>());
        let recording = &recordings[place.0].contents;
        let share = |own| Share { recording: Arc::clone(recording), position: place.1, takers: Arc::clone(&pids), own };
        shares.extend(takers().zip((0..).map(share)));
    }

    let of_file = |(position, file): (usize, RunFile)| {
        let shares = (0..file.ranks.len()).map(|rank| shares.remove(&(position, rank))).collect();
        with_shares(file, shares)
    };
    let mut traces: Vec<_> = traces.into_iter().enumerate().map(of_file).collect();
    traces.sort_by_key(|file| file.ranks.first().copied());
    traces.extend(recordings.into_iter().zip(stays).map(|(file, stays)| narrowed(file, stays)));
    traces
}

fn facts(files: &[RunFile], (file, rank): Place) -> (&FileInfo, &RankInfo) {
    (&files[file].info, &files[file].info.ranks[rank])
}
