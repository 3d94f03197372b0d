//! Makes a rank of each process that used a GPU, and lays out its tracks.

use std::collections::{BTreeMap, BTreeSet};

use steplens_model::{Counter, Diagnostics, Trace};

use super::collect::Lanes;
use super::counters::Counters;
use super::target::Target;
use crate::rapids::{Facts, Lane, Layer, Place};

/// The traces, not yet settled and without their catalog. Other processes, such as a launcher, go with the first.
pub fn lay_out(
    processes: BTreeMap<u32, Lanes>,
    target: &Target,
    mut counters: Counters,
    diagnostics: &mut Diagnostics,
) -> Vec<Trace> {
    let first_gpu = |(&pid, lanes): (&u32, &Lanes)| {
        let working = lanes.keys().filter(|(_, lane)| *lane == Lane::Main);
        Some((working.filter_map(|&(place, _)| device(place)).min().map(|it| (it, target.gpu(pid, it)))?, pid))
    };
    let mut owners: Vec<_> = processes.iter().filter_map(first_gpu).collect();
    owners.sort_unstable();
    // Work whose process is not recorded could be anyone's.
    let is_known = owners.iter().all(|&(_, pid)| pid != 0);
    let owners: Vec<u32> = owners.into_iter().map(|(_, pid)| pid).filter(|_| is_known).collect();
    let positions: BTreeMap<u32, usize> = owners.iter().copied().zip(0..).collect();

    let new = |rank| (Trace { rank, ..Trace::default() }, Layer::default());
    let mut traces: Vec<_> = numbers(&owners, target, diagnostics).into_iter().map(new).collect();
    for (pid, mut lanes) in processes {
        // Each process counts its launches from 1.
        if !owners.is_empty() && !positions.contains_key(&pid) {
            lanes.values_mut().for_each(|spans| spans.links.clear());
        }
        let (trace, layer) = &mut traces[positions.get(&pid).copied().unwrap_or(0)];
        let devices: BTreeSet<u32> = lanes.keys().filter_map(|&(place, _)| device(place)).collect();
        let mut facts = Facts::default();
        for &id in &devices {
            facts.devices.insert(id, target.gpus.get(&target.gpu(pid, id)).cloned().unwrap_or_default());
        }
        for (&(_, tid), name) in target.thread_names.range((pid, 0)..=(pid, u32::MAX)) {
            facts.name_thread(tid, format!("{name} ({tid})"));
        }
        layer.add(trace, lanes, &facts, &|pid| target.title(pid));
        for id in devices {
            let memory = counters.memory.remove(&(pid, id)).map(|samples| ("allocated bytes".to_owned(), samples));
            let metrics = counters.metrics.remove(&target.gpu(pid, id)).unwrap_or_default();
            let (process, _) = layer.device(trace, id, &facts);
            let counter = |(name, samples)| Counter { name, process, samples };
            trace.counters.extend(memory.into_iter().chain(metrics).map(counter));
        }
    }
    // Metrics can be sampled without tracing CUDA.
    let (first, layer) = &mut traces[0];
    for (gpu, metrics) in counters.metrics.into_iter().filter(|_| owners.is_empty()) {
        let (process, _) = layer.device(first, gpu, &Facts::default());
        first.counters.extend(metrics.into_iter().map(|(name, samples)| Counter { name, process, samples }));
    }
    let mut traces: Vec<Trace> = traces.into_iter().map(|(trace, _)| trace).collect();
    traces.sort_by_key(|trace| trace.rank);
    traces
}

fn device(place: Place) -> Option<u32> {
    if let Place::Stream { device, .. } = place { Some(device) } else { None }
}

/// The rank of each of `owners`; at least one.
fn numbers(owners: &[u32], target: &Target, diagnostics: &mut Diagnostics) -> Vec<Option<u32>> {
    let of_mpi: Vec<_> = owners.iter().map(|pid| target.mpi_ranks.get(pid).copied()).collect();
    if owners.len() <= 1 {
        return vec![of_mpi.into_iter().flatten().next().or(target.rank)];
    }
    if of_mpi.iter().flatten().collect::<BTreeSet<_>>().len() == owners.len() {
        return of_mpi;
    }
    diagnostics.notes.push("each process that used a GPU is taken for a rank, in the order of the GPUs".to_owned());
    let count = owners.len() as u32;
    let first = target.node.and_then(|node| node.checked_add(1)?.checked_mul(count)).map_or(0, |end| end - count);
    (first..first + count).map(Some).collect()
}
