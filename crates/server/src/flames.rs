//! The kinds of flame graph, which the server and the exported page share.

use serde_json::{Value as Json, json};
use steplens_analysis::{Error, FlameNode, Place, Query, Weight, flame, sampled_flame};
use steplens_output::microseconds;

/// What the width of a frame stands for.
#[derive(Clone, Copy)]
pub enum By {
    Traced(Place),
    Sampled(Weight),
}

/// The first of each is the default.
pub const KINDS: [(&str, By); 5] = [
    ("host", By::Traced(Place::Host)),
    ("device", By::Traced(Place::Device)),
    ("wall", By::Sampled(Weight::Wall)),
    ("cpu", By::Sampled(Weight::Cpu)),
    ("memory", By::Sampled(Weight::Bytes)),
];
pub const DIRECTIONS: [(&str, bool); 2] = [("top-down", false), ("bottom-up", true)];

impl By {
    pub fn nodes(self, query: &Query<'_>, is_bottom_up: bool) -> Result<Vec<FlameNode>, Error> {
        match self {
            Self::Traced(place) => flame(query, place, is_bottom_up),
            Self::Sampled(weight) => sampled_flame(query, weight, is_bottom_up),
        }
    }

    pub fn reply(self, nodes: &[FlameNode]) -> Json {
        let node = |FlameNode { name, depth, total, own, hue, .. }: &FlameNode| match self {
            Self::Sampled(Weight::Bytes) => {
                let [total, own] = [*total, *own].map(|bytes| u64::try_from(bytes).unwrap_or(u64::MAX));
                json!({"name": name, "depth": depth, "total_bytes": total, "self_bytes": own, "hue": hue})
            }
            _ => {
                let [total, own] = [*total, *own].map(microseconds);
                json!({"name": name, "depth": depth, "total_us": total, "self_us": own, "hue": hue})
            }
        };
        json!({"nodes": nodes.iter().map(node).collect::<Json>()})
    }
}
