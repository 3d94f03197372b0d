//! Lays out what was collected of one process as processes, devices and tracks.

use foldhash::HashMap;
use steplens_model::{Datum, Device, DeviceKind, Process, Spans, ThreadId, Trace, Track};

use super::facts::Facts;
use super::naming::{Lane, Place};

/// Puts a trace's devices after its host processes.
const FIRST_DEVICE: i64 = 1 << 32;

/// Adds to a trace. The processes of one trace share its devices.
#[derive(Default)]
pub struct Layer {
    /// The positions of the process and the device, by the device's id.
    devices: HashMap<u32, (usize, usize)>,
    hosts: HashMap<u32, usize>,
}

impl Layer {
    /// `title` names a process by its id.
    pub fn add(
        &mut self,
        trace: &mut Trace,
        lanes: HashMap<(Place, Lane), Spans>,
        facts: &Facts,
        title: &dyn Fn(u32) -> String,
    ) {
        for &id in facts.devices.keys() {
            self.device(trace, id, facts);
        }
        let mut lanes: Vec<_> = lanes.into_iter().collect();
        lanes.sort_unstable_by_key(|&(lane, _)| lane);
        for ((place, lane), spans) in lanes {
            let (process, device, thread, id) = match place {
                Place::Thread { pid, tid } => {
                    let thread = (lane == Lane::Main).then_some(ThreadId { pid: Some(pid), tid });
                    (self.host(trace, pid, title), None, thread, tid)
                }
                Place::Stream { device, stream } => {
                    let (process, device) = self.device(trace, device, facts);
                    (process, Some(device), None, stream)
                }
            };
            let track = Track::new(lane.title(place, facts.thread_name(place)), process, lane.layout(place));
            trace.tracks.push(Track { device, thread, sort_index: id.into(), spans, ..track });
        }
    }

    pub fn host(&mut self, trace: &mut Trace, pid: u32, title: &dyn Fn(u32) -> String) -> usize {
        *self.hosts.entry(pid).or_insert_with(|| {
            let properties = vec![("process_id".to_owned(), Datum::Integer(pid.into()))];
            trace.processes.push(Process { name: title(pid), sort_index: pid.into(), properties });
            trace.processes.len() - 1
        })
    }

    /// The positions of its process and of itself.
    pub fn device(&mut self, trace: &mut Trace, id: u32, facts: &Facts) -> (usize, usize) {
        let (process, device) = *self.devices.entry(id).or_insert_with(|| {
            let (name, sort_index) = (format!("GPU {id}"), FIRST_DEVICE + i64::from(id));
            trace.processes.push(Process { name: name.clone(), sort_index, properties: Vec::new() });
            trace.devices.push(Device { kind: DeviceKind::Gpu, name, model: None, cutoff: None });
            (trace.processes.len() - 1, trace.devices.len() - 1)
        });
        if let Some(known) = facts.devices.get(&id).filter(|_| trace.processes[process].properties.is_empty()) {
            trace.processes[process].properties.clone_from(&known.properties);
            trace.devices[device].model.clone_from(&known.model);
        }
        (process, device)
    }
}
