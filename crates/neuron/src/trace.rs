//! The JSON that `nrt_sys_trace_fetch_events` gives, in which each event is a start and a stop.
//!
//! The two ends may come in different fetches, and a full ring loses either. AWS does not document the members, so
//! each is looked for beside `data` and within it.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use steplens_recording::{NeuronEvent, NeuronEventKind};

use crate::{text, unsigned};

/// With this many ends waiting for their other, the older half is given up.
const MOST_OPEN: usize = 1 << 16;
const LONGEST_NAME: usize = 1024;
/// By more than this, a duration on the device's clock cannot pass that on the host's.
const CLOCK_SLACK_NS: u64 = 1_000_000_000;

/// The kind of the events that have this name.
pub fn kind_of(name: &str) -> Option<NeuronEventKind> {
    use NeuronEventKind::*;
    let kinds = [("kbl_exec_pre", Handover), ("nc_exec_running", Execution), ("cc_running", Collective)];
    kinds.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known)).map(|(_, kind)| kind)
}

/// A whole event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Without its process and its model. Its start is as the runtime read it from its clock.
    pub record: NeuronEvent,
    /// The model's name.
    pub model: Option<String>,
}

#[derive(Deserialize)]
struct Fetch {
    events: Vec<Option<Members>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Members {
    event_type: Value,
    phase: Value,
    tracking_id: Value,
    timestamp_ns: Value,
    nc_timestamp_ns: Value,
    exec_id: Value,
    thread_id: Value,
    device_core_idx: Value,
    nc_idx: Value,
    lnc_idx: Value,
    model_name: Value,
    data: Option<Box<Self>>,
}

impl Members {
    fn number(&self, of: fn(&Self) -> &Value) -> Option<u64> {
        unsigned(of(self)).or_else(|| unsigned(of(self.data.as_ref()?)))
    }

    fn core(&self, of: fn(&Self) -> &Value) -> Option<u32> {
        self.number(of)?.try_into().ok()
    }
}

/// A start or a stop.
struct End {
    event: Event,
    is_start: bool,
    device_ns: Option<u64>,
}

/// Puts the ends of one process's events together.
#[derive(Default)]
pub struct Pairs {
    /// By kind, ring and tracking id, since it is not known within what an id is unique.
    open: HashMap<(NeuronEventKind, Option<u32>, u64), End>,
    /// The events of which an end is missing or useless.
    pub lost: u64,
}

impl Pairs {
    /// The events that one fetch completes; none if it cannot be read. `follows_gap` tells that earlier ones were left
    /// out on purpose, so that the ends which lack their other for that reason are no loss.
    pub fn add(&mut self, json: &[u8], follows_gap: bool) -> Option<Vec<Event>> {
        // The size of the runtime's buffer may count its final zero.
        let fetch = serde_json::Deserializer::from_slice(json).into_iter::<Fetch>().next()?.ok()?;
        if follows_gap {
            self.open.clear();
        }
        let mut whole = Vec::new();
        for members in fetch.events.iter().flatten() {
            let Some(kind) = members.event_type.as_str().and_then(kind_of) else { continue };
            let Some((id, end)) = members.number(|it| &it.tracking_id).zip(End::of(kind, members)) else {
                self.lost += 1;
                continue;
            };
            let key = (kind, unsigned(&members.nc_idx).and_then(|ring| ring.try_into().ok()), id);
            match self.open.remove(&key) {
                Some(other) if other.is_start != end.is_start => match joined(other, end) {
                    Some(event) => whole.push(event),
                    None => self.lost += 1,
                },
                stale => {
                    whole.extend(stale.and_then(|stale| self.give_up(stale)));
                    self.open.insert(key, end);
                }
            }
        }
        if follows_gap {
            self.open.retain(|_, end| end.is_start);
        }
        if self.open.len() >= MOST_OPEN {
            let mut times: Vec<u64> = self.open.values().map(|end| end.event.record.start_ns).collect();
            whole.extend(self.give_up_until(*times.select_nth_unstable(MOST_OPEN / 2).1));
        }
        Some(whole)
    }

    /// Counts the ends that are still alone as lost, and gives what can be saved of them.
    pub fn finish(&mut self) -> Vec<Event> {
        self.give_up_until(u64::MAX)
    }

    fn give_up_until(&mut self, time: u64) -> Vec<Event> {
        let stale: Vec<_> = self.open.extract_if(|_, end| end.event.record.start_ns <= time).collect();
        stale.into_iter().filter_map(|(_, end)| self.give_up(end)).collect()
    }

    /// The start of a handover is enough to find its call by.
    fn give_up(&mut self, end: End) -> Option<Event> {
        self.lost += 1;
        (end.is_start && end.event.record.kind() == NeuronEventKind::Handover).then_some(end.event)
    }
}

impl End {
    fn of(kind: NeuronEventKind, members: &Members) -> Option<Self> {
        let record = NeuronEvent {
            kind: kind.into(),
            start_ns: members.number(|it| &it.timestamp_ns).filter(|&time| time > 0)?,
            execution: members.number(|it| &it.exec_id),
            thread: members.number(|it| &it.thread_id),
            core: members.core(|it| &it.device_core_idx),
            logical_core: members.core(|it| &it.lnc_idx).or_else(|| members.core(|it| &it.nc_idx)),
            ..NeuronEvent::default()
        };
        let mut places = [members].into_iter().chain(members.data.as_deref());
        let model = places.find_map(|it| text(&it.model_name, LONGEST_NAME)).map(str::to_owned);
        let is_start = match members.phase.as_str()? {
            "start" => true,
            "stop" => false,
            _ => return None,
        };
        let device_ns = members.number(|it| &it.nc_timestamp_ns).filter(|&time| time > 0);
        Some(Self { event: Event { record, model }, is_start, device_ns })
    }
}

fn joined(a: End, b: End) -> Option<Event> {
    let (start, stop) = if a.is_start { (a, b) } else { (b, a) };
    let (first, last) = (start.event.record, stop.event.record);
    let on_host = last.start_ns.checked_sub(first.start_ns)?;
    let on_device = stop.device_ns.zip(start.device_ns).and_then(|(stop, start)| stop.checked_sub(start));
    let record = NeuronEvent {
        duration_ns: on_device.filter(|&it| it <= on_host.saturating_add(CLOCK_SLACK_NS)).unwrap_or(on_host),
        execution: first.execution.or(last.execution),
        core: first.core.or(last.core),
        ..first
    };
    Some(Event { record, model: start.event.model.or(stop.event.model) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn end(phase: &str, id: u64, host: u64, device: u64) -> Value {
        let data = json!({"nc_timestamp_ns": device, "exec_id": id.to_string(), "model_name": null});
        json!({"event_type": "nc_exec_running", "phase": phase, "tracking_id": id, "timestamp_ns": host, "data": data})
    }

    fn add(pairs: &mut Pairs, ends: &[Value], follows_gap: bool) -> Vec<(Option<u64>, u64, u64)> {
        let events = pairs.add(format!("{}\0", json!({"events": ends})).as_bytes(), follows_gap).unwrap();
        events.iter().map(|it| (it.record.execution, it.record.start_ns, it.record.duration_ns)).collect()
    }

    #[test]
    fn ends_meet_across_fetches_and_in_any_order() {
        let mut pairs = Pairs::default();
        let first = [end("start", 1, 100, 5), end("stop", 2, 290, 0), end("start", 2, 200, 0), end("stop", 3, 9, 9)];
        assert_eq!(add(&mut pairs, &first, false), [(Some(2), 200, 90)]);
        let second = [end("stop", 1, 400, 255), end("start", 4, 0, 0), json!({"event_type": null}), Value::Null];
        assert_eq!(add(&mut pairs, &second, false), [(Some(1), 100, 250)]);
        assert_eq!((pairs.finish().len(), pairs.lost), (0, 2));
    }

    #[test]
    fn a_gap_loses_nothing() {
        let mut pairs = Pairs::default();
        add(&mut pairs, &[end("start", 1, 100, 0)], false);
        assert_eq!(add(&mut pairs, &[end("stop", 7, 900, 0)], true), []);
        assert_eq!((pairs.finish().len(), pairs.lost), (0, 0));
    }

    #[test]
    fn lone_ends_do_not_pile_up() {
        let (mut pairs, ids) = (Pairs::default(), 1..=MOST_OPEN as u64);
        add(&mut pairs, &Vec::from_iter(ids.map(|id| end("start", id, id, 0))), false);
        assert_eq!((pairs.open.len(), pairs.lost), (MOST_OPEN / 2 - 1, MOST_OPEN as u64 / 2 + 1));
    }
}
