//! Continuous recording, of which snapshots are fetched.

use std::time::Duration;

use futures_util::future::join_all;
use steplens_model::words::counted;
use tokio::time::{Instant, sleep_until, timeout};

use crate::Mode;
use crate::folder::Folder;
use crate::grpc::Client;
use crate::hosts::Hosts;
use crate::progress::Progress;

pub async fn capture(progress: &Progress<'_>, hosts: Hosts) {
    match progress.plan.mode {
        Mode::Continuous { every, limit } => {
            let clients = start(progress, &hosts).await;
            follow(progress, clients, every, limit).await;
        }
        Mode::Start => drop(start(progress, &hosts).await),
        Mode::Snapshot => drop(snapshot(progress, &hosts.grpc).await),
        Mode::Stop => finish(progress, &hosts.grpc).await,
        Mode::Timed(_) => {}
    }
}

/// Gives the hosts that are now recording for us. A busy one is left out, so that its capture is never stopped.
async fn start(progress: &Progress<'_>, hosts: &Hosts) -> Vec<Client> {
    let Some((start, lead)) = hosts.await_start(progress).await else { return Vec::new() };
    let folder = Folder::new(&progress.plan.logdir);
    let start_one = async |client: &Client| {
        let call = client.start(progress.plan.request(&client.address, &folder, start));
        progress.judge(&client.address, progress.await_reply(lead, call).await).map(|()| client.clone())
    };
    let started = Vec::from_iter(join_all(hosts.grpc.iter().map(start_one)).await.into_iter().flatten());
    if !started.is_empty() {
        progress.note(format!("recording {} continuously", counted(started.len() as u64, "host")));
    }
    started
}

/// A host whose snapshot fails is asked again, since it may still be recording, until none answers.
async fn follow(progress: &Progress<'_>, clients: Vec<Client>, every: Option<Duration>, limit: Option<Duration>) {
    let end = limit.map(|limit| Instant::now() + limit);
    while !clients.is_empty() {
        let next = every.map(|every| Instant::now() + every).filter(|&next| end.is_none_or(|end| next < end));
        let due = async {
            match next.or(end) {
                Some(time) => sleep_until(time).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = progress.switch.ended() => break,
            () = due => if next.is_none() { break },
        }
        if !snapshot(progress, &clients).await.contains(&true) {
            return stop(progress, &clients, &vec![false; clients.len()]).await;
        }
    }
    finish(progress, &clients).await;
}

async fn finish(progress: &Progress<'_>, clients: &[Client]) {
    stop(progress, clients, &snapshot(progress, clients).await).await;
}

/// Tells for each host whether its snapshot was saved.
async fn snapshot(progress: &Progress<'_>, clients: &[Client]) -> Vec<bool> {
    let folder = Folder::new(&progress.plan.logdir);
    let fetch = async |client: &Client| {
        let address = &client.address;
        let reply = progress.judge(address, progress.await_reply(Duration::ZERO, client.snapshot()).await)?;
        progress.judge(address, progress.keep(address, reply, &folder).await)
    };
    let saved = Vec::from_iter(join_all(clients.iter().map(fetch)).await.iter().map(Option::is_some));
    if saved.contains(&true) {
        progress.saved(folder.path);
    }
    saved
}

/// A job that is left recording fills its memory and can take no other trace, so this is tried whatever went before.
async fn stop(progress: &Progress<'_>, clients: &[Client], are_sound: &[bool]) {
    let stop_one = async |(client, &is_sound): (&Client, &bool)| {
        let stopped = timeout(progress.plan.connect_timeout, client.stop()).await;
        let advice = |reason| format!("{reason}, and may still be recording; `steplens capture --stop` ends that");
        match stopped {
            // It has been named for its snapshot.
            Ok(Err(_)) if !is_sound => None,
            Ok(result) => progress.judge(&client.address, result.map_err(advice)),
            Err(_) => progress.judge(&client.address, Err(advice("does not answer".to_owned()))),
        }
    };
    join_all(clients.iter().zip(are_sound).map(stop_one)).await;
}
