//! The line of the user's code that each span is charged to.

use foldhash::HashMap;
use rayon::prelude::*;
use steplens_model::code::{Frame, Owner, UserCode, is_comprehension};
use steplens_model::{Catalog, HloOp, Kind, Label, LabelId, Program, SpanRef};

use super::{Calls, PerSpan};

/// The innermost frame of the user's around each span; failing that, of a package that is no framework.
pub struct Sites<'a> {
    user: UserCode,
    frames: Vec<Option<(Owner, Frame<'a>)>>,
    is_any_known: bool,
    /// Absent if each is looked up when it is asked for.
    of_span: Option<PerSpan<Option<LabelId>>>,
}

impl<'a> Sites<'a> {
    /// For asking about most spans.
    pub fn new(calls: &Calls<'a>) -> Self {
        let sites = Self::sparse(calls);
        let next = |above: Option<LabelId>, _, label| match sites.owner(label) {
            Some(own) if Some(own) >= above.and_then(|above| sites.owner(above)) => Some(label),
            _ => above,
        };
        let of_span = sites.is_any_known.then(|| calls.inherit_through_backward(None, next, |forward| forward));
        Self { of_span, ..sites }
    }

    /// For asking about a few.
    pub fn sparse(calls: &Calls<'a>) -> Self {
        let (trace, user) = (calls.trace, UserCode::of(&calls.trace.catalog));
        let programs = trace.programs_by_id();
        let own = |label: &Label| own_frame(label, &trace.catalog, &programs, &user);
        let frames: Vec<_> = trace.catalog.labels().par_iter().map(own).collect();
        Self { user, is_any_known: frames.iter().any(Option::is_some), frames, of_span: None }
    }

    fn owner(&self, label: LabelId) -> Option<Owner> {
        self.frames[label as usize].map(|(owner, _)| owner)
    }

    /// A handle on a span's site. Device work has the stack that its compiler recorded, else that of its launch.
    pub fn of(&self, calls: &Calls<'_>, span: SpanRef) -> Option<LabelId> {
        /// Deeper than any stack; it ends the circles that a damaged trace can make of forward and backward ops.
        const DEEPEST: usize = 4096;
        let label_of = |span: SpanRef| calls.trace.label_id(span);
        let call = match calls.trace.track_of(span).device {
            _ if !self.is_any_known => return None,
            None => span,
            Some(_) if self.owner(label_of(span)).is_some() => return Some(label_of(span)),
            Some(_) => calls.origin_of(span)?,
        };
        if let Some(of_span) = &self.of_span {
            return of_span.get(call).flatten();
        }
        let mut best = None;
        for label in std::iter::successors(Some(call), |&call| calls.forward_of(call).or(calls.parent(call)))
            .take(DEEPEST)
            .map(label_of)
        {
            match self.owner(label) {
                Some(Owner::User) => return Some(label),
                Some(_) => best = best.or(Some(label)),
                None => {}
            }
        }
        best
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
    let traced = traced.filter(|frame| !is_comprehension(frame.function));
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
