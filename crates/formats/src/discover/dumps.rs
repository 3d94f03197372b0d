//! A process that dumps its profile again repeats all that it dumped before, so only its last dump is a run.

use foldhash::HashMap;

use super::loading::Loaded;

/// Leaves out each file whose steps are all in another, and says so in that one's notes.
pub fn keep_latest(files: &mut Vec<Loaded>) {
    let digests = |file: usize| &files[file].info.step_digests;
    let mut dumps: Vec<usize> = (0..files.len()).filter(|&file| !digests(file).is_empty()).collect();
    dumps.sort_by_key(|&file| std::cmp::Reverse(digests(file).len()));
    let (mut holders, mut later) = (HashMap::<u64, usize>::default(), vec![None; files.len()]);
    for file in dumps {
        let has_all = |&other: &usize| digests(file).iter().all(|step| digests(other).binary_search(step).is_ok());
        later[file] = digests(file).iter().filter_map(|step| holders.get(step).copied()).find(has_all);
        if later[file].is_none() {
            holders.extend(digests(file).iter().map(|&step| (step, file)));
        }
    }
    for (file, kept) in later.iter().enumerate().filter_map(|(file, &kept)| Some((file, kept?))) {
        let note = format!(
            "it has every step of {}, a dump of the same process, which is left out",
            files[file].info.path.display()
        );
        files[kept].info.diagnostics.notes.push(note);
    }
    let mut later = later.into_iter();
    files.retain(|_| later.next().flatten().is_none());
}
