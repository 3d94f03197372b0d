//! Places in Python code, and whose code it is.

mod owner;

pub use owner::{Owner, UserCode, is_library};

/// A place in a Python file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Frame<'a> {
    /// As recorded: a whole path, one within `sys.path`, or only a name.
    pub file: &'a str,
    /// For a traced call, the line on which the function begins.
    pub line: u32,
    /// Without its class.
    pub function: &'a str,
}

impl<'a> Frame<'a> {
    /// The place in `path.py(12): function`, as PyTorch names a call, or in XLA's `$file.py:12 function`. Calls of
    /// built-in functions and of modules have none.
    pub fn parse(name: &'a str) -> Option<Self> {
        let ((file, line), function) = match name.strip_prefix('$') {
            Some(name) => {
                name.rsplit_once(' ').and_then(|(place, function)| Some((place.rsplit_once(':')?, function)))?
            }
            None => name.rsplit_once("): ").and_then(|(place, function)| Some((place.rsplit_once('(')?, function)))?,
        };
        Some(Self { file, line: line.parse().ok()?, function })
    }

    /// `file:line`
    pub fn source(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

/// The class and number of the `nn.Module` that a frame is a call of, such as `Linear_3`.
pub fn module_name(frame_name: &str) -> Option<&str> {
    frame_name.strip_prefix("nn.Module: ")
}

/// The last part of a path of any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether a function is a comprehension or a generator expression: a frame to Python, but to the reader a part of the
/// function around it.
pub fn is_comprehension(function: &str) -> bool {
    function.ends_with("comp>") || function == "<genexpr>"
}

/// The path by which an installed file, or one of Python's own, is imported.
pub fn imported_path(path: &str) -> Option<&str> {
    let installed = ["site-packages/", "dist-packages/"].into_iter().find_map(|folder| path.rsplit_once(folder));
    installed.or_else(|| path.rsplit_once("/lib/python")?.1.split_once('/')).map(|(_, within)| within)
}
