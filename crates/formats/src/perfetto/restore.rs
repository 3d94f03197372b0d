//! Makes the traces that steplens wrote what they were.

use std::collections::BTreeMap;

use steplens_model::{
    Catalog, Counter, Cutoff, Datum, Device, DeviceKind, HloOp, Interval, Kind, Label, LabelId, PS_PER_NS, Process, Ps,
    Step, StrId, TIME_LIMIT, ThreadId, Trace, Track, WidePs, clamp_time,
};

use super::lane::Lane;
use super::links::{self, Flows};
use super::own::{self, LAYOUTS, Place, Rank};

pub fn label(own: own::Label, shown: StrId, catalog: &mut Catalog) -> LabelId {
    let mut text = |text: Option<String>| text.map(|text| catalog.text(&text));
    let op = own.hlo.and_then(|op| {
        let (module, name, category, source) =
            (text(op.module), text(Some(op.name))?, text(op.category), text(op.source));
        Some(HloOp { program_id: op.program_id, module, name, category, source, flops: op.flops, bytes: op.bytes })
    });
    let label = Label {
        name: text(own.name).unwrap_or(shown),
        kind: Kind::ALL.into_iter().find(|kind| kind.name() == own.kind).unwrap_or(Kind::Other),
        category: text(own.category),
        op: text(own.op),
        title: text(own.title),
        stack: text(own.stack),
        group: text(own.group),
        hlo: op.map(|op| catalog.hlo_op(op)),
    };
    catalog.label(label)
}

/// The trace, in order but without its catalog.
pub fn trace(rank: &Rank, lanes: Vec<(&Place, Lane)>, catalog: &mut Catalog) -> Trace {
    let mut trace = Trace {
        rank: rank.rank,
        origin: WidePs::from(rank.origin_ns) * WidePs::from(PS_PER_NS),
        processes: rank.processes.iter().map(process).collect(),
        devices: rank.devices.iter().map(device).collect(),
        steps: rank.steps.iter().map(step).collect(),
        ..Trace::default()
    };
    if lanes.iter().any(|(place, _)| place.process as usize >= trace.processes.len()) {
        trace.processes.push(Process { name: "unnamed process".to_owned(), ..Process::default() });
    }
    let process = |place: &Place| (place.process as usize).min(trace.processes.len() - 1);
    let (mut tracks, mut flows) = (BTreeMap::<_, Vec<_>>::new(), Flows::new(catalog));
    for (place, mut lane) in lanes {
        let samples: Vec<_> = std::mem::take(&mut lane.samples).into_iter().filter(|it| it.1.is_finite()).collect();
        if !samples.is_empty() {
            trace.counters.push(Counter { name: place.name.clone(), process: process(place), samples });
        }
        if !lane.spans.is_empty() {
            tracks.entry(place.track).or_default().push((place, lane));
        }
    }
    for lanes in tracks.into_values() {
        let place = lanes[0].0;
        let layout = LAYOUTS.get(place.layout as usize).copied().unwrap_or(LAYOUTS[0]);
        let mut track = Track {
            device: place.device.map(|device| device as usize).filter(|&device| device < trace.devices.len()),
            thread: place.tid.map(|tid| ThreadId { pid: place.pid, tid }),
            sort_index: place.sort_index,
            ..Track::new(place.name.clone(), process(place), layout)
        };
        for (_, lane) in lanes {
            if !lane.steps.is_empty() {
                track.steps.resize(track.spans.len(), None);
                track.steps.extend(lane.steps.into_iter().map(|it| it.filter(|it| it.position() < trace.steps.len())));
            }
            track.spans.append(lane.spans);
            flows.add(trace.tracks.len(), lane.flows, |time| time);
        }
        sort(&mut track);
        trace.tracks.push(track);
    }
    links::finish(&mut trace, flows);
    trace
}

fn sort(track: &mut Track) {
    track.spans.duration.iter_mut().for_each(|duration| *duration = (*duration).clamp(0, TIME_LIMIT - 1));
    let moved_to = track.spans.sort();
    if !track.steps.is_empty() {
        let steps = std::mem::replace(&mut track.steps, vec![None; track.spans.len()]);
        for (old, step) in steps.into_iter().enumerate() {
            track.steps[moved_to.as_ref().map_or(old, |moved_to| moved_to[old] as usize)] = step;
        }
    }
}

fn process(own: &own::Process) -> Process {
    let property = |own::Property { name, value, is_number }: &own::Property| {
        let number = value.parse().map(Datum::Integer).or(value.parse().map(Datum::Real)).ok().filter(|_| *is_number);
        (name.clone(), number.unwrap_or_else(|| Datum::Text(value.clone().into())))
    };
    Process {
        name: own.name.clone(),
        sort_index: own.sort_index,
        properties: own.properties.iter().map(property).collect(),
    }
}

fn pair(times: &[Ps]) -> Option<[Ps; 2]> {
    Some(times.first_chunk()?.map(|time| clamp_time(time.into())))
}

fn device(own: &own::Device) -> Device {
    let kinds = [DeviceKind::Tpu, DeviceKind::SparseCore, DeviceKind::NeuronCore];
    Device {
        kind: kinds.into_iter().find(|kind| kind.name() == own.kind).unwrap_or(DeviceKind::Gpu),
        name: own.name.clone(),
        model: own.model.clone(),
        cutoff: pair(&own.cutoff).map(|[last_work, first_lost_launch]| Cutoff { last_work, first_lost_launch }),
    }
}

fn step(own: &own::Step) -> Step {
    let interval = |times| pair(times).map(|[start, end]| Interval { start, end: end.max(start) });
    Step {
        name: own.name.clone(),
        kind: own.kind.clone(),
        window: interval(&own.window).unwrap_or(Interval { start: 0, end: 0 }),
        host: interval(&own.host),
        device_duration: own.device_duration.map(|duration| duration.clamp(0, TIME_LIMIT)),
        is_whole: own.is_whole,
        inferred: own.inferred,
    }
}
