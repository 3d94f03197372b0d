//! The user's source code, from the folders that they named.
//!
//! The folders are listed once. A name from a trace or a request only chooses among the files on that list, and never
//! becomes a path.

use std::fs;
use std::path::{Path, PathBuf};

use steplens_model::code::file_name;
use steplens_store::{Listing, is_url};
use url::form_urlencoded::byte_serialize;

const SUFFIXES: [&str; 4] = ["py", "pyi", "pyx", "jl"];
const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, Default)]
pub struct Sources {
    is_named: bool,
    files: Vec<PathBuf>,
    link_prefix: Option<String>,
}

impl Sources {
    /// Links, hidden folders and installed packages are passed over.
    pub fn list(folders: &[PathBuf], link_prefix: Option<String>) -> Result<Self, String> {
        let failed = |folder: &Path, error| format!("{}: {error}", folder.display());
        let whole = |folder: &PathBuf| {
            fs::read_dir(folder).and_then(|_| folder.canonicalize()).map_err(|it| failed(folder, it))
        };
        let mut waiting = folders.iter().filter(|folder| !is_url(folder)).map(whole).collect::<Result<Vec<_>, _>>()?;
        let mut files = Vec::new();
        for url in folders.iter().filter(|folder| is_url(folder)) {
            if let Listing::Folder(objects) = steplens_store::list(url).map_err(|error| error.to_string())? {
                files.extend(objects.into_iter().map(|object| object.url).filter(|url| is_code(url)));
            }
        }
        while let Some(folder) = waiting.pop().filter(|_| files.len() < MAX_FILES) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
                match entry.file_type() {
                    _ if name.starts_with('.') || name == "site-packages" || name == "node_modules" => {}
                    Ok(kind) if kind.is_dir() => waiting.push(path),
                    Ok(kind) if kind.is_file() && is_code(&path) => files.push(path),
                    _ => {}
                }
            }
        }
        files.sort_unstable();
        files.dedup();
        Ok(Self { is_named: !folders.is_empty(), files, link_prefix })
    }

    /// Where a code browser shows the file.
    pub fn link(&self, recorded: &str) -> Option<String> {
        let parts = recorded.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."));
        let escaped = parts.map(|part| String::from_iter(byte_serialize(part.as_bytes())).replace('+', "%20"));
        Some(format!("{}/{}", self.link_prefix.as_ref()?.trim_end_matches('/'), escaped.collect::<Vec<_>>().join("/")))
    }

    /// The text of the file whose path ends most like `recorded`, or why there is none.
    pub fn text(&self, recorded: &str) -> Result<String, String> {
        if !self.is_named {
            return Err("the run does not hold this file; start `steplens view` with --source DIR".to_owned());
        }
        let shared = |file: &PathBuf| {
            file.iter().rev().zip(recorded.rsplit(['/', '\\'])).take_while(|(mine, theirs)| mine == theirs).count()
        };
        // Of equally good matches, the nearest to the top is the likeliest: Python records paths from its script's folder.
        let rank = |file: &PathBuf| (shared(file), std::cmp::Reverse(file.iter().count()));
        let name = file_name(recorded);
        let best = self.files.iter().map(rank).max().filter(|&(shared, _)| shared > 0);
        let file = match self.files.iter().filter(|file| Some(rank(file)) == best).collect::<Vec<_>>()[..] {
            [] => return Err(format!("no file called {name} is under the --source folders")),
            [file] => file,
            _ => return Err(format!("several files under the --source folders could be {name}; name a narrower one")),
        };
        if is_url(file) {
            return steplens_store::read_text(file).map_err(|error| format!("{name}: {error}"));
        }
        let facts = fs::symlink_metadata(file).map_err(|error| format!("{name}: {error}"))?;
        if !facts.is_file() || facts.len() > MAX_BYTES {
            return Err(format!("{name} is no longer a plain file, or is larger than {} MiB", MAX_BYTES >> 20));
        }
        fs::read(file)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .map_err(|error| format!("{name}: {error}"))
    }
}

fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| SUFFIXES.iter().any(|&code| suffix == code))
}
