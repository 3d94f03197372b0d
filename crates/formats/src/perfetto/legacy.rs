//! Events that keep the phases and the ids of Trace Event JSON, as Chromium's older macros write them.

use steplens_model::FlowPhase;

use super::collect::{Collector, Stamped};
use super::fields::Given;
use super::lane::{Flow, Key};
use super::proto::{BEGIN, COUNTER, END, INSTANT};
use super::sequence::State;
use crate::wire::number;

impl Collector {
    /// `key` is the track that the event would be on without `legacy`.
    pub fn legacy(&mut self, stamped: &mut Stamped<'_>, legacy: &[u8], key: Key, state: &mut State) {
        let field = |field| number(legacy, field);
        if let (Given::Not, Some(iid)) = (stamped.event.name, field(1)) {
            stamped.event.name = Given::Interned(iid);
        }
        let (own_pid, own_tid) = match key {
            Key::Thread { pid, tid } => (pid, tid),
            Key::Described(uuid) => self.directory.thread(uuid).unwrap_or((self.directory.pid(uuid).unwrap_or(0), 0)),
            Key::Async { .. } | Key::Counter { .. } => (0, 0),
        };
        let (pid, tid) =
            (field(18).map_or(own_pid, |id| id as i32), field(19).map_or(own_tid, |id| (id as i32).into()));
        let key = if (pid, tid) == (own_pid, own_tid) { key } else { Key::Thread { pid, tid } };
        let (local_id, category) = (field(10), state.category(&stamped.event, &mut self.labels));
        let id = local_id.or(field(6)).or(field(11));
        let in_flight = match id {
            Some(id) => Key::Async { pid: field(11).is_none().then_some(pid), id, category },
            None => key,
        };
        let flow = |this: &mut Self, id, phase, category| {
            let (lane, time) = this.lane(key, stamped.time, 0);
            this.lanes[lane].flows.push(Flow { id, time, phase: Some(phase), category });
        };
        if let (Some(id), Some(direction @ 1..=3)) = (field(8), field(13)) {
            flow(self, id, [FlowPhase::End, FlowPhase::Start, FlowPhase::Step][direction as usize - 1], None);
        }
        let (phase, key, duration) = match (field(2).unwrap_or(0) as u8, stamped.event.phase) {
            (0, COUNTER) | (b'C', _) => return self.legacy_samples(stamped, pid, state),
            (0, phase @ BEGIN..=INSTANT) => (phase, key, None),
            (b'B', _) => (BEGIN, key, None),
            (b'E', _) => (END, key, None),
            (b'X', _) => (BEGIN, key, Some((field(3).unwrap_or(0) as i64).clamp(0, 1 << 50) * 1000)),
            (b'b' | b'S', _) => (BEGIN, in_flight, None),
            (b'e' | b'F', _) => (END, in_flight, None),
            (b'n' | b'T' | b'p', _) => (INSTANT, in_flight, None),
            (b's', _) => return flow(self, id.unwrap_or(0), FlowPhase::Start, category),
            (b't', _) => return flow(self, id.unwrap_or(0), FlowPhase::Step, category),
            (b'f', _) if field(12) == Some(1) => return flow(self, id.unwrap_or(0), FlowPhase::End, category),
            (b'f', _) => return flow(self, id.unwrap_or(0), FlowPhase::EndAtNext, category),
            (b'M', _) => return self.metadata(stamped, (pid, tid), state),
            (0, _) => return self.tally.incomplete += 1,
            // Objects, marks and samples are points in time as well.
            _ => (INSTANT, key, None),
        };
        stamped.event.phase = phase;
        self.slice(stamped, key, duration, state);
    }

    /// A counter event holds a sample for each of its arguments.
    fn legacy_samples(&mut self, stamped: &Stamped<'_>, pid: i32, state: &mut State) {
        let label = state.label(&stamped.event, true, &mut self.labels);
        let arguments =
            self.texts.of_event(stamped).into_iter().filter_map(|(key, value)| Some((key, value.as_f64()?)));
        for (series, value) in arguments.chain(stamped.event.value.map(|value| (String::new(), value))) {
            let name = self.labels.catalog.name(label);
            let name = format!("{} {series}", &name[..name.floor_char_boundary(256)]);
            let key = Key::Counter { pid, name: self.labels.catalog.text(name.trim_end()) };
            let (lane, time) = self.lane(key, stamped.time, 0);
            self.lanes[lane].samples.push((time, value));
        }
    }

    fn metadata(&mut self, stamped: &Stamped<'_>, thread: (i32, i64), state: &mut State) {
        let label = state.label(&stamped.event, true, &mut self.labels);
        let named = match self.labels.catalog.name(label) {
            "process_name" => self.directory.processes.entry(thread.0).or_default(),
            "thread_name" => self.directory.threads.entry(thread).or_default(),
            _ => return,
        };
        named.update(self.texts.of_event(stamped).get("name").and_then(|it| it.as_str()).map(str::to_owned), None);
    }
}
