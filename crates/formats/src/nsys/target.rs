//! What an export tells of the machine and the job: the date, names, GPUs, ranks and the profiler's complaints.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;
use rusqlite::types::ValueRef;
use steplens_model::{Datum, Diagnostics};

use super::database::Database;
use super::tables::ids;
use crate::rapids::DeviceFacts;

/// Columns of the table of GPUs, what each is divided by, and the names that XSpace has for the same.
const PROPERTIES: [(&str, i64, &str); 7] = [
    ("smCount", 1, "core_count"),
    ("clockRate", 1000, "clock_rate"),
    ("totalMemory", 1, "memory_size"),
    ("memoryBandwidth", 1, "memory_bandwidth"),
    ("l2CacheSize", 1, "l2_cache_size"),
    ("computeMajor", 1, "compute_cap_major"),
    ("computeMinor", 1, "compute_cap_minor"),
];

#[derive(Default)]
pub struct Target {
    /// When the session began, since 1970.
    pub start_ns: Option<i64>,
    pub host: Option<String>,
    pub process_names: HashMap<u32, String>,
    /// By process and thread.
    pub thread_names: BTreeMap<(u32, u32), String>,
    /// By Nsight's own number for each.
    pub gpus: HashMap<u32, DeviceFacts>,
    /// That number by CUDA's, for one process or for any.
    gpu_ids: HashMap<(Option<u32>, u32), u32>,
    /// By process.
    pub mpi_ranks: HashMap<u32, u32>,
    /// The rank and the node's number that a launcher gave to `nsys` itself.
    pub rank: Option<u32>,
    pub node: Option<u32>,
}

impl Target {
    pub fn of(database: &mut Database) -> Self {
        let mut this = Self::default();
        database.scan("TARGET_INFO_SESSION_START_TIME", &["utcEpochNs"], |row| this.start_ns = row.number(0));
        database.scan("TARGET_INFO_SYSTEM_ENV", &["name", "value"], |row| {
            match (row.text(0).as_deref(), row.text(1)) {
                (Some("Hostname"), Some(host)) if !host.is_empty() => this.host = Some(host.into_owned()),
                // It may hold secrets, so nothing else of it is kept.
                (Some("DeviceEnvironment"), Some(all)) => {
                    let value = |name: &&str| {
                        all.split(';').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
                    };
                    this.rank = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"].iter().find_map(value);
                    this.node = ["GROUP_RANK", "NODE_RANK", "SLURM_NODEID"].iter().find_map(value);
                }
                _ => {}
            }
        });
        database.scan("PROCESSES", &["globalPid", "name"], |row| {
            this.process_names.extend(row.number(0).zip(row.text(1)).map(|(id, name)| (ids(id).0, name.into_owned())));
        });
        database.scan("ThreadNames", &["globalTid", "nameId"], |row| {
            this.thread_names.extend(row.number(0).zip(row.text(1)).map(|(id, name)| (ids(id), name.into_owned())));
        });
        database.scan("MPI_RANKS", &["globalTid", "rank"], |row| {
            this.mpi_ranks.extend(row.number(0).map(|id| ids(id).0).zip(row.id(1)));
        });
        let columns = [&["id", "name", "cuDevice"][..], &PROPERTIES.map(|(column, ..)| column)].concat();
        database.scan("TARGET_INFO_GPU", &columns, |row| {
            let Some(id) = row.id(0) else { return };
            let property = |(column, (_, divisor, name)): (usize, (&str, i64, &str))| {
                let value = row.number(column).filter(|&value| value > 0 || name == "compute_cap_minor")?;
                Some((name.to_owned(), Datum::Integer((value / divisor).into())))
            };
            let model = row.text(1).filter(|name| !name.is_empty()).map(Into::into);
            this.gpus
                .insert(id, DeviceFacts { model, properties: (3..).zip(PROPERTIES).filter_map(property).collect() });
            this.gpu_ids.extend(row.id(2).map(|device| ((None, device), id)));
        });
        database.scan("TARGET_INFO_CUDA_DEVICE", &["pid", "cudaId", "gpuId"], |row| {
            this.gpu_ids.extend(row.id(1).map(|device| (row.id(0), device)).zip(row.id(2)));
        });
        this
    }

    /// Nsight's number for a process's device. With `CUDA_VISIBLE_DEVICES`, each process counts them its own way.
    pub fn gpu(&self, pid: u32, device: u32) -> u32 {
        [Some(pid), None].iter().find_map(|&pid| self.gpu_ids.get(&(pid, device))).copied().unwrap_or(device)
    }

    pub fn title(&self, pid: u32) -> String {
        match self.process_names.get(&pid).filter(|name| !name.is_empty()) {
            Some(name) => format!("{name} (process {pid})"),
            None => format!("process {pid}"),
        }
    }
}

/// Passes on the profiler's errors, and those of its warnings that tell of lost events.
pub fn recorded_faults(database: &mut Database, diagnostics: &mut Diagnostics) {
    const MOST: usize = 10;
    let mut messages = IndexSet::new();
    database.scan("DIAGNOSTIC_EVENT", &["severity", "text"], |row| {
        let text = row.text(1).unwrap_or_default();
        let is_loss = || ["Not all", "dropped", "lost"].iter().any(|word| text.contains(word));
        match row.value(0) {
            _ if messages.len() == MOST => {}
            ValueRef::Integer(3) => drop(messages.insert(format!("the profiler recorded an error: {}", text.trim()))),
            ValueRef::Integer(2) if is_loss() => drop(messages.insert(format!("the profiler warned: {}", text.trim()))),
            _ => {}
        }
    });
    diagnostics.warnings.extend(messages);
}
