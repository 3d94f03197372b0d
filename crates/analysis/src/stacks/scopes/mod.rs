//! The scope tree: amounts by where work is named to belong, rather than by who called it.

mod code;
mod traced;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use steplens_model::code::{Frame, module_name};
use steplens_model::{Kind, Label};

use crate::flame::has_graph_stacks;
use crate::merge::{Heaviest, Merge, merge_by_key, sum};
use crate::outline::Outline;
use crate::relay::{Word, word};
use crate::view::View;
use crate::{Error, Measure, Query};

/// A way in which names nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hierarchy {
    /// Modules or name scopes, and their ops.
    Model,
    /// Packages, files and functions.
    Code,
    /// The ranges that the program named, and their ops.
    Ranges,
}

/// A row of the tree, within the one above it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    pub name: String,
    /// What sort of thing it is.
    #[serde(deserialize_with = "word")]
    pub kind: Word,
}

impl Scope {
    fn new(name: impl Into<String>, kind: Word) -> Self {
        Self { name: name.into(), kind }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Part {
    pub own: i128,
    pub total: i128,
    /// The part of `total` that is of the backward pass, if the trace tells.
    pub backward: Option<i128>,
    /// In the stacks that pass through it.
    pub reach: Option<i128>,
    pub source: Heaviest,
}

impl Merge for Part {
    fn merge(&mut self, other: Self) {
        (self.own, self.total) = (self.own + other.own, self.total + other.total);
        (self.backward, self.reach) = (sum(self.backward, other.backward), sum(self.reach, other.reach));
        self.source.merge(other.source);
    }
}

impl Part {
    fn of(amount: i128, is_backward: bool) -> Self {
        Self { own: amount, total: amount, backward: is_backward.then_some(amount), ..Self::default() }
    }
}

impl Hierarchy {
    /// What the option `of` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Code => "code",
            Self::Ranges => "ranges",
        }
    }

    /// Those that the run has, the most telling first.
    pub fn all(query: &Query<'_>) -> Result<Vec<Self>, Error> {
        query.reduce(|view| Ok(Self::of_rank(view))).map(Vec::from_iter)
    }

    fn of_rank(view: &View<'_>) -> BTreeSet<Self> {
        let catalog = &*view.trace.catalog;
        let of_label = |label: &Label| match label.kind {
            Kind::Frame if module_name(&catalog[label.name]).is_some() => Some(Self::Model),
            Kind::Frame => Frame::parse(&catalog[label.name]).map(|_| Self::Code),
            Kind::Annotation => Some(Self::Ranges),
            _ if label.is_scoped_op() && catalog[label.name].contains('/') => Some(Self::Model),
            _ => (label.hlo.is_some() || catalog.optional(label.op)?.contains('/')).then_some(Self::Model),
        };
        let mut all = BTreeSet::new();
        all.extend(catalog.labels().iter().filter_map(of_label));
        all.extend((view.trace.profile.is_some() || has_graph_stacks(view.trace)).then_some(Self::Code));
        all
    }

    /// Those of a run's measures that it can be weighted by.
    pub fn measures(self, all: &[Measure]) -> Vec<Measure> {
        let mut fitting: Vec<_> = all.iter().filter(|it| self == Self::Code || it.place().is_some()).cloned().collect();
        // Beside samples, a trace seldom has frames of its own.
        fitting.sort_by_key(|measure| measure.place().is_some());
        fitting
    }

    /// Each row's depth, name and amounts, depth first and the heaviest first.
    pub(crate) fn rows(self, query: &Query<'_>, measure: &Measure) -> Result<Vec<(usize, Scope, Part)>, Error> {
        let parts = match (self, measure.place()) {
            (Self::Model, Some(place)) => query.sum(|view| traced::of_model(view, place))?,
            (Self::Ranges, Some(place)) => query.sum(|view| Ok(traced::of_ranges(view, place)))?,
            _ => merge_by_key(code::parts(query, measure)?),
        };
        let mut outline = Outline::default();
        parts.into_iter().for_each(|(path, part)| outline.add(path, part));
        let pass_up = |part: &Part| Part { total: part.total, backward: part.backward, ..Part::default() };
        let mut rows = outline.rows(pass_up, |part| (part.total, part.reach));
        rows.retain(|(.., part)| part.total > 0 || part.reach.is_some());
        Ok(rows)
    }
}
