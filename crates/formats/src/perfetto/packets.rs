//! Cuts a trace into packets, through a small buffer, and unpacks the compressed ones.
//!
//! A packet's position is where it would be if each compressed packet were followed by its content.

use std::fs::File;
use std::io::{BufWriter, Read, Write};

use super::recognise::judge;
use crate::Cause;
use crate::input::{Seekable, copy_failed};
use crate::limits::{FREE_EXPANSION, MAX_EXPANSION, MAX_PACKET};
use crate::wire::{self, MAX_HEADER, Value};

/// After damage, reading resumes at a packet no longer than this, which keeps the search linear.
const LONGEST_RESUMED: usize = 1024;

#[derive(Clone, Copy)]
pub enum Compression {
    Zlib,
    Zstd,
}

/// What holds further packets.
pub type Packed<'a> = Option<(Compression, &'a [u8])>;

#[derive(Debug, Default)]
pub struct Damage {
    /// Places at which no packet begins, and compressed packets that break off.
    pub gaps: u64,
    pub is_cut: bool,
}

/// A stretch of positions that lie together.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub position: u64,
    pub is_unpacked: bool,
    /// In the input, or in the file of what was unpacked.
    pub offset: u64,
}

#[derive(Default)]
pub struct Splitter {
    pub damage: Damage,
    pub keeps_unpacked: bool,
    pub segments: Vec<Segment>,
    copy: Option<BufWriter<File>>,
    unpacked: u64,
    content: Vec<u8>,
}

enum Next<'a> {
    Packet(&'a [u8]),
    Incomplete,
    Broken,
}

/// Takes a packet off `bytes`, if they begin with one.
#[inline]
fn next<'a>(bytes: &mut &'a [u8]) -> Next<'a> {
    let mut rest = *bytes;
    match wire::header(&mut rest) {
        Ok((1, Value::Payload(len))) if len <= MAX_PACKET as u64 => {
            let Some((packet, rest)) = rest.split_at_checked(len as usize) else { return Next::Incomplete };
            *bytes = rest;
            Next::Packet(packet)
        }
        Err(_) if bytes.len() < MAX_HEADER && bytes.first().is_none_or(|&tag| tag == 0x0a) => Next::Incomplete,
        _ => Next::Broken,
    }
}

/// Where the first sure packet begins.
fn resumption(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(0x0a, bytes).find(|&start| {
        let mut rest = &bytes[start..];
        matches!(next(&mut rest), Next::Packet(it) if it.len() <= LONGEST_RESUMED && judge(it, true) == Some(true))
            && rest.first().is_none_or(|&tag| tag == 0x0a)
    })
}

impl Splitter {
    /// Gives each packet and its position to `visit`. `fill` makes its argument the next bytes, or empty at the end.
    pub fn split(
        &mut self,
        mut fill: impl FnMut(&mut Vec<u8>) -> Result<(), Cause>,
        mut visit: impl for<'a> FnMut(&'a [u8], u64) -> Packed<'a>,
    ) -> Result<(), Cause> {
        let (mut buffer, mut block, mut start, mut is_lost) = (Vec::new(), Vec::new(), 0, false);
        loop {
            fill(&mut block)?;
            buffer.extend_from_slice(&block);
            let (mut rest, is_last) = (&buffer[..], block.is_empty());
            let offset = |rest: &[u8]| start + (buffer.len() - rest.len()) as u64;
            loop {
                if is_lost {
                    let found = resumption(rest);
                    is_lost = found.is_none();
                    rest = &rest[found.unwrap_or(rest.len().saturating_sub(LONGEST_RESUMED + MAX_HEADER))..];
                    if is_lost {
                        break;
                    }
                }
                let at = offset(rest);
                match next(&mut rest) {
                    Next::Packet(packet) => {
                        if let Some((compression, packed)) = visit(packet, at + self.unpacked) {
                            self.unpack(compression, packed, offset(rest), &mut visit)?;
                        }
                    }
                    Next::Incomplete => break,
                    Next::Broken => (is_lost, rest, self.damage.gaps) = (true, &rest[1..], self.damage.gaps + 1),
                }
            }
            if is_last {
                self.damage.is_cut = !is_lost && !rest.is_empty();
                return Ok(());
            }
            let used = buffer.len() - rest.len();
            buffer.drain(..used);
            start += used as u64;
        }
    }

    /// `end` is where the compressed packet ends in the input.
    fn unpack(
        &mut self,
        compression: Compression,
        packed: &[u8],
        end: u64,
        visit: &mut impl for<'a> FnMut(&'a [u8], u64) -> Packed<'a>,
    ) -> Result<(), Cause> {
        let reader: Box<dyn Read> = match compression {
            Compression::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
            Compression::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        };
        self.content.clear();
        let is_sound = reader.take(MAX_PACKET as u64).read_to_end(&mut self.content).is_ok_and(|len| len < MAX_PACKET);
        let (position, len) = (end + self.unpacked, self.content.len() as u64);
        if self.unpacked + len > FREE_EXPANSION + end * MAX_EXPANSION {
            return Err(Cause::Bomb);
        }
        let (mut rest, mut at) = (&self.content[..], position);
        while let Next::Packet(packet) = next(&mut rest) {
            // Nothing compresses twice.
            self.damage.gaps += u64::from(visit(packet, at).is_some());
            at = position + len - rest.len() as u64;
        }
        self.damage.gaps += u64::from(!is_sound || !rest.is_empty());
        if self.keeps_unpacked {
            let copy = match &mut self.copy {
                Some(copy) => copy,
                none => none.insert(BufWriter::new(tempfile::tempfile().map_err(copy_failed)?)),
            };
            copy.write_all(&self.content).map_err(copy_failed)?;
            self.segments.push(Segment { position, is_unpacked: true, offset: self.unpacked });
            self.segments.push(Segment { position: position + len, is_unpacked: false, offset: end });
        }
        self.unpacked += len;
        Ok(())
    }

    /// What was unpacked, if that was to be kept.
    pub fn take_copy(&mut self) -> Result<Option<Seekable>, Cause> {
        let finish = |copy: BufWriter<File>| Seekable::new(copy.into_inner()?, None);
        self.copy.take().map(finish).transpose().map_err(copy_failed)
    }
}
