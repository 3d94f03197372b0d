//! What steplens adds to the Chrome JSON that it writes, so that it reads back the same.

use serde_json::Value;
use steplens_model::{Framework, Kind};

pub use super::kineto::DEVICE_PROPERTIES;

/// The top-level member that tells of the writer, and of the `framework` that the run is of.
pub const MEMBER: &str = "steplens";

/// The argument that has the name of a span's [`Mark`](steplens_model::Mark).
pub const SUSPECT: &str = "steplens_suspect";

/// The category of arrows that only repeat what the arguments at their ends say. Launches have Kineto's.
pub const LINK_FLOW: &str = "steplens_link";

/// The category under which a span reads back as of `kind`: `own` if that will do, else Kineto's if it has one.
pub fn category<'a>(kind: Kind, own: Option<&'a str>, name: &str) -> &'a str {
    match kind {
        _ if let Some(own) = own.filter(|_| super::kineto::kind(own, name) == Some(kind)) => own,
        Kind::Kernel => "kernel",
        Kind::Copy => "gpu_memcpy",
        Kind::Fill => "gpu_memset",
        Kind::Launch | Kind::Runtime => "runtime",
        _ => own.unwrap_or(kind.name()),
    }
}

pub(super) fn framework(member: &Value) -> Option<Framework> {
    Framework::ALL.into_iter().find(|framework| member["framework"] == framework.name())
}
