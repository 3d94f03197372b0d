//! Plays out a job on GPUs, so that who waits for whom is known by construction. Times are microseconds.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;

pub const ALL_REDUCE: &str = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)";
pub const SEND_RECV: &str = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)";

#[derive(Clone, Default)]
pub struct Rank {
    pub events: Vec<Value>,
    pub now: i64,
    pub host: Option<&'static str>,
    /// How far its clock is ahead.
    pub clock: i64,
    step_start: i64,
    /// The host queues a collective as soon as it has launched the work before.
    host_free: i64,
}

pub struct Job {
    pub ranks: Vec<Rank>,
    pub names_groups: bool,
    steps: i64,
}

impl Job {
    pub fn new(ranks: usize) -> Self {
        Self { ranks: vec![Rank::default(); ranks], names_groups: true, steps: 0 }
    }

    /// Steps of `compute(rank, step)` and an all-reduce of 100 µs.
    pub fn data_parallel(ranks: usize, steps: i64, compute: impl Fn(i64, i64) -> i64) -> Self {
        let (mut job, all) = (Self::new(ranks), Vec::from_iter(0..ranks));
        for step in 0..steps {
            all.iter().for_each(|&rank| job.compute(rank, "gemm", compute(rank as i64, step)));
            job.all_reduce(&all, 100);
            job.end_step();
        }
        job
    }

    pub fn compute(&mut self, rank: usize, name: &str, time: i64) {
        let rank = &mut self.ranks[rank];
        let id = rank.events.len() as i64 + 1;
        rank.events.extend([launch(id, rank.now), kernel(name, rank.now + 1, time - 1).arg("correlation", id)]);
        (rank.host_free, rank.now) = (rank.now + 1, rank.now + time);
    }

    pub fn all_reduce(&mut self, members: &[usize], transfer: i64) {
        self.meet(members, ALL_REDUCE, transfer, |_| "nccl:all_reduce");
    }

    pub fn send(&mut self, from: usize, to: usize) {
        self.meet(&[from, to], SEND_RECV, 20, |rank| if rank == from { "nccl:send" } else { "nccl:recv" });
    }

    fn meet(&mut self, members: &[usize], name: &str, transfer: i64, range: impl Fn(usize) -> &'static str) {
        let end = members.iter().map(|&rank| self.ranks[rank].now).max().unwrap() + transfer;
        for &number in members {
            let rank = &mut self.ranks[number];
            let (id, at) = (rank.events.len() as i64 + 1, rank.host_free);
            rank.host_free += 3;
            if self.names_groups {
                let group = json!({"Process Group Name": format!("g{}", members.len()), "Process Group Ranks": format!("{members:?}"),
                    "Group size": members.len(), "In msg nelems": 250_000, "Out msg nelems": 250_000, "dtype": "Float"});
                rank.events.push(op("record_param_comms", at, 3).set("args", group));
            }
            let work = kernel(name, rank.now, end - rank.now).arg("correlation", id).stream(20);
            rank.events.extend([host("user_annotation", range(number), at, 2), launch(id, at), work]);
            rank.now = end;
        }
    }

    pub fn end_step(&mut self) {
        for rank in &mut self.ranks {
            rank.events.push(step(self.steps, rank.step_start, rank.now - rank.step_start));
            rank.step_start = rank.now;
        }
        self.steps += 1;
    }

    pub fn without_steps(mut self) -> Self {
        let is_step = |event: &Value| event["name"].as_str().unwrap().starts_with("ProfilerStep");
        self.ranks.iter_mut().for_each(|rank| rank.events.retain(|event| !is_step(event)));
        self
    }

    /// Keeps of one rank's events those that start in `time`.
    pub fn record_only(&mut self, rank: usize, time: std::ops::Range<i64>) {
        self.ranks[rank].events.retain(|event| time.contains(&event["ts"].as_i64().unwrap()));
    }

    /// A file for each rank that has events.
    pub fn folder(&self) -> Folder {
        let recorded = self.ranks.iter().enumerate().filter(|(_, rank)| !rank.events.is_empty());
        recorded.fold(Folder::new(), |folder, (number, rank)| {
            let shifted =
                |event: &Value| event.clone().set("ts", event["ts"].as_i64().unwrap() + rank.clock + 9_000_000);
            let trace = json!({"traceEvents": Value::from_iter(rank.events.iter().map(shifted)), "host_name": rank.host,
                "distributedInfo": {"rank": number, "world_size": self.ranks.len()}});
            folder.with(&format!("rank-{number}.json"), trace.to_string())
        })
    }
}

/// A number below `limit` that is the same in every run.
pub fn noise(seed: i64, rank: i64, step: i64, limit: i64) -> i64 {
    let mixed = ((seed * 1009 + rank) * 1013 + step + 1).wrapping_mul(0x2545_f491_4f6c_dd1d);
    ((mixed ^ mixed >> 29).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 33).rem_euclid(limit)
}

/// The sum of the last value of each row.
pub fn total(rows: &Value) -> f64 {
    rows.as_array().unwrap().iter().map(|row| row.as_array().unwrap().last().unwrap().as_f64().unwrap()).sum()
}
