//! Gives launches and flows their directions, once the tracks are known.

use steplens_model::{Catalog, FlowPhase, FlowPoint, LinkSide, Ps, StrId, Trace};

use super::lane::Flow;

pub struct Flows {
    /// That of flows that have none.
    category: StrId,
    /// Each with whether its phase was given.
    points: Vec<(FlowPoint, bool)>,
}

impl Flows {
    pub fn new(catalog: &mut Catalog) -> Self {
        Self { category: catalog.text("flow"), points: Vec::new() }
    }

    pub fn add(&mut self, track: usize, flows: Vec<Flow>, in_ps: impl Fn(i64) -> Ps) {
        self.points.extend(flows.into_iter().map(|Flow { id, time, phase, category }| {
            let (category, track, time) = (category.unwrap_or(self.category), track as u32, in_ps(time));
            (FlowPoint { category, id, phase: phase.unwrap_or(FlowPhase::Step), track, time }, phase.is_some())
        }));
    }
}

/// An id begins a flow where it first occurs, and again after that flow has ended.
pub fn finish(trace: &mut Trace, Flows { mut points, .. }: Flows) {
    points.sort_by_key(|(point, _)| (point.id, point.time, point.phase == FlowPhase::End));
    let mut under_way = None;
    for (point, is_given) in &mut points {
        if !*is_given && under_way != Some(point.id) {
            point.phase = FlowPhase::Start;
        }
        under_way = matches!(point.phase, FlowPhase::Start | FlowPhase::Step).then_some(point.id);
    }
    trace.flows = points.into_iter().map(|(point, _)| point).collect();
    let on_devices = trace.tracks.iter_mut().filter(|track| track.device.is_some());
    on_devices.flat_map(|track| &mut track.spans.links).for_each(|link| link.side = LinkSide::Effect);
}
