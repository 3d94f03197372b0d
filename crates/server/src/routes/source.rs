//! The route of a source file's text.

use std::sync::Arc;

use super::{Reply, json};
use crate::library::Library;
use crate::params::{Params, required};
use crate::sources::Sources;

/// The run's own text goes first, since the file on disk may have been edited since. The folders need no run.
pub fn source(library: &Arc<Library>, sources: &Sources, params: &Params) -> Reply {
    let file = required("file", params.text("file"))?;
    let texts = library.run(params.text("run")).and_then(|run| run.embedded()).ok();
    let embedded = texts.as_ref().and_then(|texts| texts.text(file));
    let text = embedded.map_or_else(|| sources.text(file), |text| Ok(text.to_owned()));
    let mut reply = json!({"file": file, "text": text.as_ref().ok(), "reason": text.as_ref().err(), "embedded": embedded.is_some()});
    if let Some(link) = sources.link(file) {
        reply["link"] = link.into();
    }
    json(reply)
}
