//! Tells the user's files from those of libraries, by their paths.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Frame, file_name};
use crate::{Catalog, Kind};

/// Whose a file is, from the least to the most worth pointing at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// Python's, a framework's, or generated.
    Framework,
    /// Another package's, such as a collection of models.
    Package,
    /// The user's.
    User,
}

static LISTS: LazyLock<HashMap<&str, HashSet<&str>>> = LazyLock::new(|| {
    let list = |text: &'static str| {
        let (title, rest) = text.split_once(']')?;
        Some((title, rest.split_once('\n')?.1.split_whitespace().collect()))
    };
    include_str!("libraries.txt").split("\n[").skip(1).filter_map(list).collect()
});

fn is_in(list: &str, name: &str) -> bool {
    LISTS.get(list).is_some_and(|names| names.contains(name))
}

impl Owner {
    /// The owner of a whole path, or of one within `sys.path`.
    pub fn of_path(path: &str) -> Self {
        let path = path.replace('\\', "/");
        let installed = ["site-packages/", "dist-packages/", "third_party/py/"];
        let within = installed.iter().find_map(|folder| Some(path.rsplit_once(folder)?.1));
        let top = within.unwrap_or(&path).split('/').next().unwrap_or_default();
        let top = top.strip_suffix(".py").unwrap_or(top);
        let is_cell = path.starts_with("<ipython-input");
        let is_generated = (path.starts_with('<') && !is_cell) || path.contains("torchinductor_");
        let is_standard =
            is_in("standard", top) || top.starts_with('_') || (within.is_none() && path.contains("/lib/python"));
        match within {
            _ if is_generated || is_standard && top != "__main__" || is_in("frameworks", top) => Self::Framework,
            Some(_) => Self::Package,
            None if is_in("packages", top) && path.contains('/') => Self::Package,
            None => Self::User,
        }
    }
}

/// Whether a whole path, or one within `sys.path`, is not the user's.
pub fn is_library(path: &str) -> bool {
    Owner::of_path(path) != Owner::User
}

/// Judges the files of one trace's frames.
#[derive(Debug, Serialize, Deserialize)]
pub struct UserCode {
    /// XLA's tracer records the names of files without their folders.
    has_bare_names: bool,
    /// By name, the whole paths that the trace has of the user's files.
    known: HashMap<String, String>,
}

impl UserCode {
    /// For the frames in `catalog`.
    pub fn of(catalog: &Catalog) -> Self {
        let frames = catalog.labels().iter().filter(|label| label.kind == Kind::Frame);
        let has_bare_names = frames.take(1).any(|label| catalog[label.name].starts_with('$'));
        let sources: HashSet<_> = catalog.labels().iter().filter_map(|label| catalog[label.hlo?].source).collect();
        let files = sources.into_iter().filter_map(|source| Some(catalog[source].rsplit_once(':')?.0));
        let mut files: Vec<&str> = files.collect::<HashSet<_>>().into_iter().filter(|file| !is_library(file)).collect();
        files.sort_unstable();
        Self { has_bare_names, known: files.into_iter().map(|file| (file_name(file).into(), file.into())).collect() }
    }

    /// Whose a frame's file is.
    pub fn owner(&self, file: &str) -> Owner {
        let is_bare = self.has_bare_names && file_name(file) == file;
        match file.strip_suffix(".py") {
            Some(_) if is_bare && self.known.contains_key(file) => Owner::User,
            Some(name) if is_bare && is_in("files", name) => Owner::Framework,
            Some(name) if is_bare && is_in("shared", name) => Owner::Package,
            _ => Owner::of_path(file),
        }
    }

    /// Whether a frame's file is the user's.
    pub fn is_user(&self, file: &str) -> bool {
        self.owner(file) == Owner::User
    }

    /// `frame` with its whole path, if the trace has that elsewhere.
    pub fn complete<'a>(&'a self, frame: Frame<'a>) -> Frame<'a> {
        Frame { file: self.known.get(frame.file).map_or(frame.file, String::as_str), ..frame }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_tell_their_owners() {
        let cases = [
            (Owner::User, "train.py lib/data.py /home/a/torch/net.py __main__.py datasets.py <ipython-input-3-ab>"),
            (Owner::Package, r"transformers/trainer.py /e/lib/python3.9/site-packages/x/y.py C:\e\site-packages\x.py"),
            (Owner::Framework, "torch/nn/init.py threading.py json/encoder.py /usr/lib/python3.11/copy.py <string>"),
            (Owner::Framework, "/e/site-packages/jax/_src/api.py /tmp/torchinductor_a/c.py _weakrefset.py"),
        ];
        for (owner, paths) in cases {
            paths.split(' ').for_each(|path| assert_eq!(Owner::of_path(path), owner, "{path}"));
        }
    }
}
