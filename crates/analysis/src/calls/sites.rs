//! The line of the user's code that each span is charged to.

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::code::{Frame, Owner, UserCode};
use steplens_model::{Catalog, HloOp, Kind, Label, LabelId, Program, SpanRef};

use super::{Calls, PerSpan};

/// The innermost frame of the user's around each span; failing that, of a package that is no framework.
pub struct Sites<'a> {
    user: UserCode,
    frames: Vec<Option<(Owner, Frame<'a>)>>,
    of_span: PerSpan<Option<LabelId>>,
}

impl<'a> Sites<'a> {
    pub fn new(calls: &Calls<'a>) -> Self {
        let (trace, user) = (calls.trace, UserCode::of(&calls.trace.catalog));
        let programs: HashMap<u64, &Program> = trace.programs.iter().map(|program| (program.id, program)).collect();
        let own = |label: &Label| own_frame(label, &trace.catalog, &programs, &user);
        let frames: Vec<_> = trace.catalog.labels().par_iter().map(own).collect();
        let owner = |label: LabelId| frames[label as usize].map(|(owner, _)| owner);
        let next = |above: Option<LabelId>, _, label| match owner(label) {
            Some(own) if Some(own) >= above.and_then(owner) => Some(label),
            _ => above,
        };
        let of_span = if frames.iter().any(Option::is_some) {
            calls.inherit_through_backward(None, next, |forward| forward)
        } else {
            PerSpan(Vec::new())
        };
        Self { user, frames, of_span }
    }

    /// Whether any span has a site.
    pub fn is_any_known(&self) -> bool {
        !self.of_span.0.is_empty()
    }

    /// A handle on the site of a span of a thread. Equal handles are equal sites.
    pub fn of(&self, span: SpanRef) -> Option<LabelId> {
        self.of_span.get(span).flatten()
    }

    /// The same for any span. Device work has the stack that its compiler recorded, else that of its launch.
    pub fn of_any(&self, calls: &Calls<'_>, span: SpanRef) -> Option<LabelId> {
        let track = calls.trace.track_of(span);
        match track.spans.label[span.span as usize] {
            _ if !self.is_any_known() => None,
            _ if track.device.is_none() => self.of(span),
            label if self.frames[label as usize].is_some() => Some(label),
            _ => self.of(calls.origin_of(span)?),
        }
    }

    pub fn frame(&self, site: LabelId) -> Option<Frame<'_>> {
        self.frames[site as usize].map(|(_, frame)| self.user.complete(frame))
    }

    /// `file:line`
    pub fn source(&self, site: Option<LabelId>) -> Option<String> {
        Some(self.frame(site?)?.source())
    }
}

fn own_frame<'a>(
    label: &Label,
    catalog: &'a Catalog,
    programs: &HashMap<u64, &'a Program>,
    user: &UserCode,
) -> Option<(Owner, Frame<'a>)> {
    let compiled = label.hlo.map(|hlo| compiled_frames(&catalog[hlo], catalog, programs)).unwrap_or_default();
    let stack = catalog.optional(label.stack).into_iter().flat_map(|stack| stack.rsplit(';'));
    let traced = stack.chain((label.kind == Kind::Frame).then(|| &catalog[label.name])).filter_map(Frame::parse);
    let owned = compiled.into_iter().rev().chain(traced).map(|frame| (user.owner(frame.file), frame));
    owned.filter(|&(owner, _)| owner != Owner::Framework).max_by_key(|&(owner, _)| owner)
}

/// The stack that made an instruction, innermost first.
fn compiled_frames<'a>(hlo: &HloOp, catalog: &'a Catalog, programs: &HashMap<u64, &'a Program>) -> Vec<Frame<'a>> {
    let program = hlo.program_id.and_then(|id| programs.get(&id));
    let stack = program.map(|program| program.stack(&catalog[hlo.name])).unwrap_or_default();
    let frames =
        stack.into_iter().map(|it| Frame { file: it.file, line: it.line, function: it.function.unwrap_or_default() });
    let recorded = catalog.optional(hlo.source).and_then(|source| source.rsplit_once(':'));
    let recorded = recorded.and_then(|(file, line)| Some(Frame { file, line: line.parse().ok()?, function: "" }));
    Some(frames.collect::<Vec<_>>())
        .filter(|frames| !frames.is_empty())
        .unwrap_or_else(|| recorded.into_iter().collect())
}
