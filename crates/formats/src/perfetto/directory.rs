//! What the packets that describe tell of tracks, processes and threads.

use std::collections::BTreeMap;

use foldhash::HashMap;
use prost::Message;

use super::own::Rank;
use super::proto::{ProcessDescriptor, ThreadDescriptor, TrackDescriptor};
use crate::wire::{self, number, payload, payloads};

/// A process or a thread.
#[derive(Clone, Debug, Default)]
pub struct Named {
    pub name: Option<String>,
    pub sort_index: Option<i64>,
}

impl Named {
    /// A later description need not repeat all of an earlier one.
    pub fn update(&mut self, name: Option<String>, sort_index: Option<i32>) {
        self.name = name.filter(|name| !name.is_empty()).or(self.name.take());
        self.sort_index = sort_index.map(i64::from).or(self.sort_index);
    }
}

#[derive(Default)]
pub struct Directory {
    pub tracks: HashMap<u64, TrackDescriptor>,
    pub processes: HashMap<i32, Named>,
    pub threads: HashMap<(i32, i64), Named>,
    /// Those of a file that steplens wrote.
    pub ranks: BTreeMap<u32, Rank>,
}

impl Directory {
    pub fn add_track(&mut self, bytes: &[u8]) -> Option<()> {
        let uuid = number(bytes, 1).unwrap_or(0);
        // Writers describe their tracks again whenever they clear their state.
        let new = TrackDescriptor::decode(bytes).ok()?;
        let name = new.name.clone().or(new.static_name.clone()).or(new.atrace_name.clone());
        match (&new.thread, &new.process) {
            (Some(thread), _) => drop(self.add_thread(thread, name.clone())),
            (None, Some(process)) => self.add_process(process, name.clone()),
            (None, None) => {}
        }
        let name = name.or_else(|| self.tracks.remove(&uuid)?.name);
        self.tracks.insert(uuid, TrackDescriptor { name, ..new });
        Some(())
    }

    pub fn add_process(&mut self, process: &ProcessDescriptor, or_name: Option<String>) {
        let name = process.name.clone().or(or_name).or(process.command_line.first().cloned());
        let labelled =
            |name| if process.labels.is_empty() { name } else { format!("{name} ({})", process.labels.join(", ")) };
        self.processes.entry(process.pid.unwrap_or(0)).or_default().update(name.map(labelled), process.sort_index);
    }

    pub fn add_thread(&mut self, thread: &ThreadDescriptor, or_name: Option<String>) -> (i32, i64) {
        let id = (thread.pid.unwrap_or(0), thread.tid.unwrap_or(0));
        self.threads.entry(id).or_default().update(thread.name.clone().or(or_name), thread.sort_index);
        id
    }

    /// The system's list of processes names those that do not name themselves.
    pub fn add_tree(&mut self, tree: &[u8]) {
        let id = |message, field| number(message, field).unwrap_or(0) as i32;
        let fill = |named: &mut Named, name| named.update(named.name.clone().or(Some(wire::text(name))), None);
        for process in payloads(tree, 1) {
            fill(self.processes.entry(id(process, 1)).or_default(), payload(process, 3));
        }
        for thread in payloads(tree, 2) {
            fill(self.threads.entry((id(thread, 3), id(thread, 1).into())).or_default(), payload(thread, 2));
        }
    }

    /// A track and those above it.
    pub fn ancestry(&self, uuid: u64) -> impl Iterator<Item = &TrackDescriptor> {
        const DEEPEST: usize = 32;
        let parent = |track: &&TrackDescriptor| self.tracks.get(&track.parent_uuid.filter(|&it| it != track.uuid)?);
        std::iter::successors(self.tracks.get(&uuid), parent).take(DEEPEST)
    }

    /// The process that a track is in.
    pub fn pid(&self, uuid: u64) -> Option<i32> {
        self.ancestry(uuid).find_map(|track| match (&track.thread, &track.process) {
            (Some(thread), _) => Some(thread.pid.unwrap_or(0)),
            (None, process) => Some(process.as_ref()?.pid.unwrap_or(0)),
        })
    }

    /// The thread that a track is.
    pub fn thread(&self, uuid: u64) -> Option<(i32, i64)> {
        let thread = self.tracks.get(&uuid)?.thread.as_ref()?;
        Some((thread.pid.unwrap_or(0), thread.tid.unwrap_or(0)))
    }
}
