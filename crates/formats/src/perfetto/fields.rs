//! The fields of a packet and of an event, read in place. Building messages of them would take most of the time.

use steplens_model::Mark;

use super::own::MARKS;
use super::packets::{Compression, Packed};
use super::proto::STATE_CLEARED;
use crate::wire::{self, Broken, Value};

#[derive(Default)]
pub struct Packet<'a> {
    pub sequence: u32,
    pub flags: u32,
    pub timestamp: Option<u64>,
    pub clock: Option<u32>,
    pub follows_loss: bool,
    pub event: Option<&'a [u8]>,
    pub packed: Packed<'a>,
    /// Whether it has any other message, which takes a second look.
    pub has_more: bool,
}

impl<'a> Packet<'a> {
    #[inline]
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self, Broken> {
        let (mut this, mut is_first) = (Self::default(), false);
        while !bytes.is_empty() {
            match wire::field(&mut bytes)? {
                (8, Value::Number(timestamp)) => this.timestamp = Some(timestamp),
                (10, Value::Number(sequence)) => this.sequence = sequence as u32,
                (11, Value::Payload(event)) => this.event = Some(event),
                (13, Value::Number(flags)) => this.flags |= flags as u32,
                (41, Value::Number(1..)) => this.flags |= STATE_CLEARED,
                (42, Value::Number(1..)) => this.follows_loss = true,
                (58, Value::Number(clock)) => this.clock = Some(clock as u32),
                (87, Value::Number(1..)) => is_first = true,
                (50, Value::Payload(packets)) => this.packed = Some((Compression::Zlib, packets)),
                (133, Value::Payload(packets)) => this.packed = Some((Compression::Zstd, packets)),
                (_, Value::Payload(_)) => this.has_more = true,
                (_, Value::Number(_)) => {}
            }
        }
        this.follows_loss &= !is_first;
        Ok(this)
    }
}

/// A text or a message, or the number under which it was interned.
#[derive(Clone, Copy, Default)]
pub enum Given<'a> {
    #[default]
    Not,
    Inline(&'a [u8]),
    Interned(u64),
}

/// What [`own::Span`](super::own::Span) has.
#[derive(Clone, Copy, Default)]
pub struct OwnSpan {
    pub extra_ps: i64,
    pub mark: Mark,
    pub step: u32,
    pub launch: Option<u64>,
    pub launch_flows: usize,
}

/// Its repeated fields are only noted, and are found again through [`Event::bytes`].
#[derive(Default)]
pub struct Event<'a> {
    pub bytes: &'a [u8],
    pub phase: i32,
    pub track: Option<u64>,
    pub name: Given<'a>,
    pub category: Given<'a>,
    pub has_more_categories: bool,
    pub location: Given<'a>,
    pub stack: Given<'a>,
    pub value: Option<f64>,
    pub has_arguments: bool,
    pub has_flows: bool,
    pub has_extra_counters: bool,
    pub legacy: Option<&'a [u8]>,
    pub time_us: Option<i64>,
    pub delta_us: Option<i64>,
    pub own: OwnSpan,
}

impl<'a> Event<'a> {
    #[inline]
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self, Broken> {
        let mut this = Self { bytes, ..Self::default() };
        while !bytes.is_empty() {
            match wire::field(&mut bytes)? {
                (9, Value::Number(phase)) => this.phase = phase as i32,
                (10, Value::Number(iid)) => this.name = Given::Interned(iid),
                (11, Value::Number(uuid)) => this.track = Some(uuid),
                (23, Value::Payload(name)) => this.name = Given::Inline(name),
                (3 | 22, _) if !matches!(this.category, Given::Not) => this.has_more_categories = true,
                (3, Value::Number(iid)) => this.category = Given::Interned(iid),
                (3, Value::Payload(_)) => this.has_more_categories = true,
                (22, Value::Payload(category)) => this.category = Given::Inline(category),
                (4, _) => this.has_arguments = true,
                (30, Value::Number(value)) => this.value = Some(value as i64 as f64),
                (44, Value::Number(bits)) => this.value = Some(f64::from_bits(bits)),
                (36 | 42 | 47 | 48, _) => this.has_flows = true,
                (12 | 46, _) => this.has_extra_counters = true,
                (33, Value::Payload(location)) => this.location = Given::Inline(location),
                (34, Value::Number(iid)) => this.location = Given::Interned(iid),
                (55, Value::Payload(stack)) => this.stack = Given::Inline(stack),
                (56, Value::Number(iid)) => this.stack = Given::Interned(iid),
                (6, Value::Payload(legacy)) => this.legacy = Some(legacy),
                (1, Value::Number(delta)) => this.delta_us = Some(delta as i64),
                (16, Value::Number(time)) => this.time_us = Some(time as i64),
                (9900, Value::Payload(span)) => this.own = own_span(span),
                _ => {}
            }
        }
        Ok(this)
    }
}

#[inline]
fn own_span(bytes: &[u8]) -> OwnSpan {
    let mut span = OwnSpan::default();
    for field in wire::fields(bytes) {
        match field {
            (1, Value::Number(ps)) => span.extra_ps = (ps as u32).into(),
            (2, Value::Number(mark)) => span.mark = MARKS.get(mark as usize).copied().unwrap_or_default(),
            (3, Value::Number(step)) => span.step = step as u32,
            (4, Value::Number(id)) => span.launch = Some(id),
            (5, Value::Number(count)) => span.launch_flows = count as usize,
            _ => {}
        }
    }
    span
}
