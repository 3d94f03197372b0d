//! Input that is read once: compressed, UTF-16 or from a pipe.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Seekable;
use crate::limits::{FREE_EXPANSION, MAX_EXPANSION};
use crate::{Cause, Progress};

/// Enough to tell any format by.
const HEAD_BYTES: u64 = 4096;

/// A download can compress a compressed file again; more layers than this are no accident.
const MAX_LAYERS: usize = 3;

type Reader = Box<dyn Read + Send>;

/// The bytes inside all wrappings. A wrapping that breaks off ends the stream and is kept as its [`Self::fault`].
pub struct Stream {
    reader: Reader,
    head: Vec<u8>,
    wrapping: Option<&'static str>,
    consumed: Arc<AtomicU64>,
    produced: u64,
    reported: u64,
    progress: Arc<Progress>,
    fault: Option<String>,
    copy: Option<File>,
}

impl Stream {
    pub fn open(raw: Reader, progress: Arc<Progress>) -> Result<Self, Cause> {
        let consumed = Arc::new(AtomicU64::new(0));
        let mut stream = Self {
            reader: Box::new(Counted(raw, Arc::clone(&consumed))),
            head: Vec::new(),
            wrapping: None,
            consumed,
            produced: 0,
            reported: 0,
            progress,
            fault: None,
            copy: None,
        };
        for _ in 0..=MAX_LAYERS {
            let mut head = Vec::new();
            stream.read_up_to(HEAD_BYTES, &mut head)?;
            let whole = Cursor::new(head.clone()).chain(std::mem::replace(&mut stream.reader, Box::new(io::empty())));
            let buffered = |reader| BufReader::with_capacity(128 << 10, reader);
            let (reader, wrapping): (Reader, _) = match head[..] {
                [0x1f, 0x8b, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(buffered(whole))), "gzip"),
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                    let mut decoder = zstd::Decoder::with_buffer(buffered(whole))?;
                    decoder.window_log_max(31)?;
                    (Box::new(decoder), "zstd")
                }
                [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                    (Box::new(encoding_rs_io::DecodeReaderBytes::new(whole)), "UTF-16")
                }
                _ => return Ok(Self { reader: Box::new(whole), head, ..stream }),
            };
            (stream.reader, stream.wrapping) = (reader, Some(wrapping));
        }
        Err(Cause::NotATrace("it is compressed over and over"))
    }

    /// The first bytes, which are still to be read.
    pub fn head(&self) -> &[u8] {
        &self.head
    }

    /// Whether the bytes differ from those of the file.
    pub fn is_wrapped(&self) -> bool {
        self.wrapping.is_some()
    }

    /// How much of the file has been read.
    pub fn consumed(&self) -> u64 {
        self.consumed.load(Relaxed)
    }

    /// How the wrapping broke, if it did.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// The broken wrapping, if that is why the content could not be used; else `cause`.
    pub fn explain(&self, cause: Cause) -> Cause {
        match (&self.fault, cause) {
            (Some(fault), Cause::Empty | Cause::NotATrace(_)) => Cause::Unusable(fault.clone()),
            (_, cause) => cause,
        }
    }

    /// From now on, also writes what is read to a nameless temporary file.
    pub fn keep_copy(&mut self) -> Result<(), Cause> {
        self.copy = Some(tempfile::tempfile().map_err(copy_failed)?);
        Ok(())
    }

    /// The copy that [`Self::keep_copy`] asked for.
    pub fn take_copy(&mut self) -> Result<Option<Seekable>, Cause> {
        Ok(self.copy.take().map(|file| Seekable::new(file, None)).transpose()?)
    }

    /// Makes `buffer` the next `len` bytes, or all that are left.
    pub fn read(&mut self, len: usize, buffer: &mut Vec<u8>) -> Result<(), Cause> {
        buffer.clear();
        self.read_up_to(len as u64, buffer)?;
        self.produced += buffer.len() as u64;
        let consumed = self.consumed();
        self.progress.advance(consumed - std::mem::replace(&mut self.reported, consumed));
        if self.produced > FREE_EXPANSION + consumed * MAX_EXPANSION {
            return Err(Cause::Bomb);
        }
        self.copy.as_mut().map_or(Ok(()), |copy| copy.write_all(buffer).map_err(copy_failed))
    }

    pub fn read_all(&mut self) -> Result<Vec<u8>, Cause> {
        let (mut bytes, mut block) = (Vec::new(), vec![0]);
        while !block.is_empty() {
            self.read(1 << 20, &mut block)?;
            bytes.extend(&block);
        }
        Ok(bytes)
    }

    /// Reads it all into a nameless temporary file.
    pub fn spool(&mut self) -> Result<Seekable, Cause> {
        self.keep_copy()?;
        let mut buffer = vec![0];
        while !buffer.is_empty() {
            self.read(1 << 20, &mut buffer)?;
        }
        self.take_copy()?.ok_or(Cause::Empty)
    }

    fn read_up_to(&mut self, len: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        match ((&mut self.reader).take(len).read_to_end(buffer), self.wrapping) {
            (Err(error), Some(wrapping)) if error.raw_os_error().is_none() => {
                self.fault.get_or_insert(match error.kind() {
                    io::ErrorKind::UnexpectedEof => format!("the {wrapping} data is cut short"),
                    _ => format!("the {wrapping} data is damaged ({error})"),
                });
                self.reader = Box::new(io::empty());
                Ok(())
            }
            (result, _) => result.map(drop),
        }
    }
}

pub fn copy_failed(error: io::Error) -> Cause {
    let folder = std::env::temp_dir();
    io::Error::other(format!("cannot unpack it under {} (TMPDIR chooses the folder): {error}", folder.display())).into()
}

struct Counted(Reader, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}
