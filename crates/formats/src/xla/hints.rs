//! Turns an event's numeric stats into links and hints.
//!
//! A hint is a fact about one span that the reader needs later, such as its step number. It travels in the span's
//! link list, under a reserved [`LinkSpace`], because that list follows spans through merging and sorting. None is
//! left in a finished trace.

use steplens_model::{Link, LinkSide, LinkSpace, Spans};

use super::{Role, Stat, StatSet};
use crate::split::take_spans;

/// The link type by which a host enqueues a program on a TPU.
const TPU_LAUNCH: u64 = 12;

/// Link spaces from here on are hints; those below are the producer's own link types.
const FIRST_HINT: u16 = 0xff00;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    RootLevel,
    Group,
    StepNumber,
    Iteration,
    Context,
    /// The execution of a program on one CPU device that the span is part of.
    Run,
    /// The span is asynchronous and belongs on a track of its own.
    Async,
    /// The span is a sample of a counter; the value is the bits of an `f64`.
    Counter,
    /// The record could not be decoded.
    Damaged,
}

impl Hint {
    pub fn link(self, span: u32, value: u64) -> Link {
        Link { span, side: LinkSide::Cause, space: self.space(), id: value }
    }

    pub fn space(self) -> LinkSpace {
        LinkSpace(FIRST_HINT + self as u16)
    }

    pub fn is_hint(link: &Link) -> bool {
        link.space.0 >= FIRST_HINT && link.space != LinkSpace::LAUNCH
    }

    /// This hint's value for one span.
    pub fn of(self, spans: &Spans, span: u32) -> Option<u64> {
        spans.links_of(span as usize).iter().find(|link| link.space == self.space()).map(|link| link.id)
    }

    /// Each span that has this hint, with the value.
    pub fn all(self, spans: &Spans) -> impl Iterator<Item = (u32, u64)> {
        spans.links.iter().filter(move |link| link.space == self.space()).map(|link| (link.span, link.id))
    }
}

/// The stats of one event that are not descriptive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers {
    pub present: StatSet,
    values: [u64; Stat::HloOp as usize],
}

impl Numbers {
    #[inline]
    pub fn set(&mut self, stat: Stat, value: u64) {
        if let Some(slot) = self.values.get_mut(stat as usize) {
            *slot = value;
            self.present.0 |= 1 << stat as u32;
        }
    }

    #[inline]
    pub fn get(&self, stat: Stat) -> Option<u64> {
        self.values.get(stat as usize).copied().filter(|_| self.present.has(stat))
    }

    /// The stats whose mere presence decides the event's kind.
    #[inline]
    pub fn traits(&self) -> StatSet {
        use Stat::*;
        let traits = self
            .present
            .and(const { StatSet::of(&[Correlation, StepNumber, KernelDetails, CopyDetails, FillDetails]) });
        StatSet(traits.0 | u32::from(self.is_root()) << RootLevel as u32)
    }

    #[inline]
    fn is_root(&self) -> bool {
        self.get(Stat::RootLevel).is_some_and(|level| level as i64 > 0)
    }

    /// Adds the links and hints of the span at `span`. `ordinal` is that of the line's device, and `wants_context`
    /// tells that the event's name or stats give it a part in grouping.
    #[inline(always)]
    pub fn emit(&self, role: Role, ordinal: u64, wants_context: bool, span: u32, links: &mut Vec<Link>) {
        use Stat::*;
        const ALWAYS: StatSet =
            StatSet::of(&[Correlation, Producer, Consumer, RootLevel, IsAsync, StepNumber, RunId, CounterValue]);
        if !self.present.and(ALWAYS).is_empty() || carries_group(role) || wants_context {
            self.emit_any(role, ordinal, wants_context, span, links);
        }
    }

    fn emit_any(&self, role: Role, ordinal: u64, wants_context: bool, span: u32, links: &mut Vec<Link>) {
        use Stat::*;
        let mut link = |side, space, id| links.push(Link { span, side, space, id });
        let side = if role == Role::Thread { LinkSide::Cause } else { LinkSide::Effect };
        if let (Some(id), Role::Thread | Role::Stream) = (self.get(Correlation), role) {
            link(side, LinkSpace::LAUNCH, id);
        }
        for (side, kind, id) in [(LinkSide::Cause, ProducerType, Producer), (LinkSide::Effect, ConsumerType, Consumer)]
        {
            match (self.get(kind), self.get(id)) {
                (Some(TPU_LAUNCH), Some(id)) => link(side, LinkSpace::LAUNCH, id),
                (Some(kind), Some(id)) if kind < u64::from(FIRST_HINT) => link(side, LinkSpace(kind as u16), id),
                _ => {}
            }
        }
        // Older TPU runtimes write no link, only the numbers that it is made of.
        let is_enqueue = role == Role::Thread && wants_context;
        if let (Some(run), Some(queue), None, None) =
            (self.get(RunId), self.get(QueueId), self.get(Producer), self.get(Consumer))
            && (is_enqueue || role == Role::TpuModules)
        {
            let device = if is_enqueue { self.get(DeviceOrdinal).unwrap_or(0) } else { ordinal };
            link(side, LinkSpace::LAUNCH, device << 48 ^ queue << 28 ^ run & ((1 << 28) - 1));
        }

        if let (Role::Thread, Some(run), Some(device)) = (role, self.get(RunId), self.get(DeviceOrdinal)) {
            links.push(Hint::Run.link(span, run ^ device << 48));
        }
        let mut hint = |hint: Hint, stat| links.extend(self.get(stat).map(|value| hint.link(span, value)));
        let is_marker = wants_context || self.is_root() || self.present.has(StepNumber);
        if carries_group(role) || is_marker {
            hint(Hint::Group, Group);
        }
        if is_marker {
            hint(Hint::RootLevel, RootLevel);
            hint(Hint::StepNumber, StepNumber);
            hint(Hint::Iteration, Iteration);
            hint(Hint::Context, Context);
        }
        if role == Role::Thread && self.get(IsAsync).is_some_and(|flag| flag != 0) {
            hint(Hint::Async, IsAsync);
        }
        if matches!(role, Role::DeviceDetail | Role::Foreign) {
            hint(Hint::Counter, CounterValue);
        }
    }
}

#[inline]
fn carries_group(role: Role) -> bool {
    matches!(role, Role::Stream | Role::TpuModules | Role::TpuSteps)
}

/// Takes the spans that have `hint` out of `spans`, with their links.
pub fn split_off(spans: &mut Spans, hint: Hint) -> Spans {
    if hint.all(spans).next().is_none() {
        return Spans::default();
    }
    take_spans(spans, |_, links| links.iter().any(|link| link.space == hint.space()))
}
