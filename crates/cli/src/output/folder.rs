//! A folder of files that appears whole or not at all.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use steplens_store::is_url;
use tempfile::TempDir;

use crate::failure::Failure;

pub struct Folder {
    /// Holds the folder that is being written, and in the end the one that it replaces.
    scratch: TempDir,
    unfinished: PathBuf,
    target: PathBuf,
    is_own: fn(&str) -> bool,
}

impl Folder {
    /// A folder that is there already is replaced, but only if it has nothing but files whose names are `is_own`.
    pub fn open(path: &Path, is_own: fn(&str) -> bool) -> Result<Self, Failure> {
        let failed = |error: io::Error| Failure::input(format!("{}: {error}", path.display()));
        let (target, beside) = if is_url(path) {
            steplens_store::check_writable(path)?;
            (path.to_owned(), std::env::temp_dir())
        } else {
            let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
            if let Some(other) = stranger(&target, is_own).map_err(failed)? {
                let fault =
                    format!("{} would be lost; name a new folder, or that of an earlier export", other.display());
                return Err(Failure::Usage(fault));
            }
            (target.components().collect(), target.parent().unwrap_or(&target).to_owned())
        };
        let scratch = tempfile::Builder::new().prefix(".steplens-").tempdir_in(beside).map_err(failed)?;
        let unfinished = scratch.path().join("new");
        fs::create_dir(&unfinished).map_err(failed)?;
        Ok(Self { scratch, unfinished, target, is_own })
    }

    /// Where to write the files.
    pub fn unfinished(&self) -> &Path {
        &self.unfinished
    }

    pub fn refuse_inputs(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        match inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| input.starts_with(&self.target))) {
            Some(input) => Err(Failure::Usage(format!("{} is an input, and will not be overwritten", input.display()))),
            None => Ok(()),
        }
    }

    pub fn commit(self) -> io::Result<()> {
        if is_url(&self.target) {
            return steplens_store::upload(&self.unfinished, &self.target).map_err(io::Error::other);
        }
        if let Some(other) = stranger(&self.target, self.is_own)? {
            return Err(io::Error::other(format!("{} has appeared, and would be lost", other.display())));
        }
        let old = self.scratch.path().join("old");
        if self.target.exists() {
            fs::rename(&self.target, &old)?;
        }
        fs::rename(&self.unfinished, &self.target).inspect_err(|_| drop(fs::rename(&old, &self.target)))
    }
}

/// Something at or in `target` that is not ours to replace.
fn stranger(target: &Path, is_own: fn(&str) -> bool) -> io::Result<Option<PathBuf>> {
    if !target.is_dir() {
        return Ok(target.symlink_metadata().is_ok().then(|| target.to_owned()));
    }
    for entry in fs::read_dir(target)? {
        let entry = entry?;
        if !entry.file_type()?.is_file() || !entry.file_name().to_str().is_some_and(is_own) {
            return Ok(Some(entry.path()));
        }
    }
    Ok(None)
}
