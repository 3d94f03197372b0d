//! Turns what the wrappers in one process say into records.

use foldhash::HashMap;
use steplens_channel::neuron::Message;
use steplens_neuron::trace::{Event, Pairs};
use steplens_recording::{NeuronCall, NeuronEvent, NeuronName, NeuronTrace};

use crate::clock::{Clock, SECOND};
use crate::journal::Journal;

/// A table with more entries is emptied, and what is met again gets a new id.
const MOST_NAMES: usize = 10_000;
const LONGEST_NAME: usize = 1024;
/// No machine has been up for as long as this, so a later time is one since 1970.
const LONGEST_UPTIME: u64 = 1_000_000_000 * SECOND;

#[derive(Default)]
pub struct Runtime {
    names: HashMap<String, u32>,
    last_name: u32,
    /// The number of each handle, in the order of loading.
    models: HashMap<u64, u64>,
    loaded: u64,
    pairs: Pairs,
    trace: Option<NeuronTrace>,
    has_events: bool,
    pub has_spoken: bool,
}

impl Runtime {
    /// `stack` gives the recording's id for one of the thread `tid`.
    pub fn hear(
        &mut self,
        bytes: &[u8],
        (process, tid): (u32, u32),
        stack: impl Fn(u32) -> u32,
        journal: &mut Journal,
    ) {
        let (clock, before) = (journal.clock, self.trace);
        self.has_spoken = true;
        match Message::decode(bytes) {
            Some(Message::Call { function, stack: own, start, end, bytes, model, status }) => {
                let model = self.model(model, function == "nrt_load");
                let call = NeuronCall {
                    process,
                    tid,
                    stack: stack(own),
                    function: self.name(process, function, journal),
                    start_ns: clock.of_unix(start),
                    duration_ns: end.saturating_sub(start),
                    bytes,
                    model: model.map_or(0, |number| self.name(process, &format!("model {number}"), journal)),
                    status,
                };
                journal.batch.neuron_calls.push(call);
            }
            Some(Message::TraceBegun) => _ = self.trace(process),
            Some(Message::TraceGivenUp { time }) => self.trace(process).until_ns = Some(clock.of_unix(time)),
            Some(Message::Events { json, follows_gap }) => match self.pairs.add(json, follows_gap) {
                Some(events) => self.write(process, events, journal),
                None => {
                    journal.warn("Neuron's system trace has a form that this steplens cannot read");
                    if !self.has_events {
                        self.trace(process).until_ns = Some(0);
                    }
                }
            },
            None => journal.warn("a damaged message about Neuron's runtime was dropped"),
        }
        journal.batch.neuron_traces.extend(self.trace.filter(|_| self.trace != before));
    }

    /// When the process, or the recording, has ended.
    pub fn finish(&mut self, journal: &mut Journal) {
        if let Some(NeuronTrace { process, .. }) = self.trace {
            let events = self.pairs.finish();
            self.write(process, events, journal);
            journal.batch.neuron_traces.extend(self.trace);
        }
    }

    fn trace(&mut self, process: u32) -> &mut NeuronTrace {
        self.trace.get_or_insert(NeuronTrace { process, ..NeuronTrace::default() })
    }

    fn write(&mut self, process: u32, events: Vec<Event>, journal: &mut Journal) {
        let (clock, now) = (journal.clock, journal.clock.now());
        if !events.is_empty() && !std::mem::replace(&mut self.has_events, true) {
            self.trace(process).until_ns.take_if(|until| *until == 0);
        }
        for Event { record, model } in events {
            let start_ns = on_clock(clock, record.start_ns);
            if start_ns == 0 || start_ns > now + SECOND {
                self.pairs.lost += 1;
                continue;
            }
            let model = model.map_or(0, |name| self.name(process, &name, journal));
            journal.batch.neuron_events.push(NeuronEvent { process, start_ns, model, ..record });
        }
        self.trace(process).lost = self.pairs.lost;
    }

    /// A handle may be given out again, for another model.
    fn model(&mut self, handle: u64, is_new: bool) -> Option<u64> {
        if handle != 0 && (is_new || !self.models.contains_key(&handle)) {
            if self.models.len() >= MOST_NAMES {
                self.models.clear();
            }
            self.loaded += 1;
            self.models.insert(handle, self.loaded);
        }
        self.models.get(&handle).copied()
    }

    fn name(&mut self, process: u32, text: &str, journal: &mut Journal) -> u32 {
        let text = &text[..text.floor_char_boundary(LONGEST_NAME)];
        if let Some(&id) = self.names.get(text) {
            return id;
        }
        if self.names.len() >= MOST_NAMES {
            self.names.clear();
        }
        self.last_name = self.last_name.saturating_add(1);
        self.names.insert(text.to_owned(), self.last_name);
        journal.batch.neuron_names.push(NeuronName { process, id: self.last_name, text: text.to_owned() });
        self.last_name
    }
}

/// AWS does not say which of the host's clocks the trace reads.
fn on_clock(clock: Clock, reading: u64) -> u64 {
    if reading > LONGEST_UPTIME { clock.of_unix(reading) } else { clock.of_monotonic(reading) }
}
