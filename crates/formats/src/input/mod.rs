//! Gets at the bytes of a file, whatever it is wrapped in, and tells what they are.

pub mod detect;
mod seekable;
mod stream;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use steplens_model::Format;
use steplens_store::{Object, is_url};

pub use seekable::Seekable;
pub use stream::{Stream, copy_failed};

use crate::{Cause, Progress};

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// The uncompressed bytes of an input.
pub enum Source {
    /// Any part can be read by any thread.
    Seekable(Seekable),
    /// Read once, from front to back.
    Stream(Stream),
}

/// An opened file.
pub struct Input {
    pub format: Format,
    pub source: Source,
}

/// The version of the object at `url` that discovery found.
pub fn object(url: &Path) -> Result<Object, Cause> {
    Ok(Object::at(url).map_err(|error| error.fault)?)
}

/// For a library that opens files by name: `path` itself, or the cache's copy of that object, if it has one.
pub fn local_path(path: &Path) -> Option<PathBuf> {
    if is_url(path) { steplens_store::cached_path(&object(path).ok()?) } else { Some(path.to_owned()) }
}

impl Input {
    pub fn open(path: &Path, progress: &Arc<Progress>) -> Result<Self, Cause> {
        Self::open_as(path, false, progress)
    }

    /// `is_named` tells that the user named the file, rather than a folder above it.
    pub fn open_as(path: &Path, is_named: bool, progress: &Arc<Progress>) -> Result<Self, Cause> {
        let (raw, file): (Box<dyn Read + Send>, _) = if path == Path::new(STDIN) {
            (Box::new(io::stdin()), None)
        } else {
            let file = if is_url(path) {
                steplens_store::open(&object(path)?, &progress.download)?
            } else {
                File::open(path)?
            };
            (Box::new(file.try_clone()?), file.metadata()?.is_file().then_some(file))
        };
        let stream = Stream::open(raw, Arc::clone(progress))?;
        let format = detect::format(stream.head(), path, is_named).map_err(|cause| stream.explain(cause))?;
        let source = match file {
            Some(file) if !stream.is_wrapped() => Source::Seekable(Seekable::new(file, Some(Arc::clone(progress)))?),
            _ => Source::Stream(stream),
        };
        Ok(Self { format, source })
    }
}
