//! A file read by position.
//!
//! Reading into small reused buffers is as fast as mapping the file, keeps it out of the resident set, and turns
//! a file that shrinks into an error instead of SIGBUS.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use steplens_store::Object;

use crate::{Cause, Progress};

/// A file at the length that it had when it was opened. Later growth is ignored.
#[derive(Debug)]
pub struct Seekable {
    place: Place,
    len: u64,
    progress: Option<Arc<Progress>>,
}

#[derive(Debug)]
enum Place {
    Local(File),
    Remote(Box<Object>),
}

impl Seekable {
    pub fn new(file: File, progress: Option<Arc<Progress>>) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), place: Place::Local(file), progress })
    }

    /// Each read is a request, so this is for a few small ones.
    pub fn remote(object: Object) -> Self {
        Self { len: object.bytes, place: Place::Remote(Box::new(object)), progress: None }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Makes `buffer` the bytes of `range`, or as many of them as the file has.
    pub fn read(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<(), Cause> {
        buffer.resize(range.end.min(self.len).saturating_sub(range.start) as usize, 0);
        self.fill(range.start, buffer)
    }

    /// Fills `buffer` with the bytes from `start` on, which the file must have.
    pub fn fill(&self, start: u64, buffer: &mut [u8]) -> Result<(), Cause> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.place.read_at(&mut buffer[filled..], start + filled as u64) {
                Ok(0) => return Err(Cause::Changed),
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    pub fn read_all(&self) -> Result<Vec<u8>, Cause> {
        let mut bytes = Vec::new();
        self.read(0..self.len, &mut bytes)?;
        self.advance(bytes.len());
        Ok(bytes)
    }

    /// A function that makes its argument the next `len` bytes, and empty at the end.
    pub fn blocks(&self, len: usize) -> impl FnMut(&mut Vec<u8>) -> Result<(), Cause> {
        let mut start = 0;
        move |block| {
            self.read(start..start + len as u64, block)?;
            self.advance(block.len());
            start += block.len() as u64;
            Ok(())
        }
    }

    /// Reports that `bytes` more have been dealt with.
    pub fn advance(&self, bytes: usize) {
        if let Some(progress) = &self.progress {
            progress.advance(bytes as u64);
        }
    }
}

impl Place {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Local(file) => read_at(file, buffer, offset),
            Self::Remote(object) => {
                let bytes = steplens_store::read_range(object, offset..offset.saturating_add(buffer.len() as u64))?;
                io::Read::read(&mut &bytes[..], buffer)
            }
        }
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset)
}
