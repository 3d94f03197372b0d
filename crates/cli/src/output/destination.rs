//! Where a table goes: standard output, or a file or an object that appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use steplens_store::{Staged, is_url, public};
use tempfile::TempPath;

use crate::failure::Failure;

pub struct Destination {
    writer: BufWriter<Box<dyn Write + Send>>,
    /// The file being written, and the name that it gets when it is complete.
    unfinished: Option<(TempPath, PathBuf)>,
    is_stdout: bool,
}

impl Destination {
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let (writer, unfinished): (Box<dyn Write + Send>, _) = match path {
            None => (Box::new(io::stdout()), None),
            Some(url) if is_url(url) => {
                let staged = Staged::of(url)?;
                staged.check()?;
                let (file, unfinished) = create(&staged.path)?;
                (Box::new(file), unfinished.map(|(file, _)| (file, staged.url())))
            }
            Some(path) => {
                let (file, unfinished) =
                    create(path).map_err(|error| Failure::input(format!("{}: {error}", path.display())))?;
                (Box::new(file), unfinished)
            }
        };
        Ok(Self { writer: BufWriter::with_capacity(256 << 10, writer), unfinished, is_stdout: path.is_none() })
    }

    pub fn is_stdout(&self) -> bool {
        self.is_stdout
    }

    pub fn refuse_inputs(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        match &self.unfinished {
            Some((_, target))
                if inputs.iter().any(|input| input.canonicalize().unwrap_or_else(|_| public(input)) == *target) =>
            {
                Err(Failure::Usage(format!("{} is an input, and will not be overwritten", target.display())))
            }
            _ => Ok(()),
        }
    }

    /// Drops what has not been written yet, such as the heading of a table that was refused.
    pub fn abandon(self) {
        drop(self.writer.into_parts());
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.writer.flush()?;
        match self.unfinished {
            Some((file, url)) if is_url(&url) => steplens_store::upload(&file, &url).map_err(io::Error::other),
            Some((file, target)) => Ok(file.persist(target)?),
            None => Ok(()),
        }
    }
}

fn create(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    // A device or a pipe is written to, not replaced.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Ok((File::options().write(true).open(path)?, None));
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let create_new = |path: &Path| File::create_new(path);
    let folder = target.parent().unwrap_or(&target);
    let (file, unfinished) = tempfile::Builder::new().prefix(".steplens-").make_in(folder, create_new)?.into_parts();
    Ok((file, Some((unfinished, target))))
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
