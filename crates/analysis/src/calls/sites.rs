//! The line of the user's code that each span is charged to.

use rayon::prelude::*;
use steplens_model::code::{Frame, Owner, UserCode};
use steplens_model::{Catalog, Kind, Label, LabelId, SpanRef};

use super::{Calls, PerSpan};

/// The innermost frame of the user's around each span; failing that, of a package that is no framework.
pub struct Sites<'a> {
    user: UserCode,
    frames: Vec<Option<(Owner, Frame<'a>)>>,
    of_span: PerSpan<Option<LabelId>>,
}

impl<'a> Sites<'a> {
    pub fn new(calls: &Calls<'a>) -> Self {
        let catalog = &*calls.trace.catalog;
        let user = UserCode::of(catalog);
        let frames: Vec<_> = catalog.labels().par_iter().map(|label| own_frame(label, catalog, &user)).collect();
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

    /// A handle on the site of a span of a thread. Equal handles are equal sites.
    pub fn of(&self, span: SpanRef) -> Option<LabelId> {
        self.of_span.get(span).flatten()
    }

    pub fn frame(&self, site: LabelId) -> Option<Frame<'_>> {
        self.frames[site as usize].map(|(_, frame)| self.user.complete(frame))
    }

    /// `file:line`
    pub fn source(&self, site: Option<LabelId>) -> Option<String> {
        Some(self.frame(site?)?.source())
    }
}

fn own_frame<'a>(label: &Label, catalog: &'a Catalog, user: &UserCode) -> Option<(Owner, Frame<'a>)> {
    let stack = catalog.optional(label.stack).into_iter().flat_map(|stack| stack.rsplit(';'));
    let frames = stack.chain((label.kind == Kind::Frame).then(|| &catalog[label.name])).filter_map(Frame::parse);
    let owned = frames.map(|frame| (user.owner(frame.file), frame));
    owned.filter(|&(owner, _)| owner != Owner::Framework).max_by_key(|&(owner, _)| owner)
}
