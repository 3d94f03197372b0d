//! The flame graphs of two runs as one.

use steplens_model::WidePs;

use crate::merge::Merge;
use crate::outline::Outline;
use crate::{Error, Place, Query, Unit, Weight, flame, names, sampled_flame};

/// A frame of a differential flame graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffNode {
    /// Its name, without lines and addresses.
    pub name: String,
    /// 0 for the root.
    pub depth: usize,
    /// The time in it and in all under it for one step of one rank, in the base and in the new run.
    pub times: [WidePs; 2],
}

#[derive(Clone, Copy, Default)]
struct Times([WidePs; 2]);

impl Merge for Times {
    fn merge(&mut self, other: Self) {
        self.0 = [self.0[0] + other.0[0], self.0[1] + other.0[1]];
    }
}

/// The frames of both runs in depth-first order, the largest in the new run first.
pub fn diff_flame(base: &Query<'_>, new: &Query<'_>, place: Place) -> Result<Vec<DiffNode>, Error> {
    Ok(diff_flame_by(base, new, place, None)?.1)
}

/// The same with the unit of its amounts. Two profiles of nothing but stacks are compared by `measure`, or by the first
/// that they share.
pub fn diff_flame_by(
    base: &Query<'_>,
    new: &Query<'_>,
    place: Place,
    measure: Option<&str>,
) -> Result<(Unit, Vec<DiffNode>), Error> {
    let (mut outline, shared) = (Outline::default(), super::series::shared([base, new], measure)?);
    for (side, query) in [base, new].into_iter().enumerate() {
        let steps: usize = query.gather(|view| view.steps().count().max(1))?.into_iter().sum();
        let mut path = Vec::new();
        let nodes = match &shared {
            Some((_, positions)) => sampled_flame(query, Weight::Series(positions[side]), false),
            None => flame(query, place, false),
        };
        for node in nodes? {
            path.truncate(node.depth);
            path.push(names::of_call(&node.name));
            let mut times = Times::default();
            times.0[side] = node.total / steps.max(1) as WidePs;
            outline.add(path.iter().cloned(), times);
        }
    }
    let rows = outline.rows(|_| Times::default(), |&Times([base, new])| (new, base));
    let nodes = rows.into_iter().map(|(depth, name, Times(times))| DiffNode { name, depth, times });
    Ok((shared.map_or(Unit::Time, |(it, _)| it.unit), nodes.collect()))
}
