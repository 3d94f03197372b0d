//! Follows the packets in file order, and files their events under lanes.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use prost::Message;
use steplens_model::{FlowPhase, Kind, KindSet, Link, LinkSide, LinkSpace, PS_PER_NS, StepId, clamp_time};

use super::annotations::Texts;
use super::clocks::{self, Clocks, Ns};
use super::directory::Directory;
use super::fields::{Event, Given, Packet};
use super::lane::{Flow, Key, Lane};
use super::own::Rank;
use super::packets::Packed;
use super::proto::{self, ClockSnapshot, PacketDefaults, ProcessDescriptor, ThreadDescriptor};
use super::sequence::{Labels, Sequence, State};
use crate::wire::{self, Value, repeated};

/// How the packets fared.
#[derive(Debug, Default)]
pub struct Tally {
    pub events: u64,
    pub broken: u64,
    /// Events that need interned data or a clock that was lost.
    pub stateless: u64,
    /// Events of a type that is not known, or without a time.
    pub incomplete: u64,
    /// Places at which the writer says that it lost packets.
    pub losses: u64,
    /// Packets of the kernel's events, of samples and of the GPU driver's.
    pub of_system: u64,
}

#[derive(Default)]
pub struct Collector {
    pub lanes: IndexMap<Key, Lane, RandomState>,
    pub directory: Directory,
    pub labels: Labels,
    pub clocks: Clocks,
    pub texts: Texts,
    pub tally: Tally,
    pub last_time: Ns,
}

#[derive(Default)]
pub struct Reader {
    pub collector: Collector,
    sequences: HashMap<u32, Sequence>,
}

/// An event with what its packet adds.
pub struct Stamped<'a> {
    pub event: Event<'a>,
    pub time: Ns,
    pub source: u64,
    pub sequence: u32,
}

impl Reader {
    #[inline]
    pub fn add<'a>(&mut self, bytes: &'a [u8], source: u64) -> Packed<'a> {
        let collector = &mut self.collector;
        let Ok(packet) = Packet::parse(bytes) else {
            collector.tally.broken += 1;
            return None;
        };
        let sequence = self.sequences.entry(packet.sequence).or_default();
        // Each sequence begins by saying that what came before is lost.
        let had_begun = std::mem::replace(&mut sequence.has_begun, true);
        collector.tally.losses += u64::from(packet.follows_loss && had_begun);
        if packet.flags & proto::STATE_CLEARED != 0 {
            (sequence.state, sequence.is_whole) = (State::default(), true);
        } else if packet.follows_loss {
            sequence.is_whole = false;
        }
        collector.tally.events += u64::from(packet.event.is_some());
        if packet.flags & proto::NEEDS_STATE != 0 && !sequence.is_whole {
            collector.tally.stateless += u64::from(packet.event.is_some());
            return packet.packed;
        }
        if packet.has_more {
            collector.describe(bytes, source, packet.sequence, sequence);
        }
        let clock = packet.clock.or(sequence.state.clock);
        let time = packet.timestamp.map(|timestamp| collector.clocks.time(clock, timestamp, &mut sequence.clocks));
        match (packet.event.map(Event::parse), time) {
            (None, _) => {}
            (Some(Err(_)), _) => collector.tally.broken += 1,
            (Some(Ok(_)), Some(None)) => collector.tally.stateless += 1,
            (Some(Ok(event)), time) => {
                sequence.time_us = sequence.time_us.saturating_add(event.delta_us.unwrap_or(0));
                let legacy = event.time_us.or(event.delta_us.map(|_| sequence.time_us));
                match legacy.map(|us| clocks::clamp(i128::from(us) * 1000)).or(time.flatten()) {
                    Some(time) => collector.event(Stamped { event, time, source, sequence: packet.sequence }, sequence),
                    None => collector.tally.incomplete += 1,
                }
            }
        }
        packet.packed
    }
}

impl Collector {
    /// Takes in the messages of a packet other than its event.
    fn describe(&mut self, packet: &[u8], source: u64, id: u32, sequence: &mut Sequence) {
        for (field, value) in wire::fields(packet) {
            let Value::Payload(bytes) = value else { continue };
            let mut take = || {
                match field {
                    2 => self.directory.add_tree(bytes),
                    6 => self.clocks.add(&ClockSnapshot::decode(bytes).ok()?, &mut sequence.clocks),
                    12 => {
                        sequence.state.intern(bytes, &mut self.labels);
                        self.texts.intern(bytes, id, source);
                    }
                    43 => self.directory.add_process(&ProcessDescriptor::decode(bytes).ok()?, None),
                    44 => {
                        let thread = ThreadDescriptor::decode(bytes).ok()?;
                        sequence.thread = Some(self.directory.add_thread(&thread, None));
                        sequence.time_us = thread.reference_time_us.unwrap_or(sequence.time_us);
                    }
                    59 => {
                        let PacketDefaults { event, clock_id } = PacketDefaults::decode(bytes).ok()?;
                        (sequence.state.defaults, sequence.state.clock) = (event.unwrap_or_default(), clock_id);
                    }
                    60 => self.directory.add_track(bytes)?,
                    9900 => {
                        let rank = Rank::decode(bytes).ok()?;
                        self.directory.ranks.entry(rank.trace).or_insert(rank);
                    }
                    1 | 37 | 52..=54 | 66 | 135 => self.tally.of_system += 1,
                    _ => {}
                }
                Some(())
            };
            let is_broken = take().is_none();
            self.tally.broken += u64::from(is_broken);
        }
    }

    /// The position of a track's lane, and a time as that counts it.
    #[inline]
    pub fn lane(&mut self, key: Key, time: Ns, extra_ps: i64) -> (usize, i64) {
        let entry = self.lanes.entry(key);
        let (position, directory) = (entry.index(), &self.directory);
        let lane = entry.or_insert_with(|| {
            let place = if let Key::Described(uuid) = key { directory.tracks.get(&uuid) } else { None };
            let rank = place.and_then(|track| directory.ranks.get(&track.place.as_ref()?.trace));
            let mut lane = Lane::default();
            lane.origin_ns = rank.map(|rank| rank.origin_ns);
            lane
        });
        let since = |origin| (i128::from(time) - i128::from(origin)) * i128::from(PS_PER_NS) + i128::from(extra_ps);
        (position, lane.origin_ns.map_or(time, |origin| clamp_time(since(origin))))
    }

    #[inline]
    fn event(&mut self, mut stamped: Stamped<'_>, sequence: &mut Sequence) {
        self.last_time = self.last_time.max(stamped.time);
        let described = stamped.event.track.or(sequence.state.defaults.track_uuid).map(Key::Described);
        let key = described.or(sequence.thread.map(|(pid, tid)| Key::Thread { pid, tid })).unwrap_or(Key::Described(0));
        if stamped.event.has_extra_counters {
            self.extra_counters(&stamped, &mut sequence.state);
        }
        match (stamped.event.phase, stamped.event.value, key) {
            _ if let Some(legacy) = stamped.event.legacy => self.legacy(&mut stamped, legacy, key, &mut sequence.state),
            (proto::COUNTER, Some(value), Key::Described(uuid)) => {
                self.sample(uuid, &stamped, value, &mut sequence.state)
            }
            (proto::BEGIN..=proto::INSTANT, ..) => self.slice(&stamped, key, None, &mut sequence.state),
            (proto::STATE, ..) => self.change_state(stamped, key, &mut sequence.state),
            _ => self.tally.incomplete += 1,
        }
    }

    /// A state lasts until the next. One without a name is the lack of any.
    fn change_state(&mut self, mut stamped: Stamped<'_>, key: Key, state: &mut State) {
        let (position, time) = self.lane(key, stamped.time, 0);
        self.lanes[position].end_state(time, stamped.source);
        if !matches!(stamped.event.name, Given::Not) {
            stamped.event.phase = proto::BEGIN;
            self.slice(&stamped, key, None, state);
        }
    }

    /// A begin, an end or an instant. With a `duration`, a begin is a whole slice.
    #[inline]
    pub fn slice(&mut self, stamped: &Stamped<'_>, key: Key, duration: Option<Ns>, state: &mut State) {
        let Stamped { event, source, .. } = stamped;
        let (position, mut time) = self.lane(key, stamped.time, event.own.extra_ps);
        let lane = &mut self.lanes[position];
        if event.phase == proto::END {
            time = lane.end(time, *source, event.has_arguments).unwrap_or(time);
        } else {
            let is_instant = event.phase == proto::INSTANT;
            let label = state.label(event, is_instant, &mut self.labels);
            let span = lane.add(time, duration.or(is_instant.then_some(0)), label, *source, event.own.mark);
            const LINKED: KindSet = KindSet::DEVICE_WORK.with(Kind::Launch).with(Kind::Runtime);
            let launch = match lane.origin_ns {
                Some(_) => event.own.launch,
                None if event.has_arguments && LINKED.contains(self.labels.catalog[label].kind) => {
                    self.texts.correlation(stamped)
                }
                None => None,
            };
            // Which side it is depends on its track, which may be described later.
            lane.spans.links.extend(launch.map(|id| Link {
                span,
                side: LinkSide::Cause,
                space: LinkSpace::LAUNCH,
                id,
            }));
            if let Some(step) = event.own.step.checked_sub(1).filter(|_| lane.origin_ns.is_some()) {
                lane.steps.resize(span as usize, None);
                lane.steps.push(Some(StepId::new(step as usize)));
            }
        }
        if event.has_flows {
            let ids = |new, old| repeated(event.bytes, new, true).chain(repeated(event.bytes, old, false));
            let all = ids(47, 36).map(|id| (id, None)).chain(ids(48, 42).map(|id| (id, Some(FlowPhase::End))));
            lane.flows.extend(all.skip(event.own.launch_flows).map(|(id, phase)| Flow {
                id,
                time,
                phase,
                category: None,
            }));
        }
    }

    fn sample(&mut self, uuid: u64, stamped: &Stamped<'_>, mut value: f64, state: &mut State) {
        let counter = self.directory.tracks.get(&uuid).and_then(|track| track.counter.as_ref());
        // A thread's CPU time comes with each of its events, and would take more memory than they do.
        if counter.is_some_and(|counter| counter.builtin.unwrap_or(0) != 0) {
            return;
        }
        if counter.is_some_and(|counter| counter.is_incremental == Some(true)) {
            value += state.counters.get(&uuid).unwrap_or(&0.0);
            state.counters.insert(uuid, value);
        }
        let (position, time) = self.lane(Key::Described(uuid), stamped.time, stamped.event.own.extra_ps);
        self.lanes[position].samples.push((time, value));
    }

    /// The values that an event carries for other tracks, which it or its sequence lists.
    fn extra_counters(&mut self, stamped: &Stamped<'_>, state: &mut State) {
        let bytes = stamped.event.bytes;
        for (tracks, values, is_real) in [(31, 12, false), (45, 46, true)] {
            let (mut listed, lists_own) =
                (repeated(bytes, tracks, false), repeated(bytes, tracks, false).next().is_some());
            for (position, bits) in repeated(bytes, values, is_real).enumerate() {
                let usual = if is_real { &state.defaults.double_counter_uuids } else { &state.defaults.counter_uuids };
                if let Some(uuid) = if lists_own { listed.next() } else { usual.get(position).copied() } {
                    self.sample(uuid, stamped, if is_real { f64::from_bits(bits) } else { bits as i64 as f64 }, state);
                }
            }
        }
    }
}
