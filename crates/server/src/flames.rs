//! The kinds of flame graph, which the server and the exported page share.

use serde_json::{Value as Json, json};
use steplens_analysis::{Error, FlameNode, Place, Query, SeriesSummary, Unit, Weight, flame, sampled_flame};
use steplens_output::{amount_json, amount_key};

/// What the width of a frame stands for.
#[derive(Clone, Copy, Debug)]
pub enum By {
    Traced(Place),
    Sampled(Weight, Unit),
}

const KINDS: [(&str, By); 5] = [
    ("host", By::Traced(Place::Host)),
    ("device", By::Traced(Place::Device)),
    ("wall", By::Sampled(Weight::Wall, Unit::Time)),
    ("cpu", By::Sampled(Weight::Cpu, Unit::Time)),
    ("memory", By::Sampled(Weight::Bytes, Unit::Bytes)),
];

/// The first is the default.
pub const DIRECTIONS: [(&str, bool); 2] = [("top-down", false), ("bottom-up", true)];

/// The kinds that can be asked of a run, the default first. A profile of nothing but stacks names its own.
pub fn kinds(query: &Query<'_>) -> Result<Vec<(String, By)>, Error> {
    let own = SeriesSummary::all(query)?.into_iter().enumerate();
    let mut all: Vec<_> = own.map(|(position, it)| (it.name, By::Sampled(Weight::Series(position), it.unit))).collect();
    for (name, by) in KINDS {
        all.extend(all.iter().all(|(other, _)| other != name).then(|| (name.to_owned(), by)));
    }
    Ok(all)
}

impl By {
    pub fn nodes(self, query: &Query<'_>, is_bottom_up: bool) -> Result<Vec<FlameNode>, Error> {
        match self {
            Self::Traced(place) => flame(query, place, is_bottom_up),
            Self::Sampled(weight, _) => sampled_flame(query, weight, is_bottom_up),
        }
    }

    pub fn reply(self, nodes: &[FlameNode]) -> Json {
        let unit = if let Self::Sampled(_, unit) = self { unit } else { Unit::Time };
        let node = |FlameNode { name, depth, total, own, hue, .. }: &FlameNode| {
            let ([total, own], key) = ([*total, *own].map(|it| amount_json(it, unit)), |name| amount_key(name, unit));
            json!({"name": name, "depth": depth, key("total"): total, key("self"): own, "hue": hue})
        };
        json!({"nodes": nodes.iter().map(node).collect::<Json>()})
    }
}
