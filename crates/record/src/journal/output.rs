//! The recording's file. A thread of its own writes it, so that a slow disk delays no sample.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use steplens_recording::{Batch, block, opening};

use crate::options::Error;

/// Batches that may wait for the disk before the sampler has to.
const BACKLOG: usize = 64;

#[derive(Debug)]
pub struct Output {
    pub path: PathBuf,
    queue: SyncSender<Batch>,
    writer: JoinHandle<io::Result<()>>,
}

impl Output {
    /// At `path`, else under a new name that begins with `stem`.
    pub fn create(path: Option<&Path>, force: bool, stem: &str) -> Result<Self, Error> {
        let (path, mut file) = match path {
            Some(path) => (path.to_owned(), open(path, force)?),
            None => open_new(stem)?,
        };
        let (queue, batches) = sync_channel::<Batch>(BACKLOG);
        let write = move || {
            file.write_all(&opening())?;
            batches.iter().try_for_each(|batch| file.write_all(&block(&batch)))
        };
        Ok(Self { path, queue, writer: thread::Builder::new().name("writer".into()).spawn(write)? })
    }

    /// Whether the writer is still at work. If it is not, [`Self::close`] tells why.
    pub fn send(&self, batch: Batch) -> bool {
        self.queue.send(batch).is_ok()
    }

    pub fn close(self) -> io::Result<()> {
        drop(self.queue);
        self.writer.join().unwrap_or_else(|_| Err(io::Error::other("the writer failed")))
    }

    /// Takes away a recording of nothing.
    pub fn discard(self) {
        if self.path.is_file() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn open(path: &Path, force: bool) -> Result<File, Error> {
    let file = match path.metadata() {
        // A pipe or a device holds nothing that could be lost, nor does the empty file of `mktemp`.
        Ok(existing) if !existing.is_file() || existing.len() == 0 => File::options().write(true).open(path),
        // Whoever is reading or writing the old file keeps it.
        Ok(_) if force => fs::canonicalize(path).and_then(|path| fs::remove_file(&path).and(File::create_new(path))),
        _ => path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(path)),
    };
    file.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Error::Exists(path.to_owned()),
        _ => Error::Output(path.to_owned(), error),
    })
}

/// `train.steplens`, then `train-2.steplens` and so on.
fn open_new(stem: &str) -> Result<(PathBuf, File), Error> {
    let mut path = PathBuf::from(format!("{stem}.steplens"));
    for number in 2_u64.. {
        match File::create_new(&path) {
            Ok(file) => return Ok((path, file)),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => path = format!("{stem}-{number}.steplens").into(),
            Err(error) => return Err(Error::Output(path, error)),
        }
    }
    Err(Error::Exists(path))
}
