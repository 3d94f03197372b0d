//! A capture of a given length.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use futures_util::future::{join, join_all};
use steplens_model::words::counted;

use crate::folder::{self, CAPTURES, Folder};
use crate::grpc::Client;
use crate::hosts::Hosts;
use crate::pathways::{self, Controller};
use crate::progress::Progress;

struct Window {
    start: SystemTime,
    /// From now to the start.
    lead: Duration,
    duration: Duration,
}

pub async fn capture(progress: &Progress<'_>, hosts: Hosts, duration: Duration) {
    // A `pathwaysutils` server chooses its own folder and does not say which, so it is found by what is new.
    let captures = progress.plan.logdir.join(CAPTURES);
    let before = if hosts.http.is_empty() { Ok(Vec::new()) } else { folder::traces_below(&captures).await };
    let Some((start, lead)) = hosts.await_start(progress).await else { return };
    let (window, folder) = (Window { start, lead, duration }, Folder::new(&progress.plan.logdir));
    progress.note(format!("recording {} for {duration:?}", counted(hosts.count() as u64, "host")));

    let by_grpc = join_all(hosts.grpc.iter().map(|client| over_grpc(progress, client, &window, &folder)));
    let by_http = join_all(hosts.http.iter().map(|controller| over_http(progress, controller, &window)));
    let (by_grpc, by_http) = join(by_grpc, by_http).await;
    let [by_grpc, by_http] = [by_grpc, by_http].map(|results| results.iter().flatten().count());

    if by_grpc > 0 {
        if progress.plan.pathways_hosts.is_some() {
            let files = folder::traces_below(&folder.path).await.map(|files| files.len());
            tell_of_workers(progress, pathways::judge_files(&folder.path, files, by_grpc));
        }
        progress.saved(folder.path.clone());
    }
    if by_http > 0 {
        let after = folder::traces_below(&captures).await;
        match before.and_then(|before| Ok(new_folders(&captures, before, after?))) {
            Ok(mut folders) => {
                folders.remove(&folder.path);
                if folders.is_empty() {
                    tell_of_workers(progress, pathways::judge_files(&captures, Ok(0), by_http));
                    progress.saved(captures);
                }
                let controllers = if folders.len() == 1 { by_http } else { 1 };
                for (path, files) in folders {
                    tell_of_workers(progress, pathways::judge_files(&path, Ok(files), controllers));
                    progress.saved(path);
                }
            }
            Err(error) => {
                tell_of_workers(progress, pathways::judge_files(&captures, Err(error), by_http));
                progress.saved(captures);
            }
        }
    }
}

async fn over_grpc(progress: &Progress<'_>, client: &Client, window: &Window, folder: &Folder) -> Option<()> {
    let address = &client.address;
    // Dropping the call would make the job discard its data. Told to terminate, it replies as usual.
    let end_early = async {
        progress.switch.ended().await;
        if let Err(reason) = client.terminate(&folder.id).await {
            progress.warn(format!("{address} {reason}"));
        }
        std::future::pending().await
    };
    let call = async {
        tokio::select! {
            reply = client.profile(progress.plan.request(address, folder, window.start)) => reply,
            never = end_early => never,
        }
    };
    let reply = progress.judge(address, progress.await_reply(window.lead + window.duration, call).await)?;
    progress.judge(address, progress.keep(address, reply, folder).await)
}

async fn over_http(progress: &Progress<'_>, controller: &Controller, window: &Window) -> Option<()> {
    let address = &controller.address;
    controller.limits(progress.plan).into_iter().for_each(|limit| progress.warn(format!("{address} {limit}")));
    let cannot_end = async {
        progress.switch.ended().await;
        progress.warn(format!("{address} cannot end a capture early; it writes its files whether or not you wait"));
        std::future::pending().await
    };
    let call = async {
        tokio::time::sleep(window.lead).await;
        tokio::select! {
            done = controller.profile(progress.plan, window.duration) => done,
            never = cannot_end => never,
        }
    };
    progress.judge(address, progress.await_reply(window.lead + window.duration, call).await)
}

/// The captures that have new files, with their number.
fn new_folders(captures: &Path, before: Vec<PathBuf>, after: Vec<PathBuf>) -> BTreeMap<PathBuf, usize> {
    let (before, mut folders) = (HashSet::<PathBuf>::from_iter(before), BTreeMap::new());
    for file in after.iter().filter(|file| !before.contains(*file)) {
        if let Some(id) = file.strip_prefix(captures).ok().and_then(|below| below.iter().next()) {
            *folders.entry(captures.join(id)).or_default() += 1;
        }
    }
    folders
}

fn tell_of_workers(progress: &Progress<'_>, verdict: Result<String, String>) {
    verdict.map_or_else(|warning| progress.warn(warning), |note| progress.note(note));
}
