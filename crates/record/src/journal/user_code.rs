//! Which files are the user's, and their text.

use std::fs;
use std::path::{Path, PathBuf};

use steplens_model::code::is_library;

const LARGEST_SOURCE: u64 = 8 << 20;

#[derive(Debug)]
pub struct UserCode {
    include: Vec<String>,
    exclude: Vec<String>,
    /// The job's working folder when the recording began.
    folder: PathBuf,
    /// What to put before the job's paths, since it may be in a container.
    root: String,
}

impl UserCode {
    /// For a job that we start, or the running process `pid`.
    pub fn new(include: &[String], exclude: &[String], pid: Option<u32>) -> Self {
        let process = pid.map_or("self".to_owned(), |pid| pid.to_string());
        let folder = fs::read_link(format!("/proc/{process}/cwd")).unwrap_or_default();
        let root = pid.map(|pid| format!("/proc/{pid}/root")).unwrap_or_default();
        Self { include: patterns(include), exclude: patterns(exclude), folder, root }
    }

    /// `file` from the root, unless it is a name such as `<string>`.
    pub fn whole_path(&self, file: &str) -> String {
        if file.starts_with('<') {
            return file.to_owned();
        }
        self.folder.join(file).components().collect::<PathBuf>().to_string_lossy().into_owned()
    }

    pub fn holds(&self, path: &str) -> bool {
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| path.contains(pattern));
        !is_in(&self.exclude) && (is_in(&self.include) || !(is_library(path) || self.is_installed_command(path)))
    }

    /// The few lines that pip writes beside the interpreter, such as `bin/torchrun`.
    fn is_installed_command(&self, path: &str) -> bool {
        let folder = path.rsplit_once('/').filter(|(folder, name)| folder.ends_with("/bin") && !name.ends_with(".py"));
        folder.is_some_and(|(folder, _)| Path::new(&format!("{}{folder}/python3", self.root)).is_symlink())
    }

    pub fn read(&self, path: &str) -> Option<String> {
        let path = path.starts_with('/').then(|| format!("{}{path}", self.root))?;
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= LARGEST_SOURCE)?;
        Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
    }
}

/// A pattern is any part of a path. One such as `.` or `../lib` means the folder that it leads to.
fn patterns(given: &[String]) -> Vec<String> {
    let resolve = |pattern: &String| {
        let is_relative = matches!(pattern.split('/').next(), Some("." | ".."));
        match fs::canonicalize(pattern).ok().filter(|_| is_relative) {
            Some(path) if path.is_dir() => path.join("").to_string_lossy().into_owned(),
            Some(path) => path.to_string_lossy().into_owned(),
            None => pattern.clone(),
        }
    };
    given.iter().map(resolve).collect()
}
