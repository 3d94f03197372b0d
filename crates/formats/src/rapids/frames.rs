//! Cuts a stream into blocks of whole frames, and finds the next frame after damage.
//!
//! The format has no checksum and no marker between frames. So after a bad one, the search goes by the shape that the
//! start of a flatbuffer has.

use std::ops::Range;

use steplens_activity::{
    Api, Device, Dropped, Frame, Header, Kernel, Marker, MarkerData, Memcpy, Memset, Overhead, Record, VERSION,
    frame_size, split_frame,
};

use super::naming::text;
use super::tally::Damage;
use crate::Cause;
use crate::input::{Seekable, Stream};
use crate::limits::MAX_FRAME;

/// Holds the root table of any frame that the search can find.
const FRAME_HEAD: usize = 512;

/// What a stream says of itself.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    pub version: Option<String>,
    pub host: Option<String>,
    pub pid: Option<u32>,
}

/// Consecutive frames of records. Its memory is reused.
#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    /// The place of `bytes` in the stream.
    pub offset: u64,
    pub frames: Vec<Range<usize>>,
    filled: usize,
}

impl Block {
    /// Each frame, and its place in `bytes`.
    pub fn frames(&self) -> impl Iterator<Item = (Frame<'_>, Range<usize>)> {
        self.frames.iter().filter_map(|place| Some((Frame::new(&self.bytes[place.clone()]).ok()?, place.clone())))
    }
}

/// Fills a buffer with the next bytes, and gives how many there were: fewer only at the end.
pub type Fill<'a> = Box<dyn FnMut(&mut [u8]) -> Result<usize, Cause> + Send + 'a>;

pub fn of_file(file: &Seekable) -> Fill<'_> {
    let mut offset = 0;
    Box::new(move |buffer| {
        let len = (buffer.len() as u64).min(file.len() - offset) as usize;
        file.fill(offset, &mut buffer[..len])?;
        file.advance(len);
        offset += len as u64;
        Ok(len)
    })
}

pub fn of_stream(stream: &mut Stream) -> Fill<'_> {
    let mut unpacked = Vec::new();
    Box::new(move |buffer| {
        stream.read(buffer.len(), &mut unpacked)?;
        buffer[..unpacked.len()].copy_from_slice(&unpacked);
        Ok(unpacked.len())
    })
}

pub fn of_memory(mut bytes: &[u8]) -> Fill<'_> {
    Box::new(move |buffer| Ok(std::io::Read::read(&mut bytes, buffer)?))
}

pub struct Splitter<'a> {
    fill: Fill<'a>,
    block_bytes: usize,
    /// Read but not yet looked at, from `offset` on.
    carry: Vec<u8>,
    offset: u64,
    is_drained: bool,
    /// While a frame is being searched for: where the bad one began, and whether it reached past the end.
    gap: Option<(u64, bool)>,
    pub damage: Damage,
    pub writer: Option<Writer>,
}

impl<'a> Splitter<'a> {
    pub fn new(fill: Fill<'a>, block_bytes: usize) -> Self {
        let (carry, damage, block_bytes) = (Vec::new(), Damage::default(), block_bytes.max(1));
        Self { fill, block_bytes, carry, offset: 0, is_drained: false, gap: None, damage, writer: None }
    }

    /// Makes `block` the next frames. It has none only at the end.
    pub fn next(&mut self, block: &mut Block) -> Result<(), Cause> {
        block.frames.clear();
        while block.frames.is_empty() && !(self.is_drained && self.carry.is_empty()) {
            self.cut(block)?;
        }
        if self.is_drained && self.carry.is_empty() {
            match self.gap {
                Some((_, true)) => self.damage.is_cut = true,
                _ => self.close_gap(self.offset),
            }
        }
        Ok(())
    }

    fn cut(&mut self, block: &mut Block) -> Result<(), Cause> {
        (block.offset, block.filled) = (self.offset, self.carry.len());
        block.bytes.resize(block.bytes.len().max(block.filled), 0);
        block.bytes[..block.filled].copy_from_slice(&self.carry);
        self.read_up_to(self.block_bytes, block)?;
        let mut at = 0;
        // A false length makes for reading far ahead. Carrying less than was used keeps the copying linear.
        while at < self.block_bytes || at < block.filled - at {
            if self.gap.is_some() && block.filled < at + FRAME_HEAD {
                self.read_up_to(at + 64 * FRAME_HEAD, block)?;
            }
            self.read_up_to(at + 4, block)?;
            if at == block.filled {
                break;
            }
            at += self.take_frame(at, block)?.unwrap_or(1);
        }
        self.carry = block.bytes[at..block.filled].to_vec();
        self.offset += at as u64;
        Ok(())
    }

    /// Gives the size of the frame at `at`, if there is one.
    fn take_frame(&mut self, at: usize, block: &mut Block) -> Result<Option<usize>, Cause> {
        let (place, is_usual) = (block.offset + at as u64, has_usual_start(&block.bytes[at..block.filled]));
        if self.gap.is_some() && !is_usual {
            return Ok(None);
        }
        let size = frame_size(&block.bytes[at..block.filled]).unwrap_or(4);
        if size <= MAX_FRAME {
            self.read_up_to(at + size, block)?;
        }
        let bytes = split_frame(&block.bytes[at..block.filled]).map(|(bytes, _)| bytes);
        let frame = bytes.and_then(|bytes| Frame::new(bytes).ok());
        let is_believed = |frame: Frame<'_>| match self.gap {
            Some(_) => lists(&frame).contains(&Some(true)) && !lists(&frame).contains(&Some(false)),
            None => bytes.is_some_and(has_usual_start) || !lists(&frame).contains(&Some(false)),
        };
        if let Some(header) = frame.and_then(|frame| frame.header()) {
            self.take_header(&header)?;
        } else if frame.is_some_and(is_believed) {
            block.frames.push(at..at + size);
        } else {
            self.gap.get_or_insert((place, bytes.is_none() && size <= MAX_FRAME));
            return Ok(None);
        }
        self.close_gap(place);
        Ok(Some(size))
    }

    fn take_header(&mut self, header: &Header<'_>) -> Result<(), Cause> {
        if header.version != VERSION {
            let version = header.version;
            return Err(Cause::Unusable(format!("the stream has version {version}; only {VERSION} is known")));
        }
        let owned = |bytes: Option<&[u8]>| Some(text(bytes).into_owned()).filter(|text| !text.is_empty());
        self.writer.get_or_insert_with(|| Writer {
            version: owned(header.writer_version),
            host: owned(header.host),
            pid: Some(header.process_id).filter(|&pid| pid != 0),
        });
        Ok(())
    }

    fn close_gap(&mut self, end: u64) {
        if let Some((start, _)) = self.gap.take() {
            self.damage.first_gap.get_or_insert(start);
            self.damage.gaps += 1;
            self.damage.skipped_bytes += end - start;
        }
    }

    /// Reads until the block has `len` bytes or the stream ends. Memory grows with what is there, not with `len`.
    #[inline]
    fn read_up_to(&mut self, len: usize, block: &mut Block) -> Result<(), Cause> {
        while block.filled < len && !self.is_drained {
            let end = len.min(block.filled + (1 << 20));
            block.bytes.resize(block.bytes.len().max(end), 0);
            block.filled += (self.fill)(&mut block.bytes[block.filled..end])?;
            self.is_drained = block.filled < end;
        }
        Ok(())
    }
}

/// Builders write a frame backwards, so it starts with its length, the offset of its root, the root's vtable and the
/// root.
#[inline]
fn has_usual_start(bytes: &[u8]) -> bool {
    let number = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let check = || {
        let root = number(4).filter(|&offset| (8..FRAME_HEAD - 8).contains(&offset))? + 4;
        let vtable = root.checked_sub(number(root)?).filter(|vtable| (8..16).contains(vtable))?;
        Some(number(0)? % 4 == 0 && vtable + (number(vtable)? & 0xffff) == root)
    };
    check().unwrap_or(false)
}

/// For each list that has records, whether it and its first record lie within the frame.
fn lists<'a>(frame: &Frame<'a>) -> [Option<bool>; 9] {
    fn list<'a, R: Record<'a>>(frame: &Frame<'a>) -> Option<bool> {
        frame.records::<R>().map_or(Some(false), |mut records| Some(records.next()?.is_ok()))
    }
    let lists: [fn(&Frame<'a>) -> Option<bool>; 9] = [
        list::<Api>,
        list::<Device>,
        list::<Dropped>,
        list::<Kernel>,
        list::<Marker>,
        list::<MarkerData>,
        list::<Memcpy>,
        list::<Memset>,
        list::<Overhead>,
    ];
    lists.map(|list| list(frame))
}
