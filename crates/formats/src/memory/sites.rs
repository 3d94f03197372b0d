//! Finds what made a block, from its event and the spans that are open around that on its thread.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;
use steplens_model::code::{Frame, Owner, UserCode, module_name};
use steplens_model::memory::{Detail, Origin, Site};
use steplens_model::{Attribute, Kind, Label, Mark, Ps, SpanRef, Spans, Trace};

use super::{kineto, xla};

/// What a label says of the events within its spans.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Nothing,
    Op,
    /// An op that is named only if no other is open.
    LesserOp,
    Backward,
    Module,
    Frame(Owner),
}

/// The open spans that matter.
#[derive(Clone, Copy, Default)]
struct Around {
    op: Option<SpanRef>,
    backward: Option<SpanRef>,
    module: Option<SpanRef>,
    /// The innermost of those that are most worth pointing at.
    frame: Option<(Owner, SpanRef)>,
}

struct Finder<'a> {
    trace: &'a Trace,
    code: UserCode,
    /// By label.
    parts: Vec<Part>,
}

pub fn of(trace: &Trace, origins: &[Origin], detail: Detail) -> io::Result<Vec<Arc<Site>>> {
    let as_span = |origin: &Origin| if let &Origin::Span(span) = origin { Some(span) } else { None };
    let mut spans: Vec<SpanRef> = origins.iter().filter_map(as_span).collect();
    spans.par_sort_unstable();
    spans.dedup();
    let (found, unknown) = (Finder::new(trace).sites(&spans, detail)?, Arc::default());
    let site = |origin: &Origin| match origin {
        Origin::Known(site) => Arc::clone(site),
        Origin::Span(span) if let Ok(position) = spans.binary_search(span) => Arc::clone(&found[position]),
        _ => Arc::clone(&unknown),
    };
    Ok(origins.par_iter().map(site).collect())
}

/// The first span from `first` on that does not end before `time`. This passes over nearly all of a thread.
fn first_to_reach(spans: &Spans, first: usize, time: Ps) -> Option<usize> {
    let mut times = spans.start[first..].iter().zip(&spans.duration[first..]);
    Some(first + times.position(|(start, duration)| start + duration >= time)?)
}

impl<'a> Finder<'a> {
    fn new(trace: &'a Trace) -> Self {
        let code = UserCode::of(&trace.catalog);
        let part = |label: &Label| match (label.kind, &trace.catalog[label.name]) {
            (Kind::Op, name) if kineto::only_allocates(name) => Part::LesserOp,
            (Kind::Op, name) if kineto::is_backward(name) => Part::Backward,
            (Kind::Op | Kind::HloOp, _) => Part::Op,
            (Kind::Frame, name) if module_name(name).is_some() => Part::Module,
            (Kind::Frame, name) if let Some(frame) = Frame::parse(name) => Part::Frame(code.owner(frame.file)),
            (_, name) if name.starts_with("PjitFunction(") => Part::LesserOp,
            _ => Part::Nothing,
        };
        Self { trace, parts: trace.catalog.labels().par_iter().map(part).collect(), code }
    }

    /// `spans` are in order.
    fn sites(&self, spans: &[SpanRef], detail: Detail) -> io::Result<Vec<Arc<Site>>> {
        let (trace, mut around) = (self.trace, self.around(spans));
        let mut sites = match spans.iter().any(|&span| xla::EVENTS.contains(&trace.name(span))) {
            true => trace.map_attributes(spans, &xla::SITE, |_, values| xla::site(values))?,
            false => vec![Site::default(); spans.len()],
        };
        if detail == Detail::All {
            self.go_to_forward_pass(&mut around)?;
            self.add_details(&around, &mut sites)?;
        }
        let named = |(site, around): (Site, Around)| {
            Arc::new(Site { op: site.op.or_else(|| Some(trace.name(around.op?).to_owned())), ..site })
        };
        Ok(sites.into_par_iter().zip(around).map(named).collect())
    }

    /// `spans` are in order.
    fn around(&self, spans: &[SpanRef]) -> Vec<Around> {
        spans.par_chunk_by(|a, b| a.track == b.track).flat_map_iter(|spans| self.around_on_track(spans)).collect()
    }

    fn around_on_track(&self, wanted: &[SpanRef]) -> Vec<Around> {
        let (mut found, mut open) = (Vec::new(), Vec::<(Ps, Around)>::new());
        let spans = &self.trace.track_of(wanted[0]).spans;
        let mut ahead = 0;
        while let Some(&next) = wanted.get(found.len()) {
            let Some(index) = first_to_reach(spans, ahead, spans.start[next.span as usize]) else { break };
            ahead = index + 1;
            if spans.mark[index] != Mark::Sound {
                continue;
            }
            let (label, interval) = (spans.label[index], spans.interval(index));
            let (span, part) = (SpanRef { span: index as u32, ..next }, self.parts[label as usize]);
            if part == Part::Nothing && span != next {
                continue;
            }
            // With a coarse clock, an instant may fall on the very end of its op.
            let closes_at_start = part != Part::Nothing;
            while open.pop_if(|(end, _)| *end < interval.start + Ps::from(closes_at_start)).is_some() {}
            let mut around = open.last().map(|&(_, around)| around).unwrap_or_default();
            match part {
                Part::Nothing | Part::Frame(Owner::Framework) => {}
                Part::Op => around.op = Some(span),
                Part::LesserOp => around.op = around.op.or(Some(span)),
                Part::Backward => (around.op, around.backward) = (Some(span), Some(span)),
                Part::Module => around.module = Some(span),
                Part::Frame(owner) => around.frame = around.frame.max(Some((owner, span))),
            }
            if span == next {
                found.push(around);
            }
            open.push((interval.end, around));
        }
        found.resize(wanted.len(), Around::default());
        found
    }

    /// Gives what lies in a backward op the module and the frame of its forward op.
    fn go_to_forward_pass(&self, around: &mut [Around]) -> io::Result<()> {
        let trace = self.trace;
        let nodes: Vec<SpanRef> = around.iter().filter_map(|around| around.backward).collect();
        if nodes.is_empty() || !trace.tracks.iter().any(|track| track.kinds.contains(Kind::Frame)) {
            return Ok(());
        }
        let ops = trace.tracks.iter().zip(0..).flat_map(|(track, position)| {
            let is_op = |part| matches!(part, Part::Op | Part::LesserOp);
            let ops = track.spans.sound().filter(move |&(_, label, _)| is_op(self.parts[label as usize]));
            ops.map(move |(span, ..)| SpanRef { track: position, span: span as u32 })
        });
        let numbered = |spans: &[SpanRef]| {
            trace.map_attributes(spans, &[Attribute::Sequence], |span, values| {
                Some((values[0].unsigned()?, trace.interval(span).start, span))
            })
        };
        let mut forward: Vec<_> = numbered(&ops.collect::<Vec<_>>())?.into_iter().flatten().collect();
        forward.sort_unstable();
        // The number advances when an op makes a node, so of the ops that share one, the last made it.
        let maker = |node: (u64, Ps, SpanRef)| {
            let &(number, _, op) = forward[..forward.partition_point(|&op| op < node)].last()?;
            (number == node.0).then_some(op)
        };
        let makers: Vec<_> = numbered(&nodes)?.into_iter().map(|node| maker(node?)).collect();
        let mut distinct: Vec<SpanRef> = makers.iter().copied().flatten().collect();
        distinct.sort_unstable();
        distinct.dedup();
        let of_makers = self.around(&distinct);
        for (around, maker) in around.iter_mut().filter(|around| around.backward.is_some()).zip(makers) {
            if let Some(position) = maker.and_then(|maker| distinct.binary_search(&maker).ok()) {
                let Around { module, frame, .. } = of_makers[position];
                (around.module, around.frame) = (module.or(around.module), frame.or(around.frame));
            }
        }
        Ok(())
    }

    fn add_details(&self, around: &[Around], sites: &mut [Site]) -> io::Result<()> {
        let trace = self.trace;
        let ops: Vec<SpanRef> = around.iter().filter_map(|around| around.op).collect();
        let of_ops = trace.map_attributes(&ops, &[Attribute::InputDims, Attribute::CallStack], |_, values| {
            let shapes = values[0].text().and_then(|dims| kineto::input_shapes(&dims));
            (shapes, values[1].text().and_then(|stack| self.line_in_stack(&stack)))
        })?;
        let mut of_ops = of_ops.into_iter();
        for (site, around) in sites.iter_mut().zip(around) {
            let (shapes, in_stack) = around.op.and_then(|_| of_ops.next()).unwrap_or_default();
            let of_instruction = || trace.catalog.optional(trace.catalog[trace.label(around.op?).hlo?].source);
            let frame = around.frame.and_then(|(_, frame)| Frame::parse(trace.name(frame)));
            site.shape = site.shape.take().or(shapes);
            site.source = (of_instruction().map(str::to_owned).or(in_stack))
                .or_else(|| Some(self.code.complete(frame?).source()));
            site.module = around.module.and_then(|module| module_name(trace.name(module))).map(str::to_owned);
        }
        Ok(())
    }

    /// `stack` is an [`Attribute::CallStack`].
    fn line_in_stack(&self, stack: &str) -> Option<String> {
        let frames = stack.rsplit(';').filter_map(Frame::parse).map(|frame| (self.code.owner(frame.file), frame));
        let (_, frame) = frames.filter(|&(owner, _)| owner != Owner::Framework).max_by_key(|&(owner, _)| owner)?;
        Some(frame.source())
    }
}
