//! Frames batches, so that a reader can tell a whole one from a cut or damaged one and find the next.

use prost::Message;

use crate::Batch;

/// The version that this build writes, and the newest that it reads. New fields do not raise it.
pub const VERSION: u32 = 1;

/// As in PNG, the bytes around the name show up a transfer that took the file for text.
const SIGNATURE: &[u8] = b"\x89steplens\r\n\x1a";
/// The bytes with which each block begins.
pub const MARKER: &[u8] = b"\xb5BLK";
/// The marker, the length and the checksum.
const BLOCK_HEAD: usize = 12;

/// Whether a file that begins with `head` is a recording.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(SIGNATURE)
}

/// The bytes with which a recording begins.
pub fn opening() -> Vec<u8> {
    [SIGNATURE, &VERSION.to_le_bytes()].concat()
}

/// The bytes that add `batch` to a recording.
pub fn block(batch: &Batch) -> Vec<u8> {
    frame(&batch.encode_to_vec())
}

/// The block around an encoded batch.
pub fn frame(body: &[u8]) -> Vec<u8> {
    [MARKER, &(body.len() as u32).to_le_bytes(), &crc32fast::hash(body).to_le_bytes(), body].concat()
}

/// Why a file cannot be read as a recording at all.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It has no signature, or stops before its version.
    #[error("the recording stops within its first 16 bytes")]
    NoOpening,
    /// It has this version.
    #[error("it is a recording of version {0}, and this steplens reads up to version {VERSION}; upgrade steplens")]
    Newer(u32),
}

/// What a reader had to pass over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    /// Stretches that held no sound block.
    pub stretches: u64,
    /// Their size.
    pub bytes: u64,
    /// Whether the file ends within a block, as one may that is still being written.
    pub is_cut: bool,
}

/// The sound batches of a recording, in order.
#[derive(Debug)]
pub struct Batches<'a> {
    rest: &'a [u8],
    /// How many more bytes may be summed in vain. Without a limit, a file full of markers would take quadratic time.
    patience: usize,
    damage: Damage,
}

impl<'a> Batches<'a> {
    /// Of a whole file.
    pub fn new(file: &'a [u8]) -> Result<Self, Unreadable> {
        let rest = file.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk);
        let (version, rest) = rest.ok_or(Unreadable::NoOpening)?;
        match u32::from_le_bytes(*version) {
            version if version > VERSION => Err(Unreadable::Newer(version)),
            _ => Ok(Self { rest, patience: rest.len().saturating_mul(8), damage: Damage::default() }),
        }
    }

    /// What has been passed over so far.
    pub fn damage(&self) -> Damage {
        self.damage
    }

    /// The batch with which `bytes` begin, and what follows it.
    fn take(&mut self, bytes: &'a [u8]) -> Option<(Batch, &'a [u8])> {
        let (length, checksum) = head(bytes)?;
        let (body, rest) = bytes[BLOCK_HEAD..].split_at_checked(length).filter(|_| length <= self.patience)?;
        let batch = (crc32fast::hash(body) == checksum).then(|| Batch::decode(body).ok()).flatten();
        if batch.is_none() {
            self.patience -= length;
        }
        Some((batch?, rest))
    }
}

/// The length and checksum of the block with which `bytes` begin.
fn head(bytes: &[u8]) -> Option<(usize, u32)> {
    let (length, rest) = bytes.strip_prefix(MARKER)?.split_first_chunk()?;
    Some((u32::from_le_bytes(*length) as usize, u32::from_le_bytes(*rest.first_chunk()?)))
}

impl Iterator for Batches<'_> {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        let bytes = std::mem::take(&mut self.rest);
        let found =
            memchr::memmem::find_iter(bytes, MARKER).find_map(|start| Some((start, self.take(&bytes[start..])?)));
        let is_unfinished =
            || head(bytes).map_or(bytes.len() < BLOCK_HEAD, |(length, _)| length > bytes.len() - BLOCK_HEAD);
        match found.as_ref().map_or(bytes.len(), |(start, _)| *start) {
            0 => {}
            _ if found.is_none() && is_unfinished() => self.damage.is_cut = true,
            skipped => {
                self.damage.stretches += 1;
                self.damage.bytes += skipped as u64;
            }
        }
        let (_, (batch, rest)) = found?;
        self.rest = rest;
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batches() -> Vec<Batch> {
        ["one", "two", "three"].map(|note| Batch { notes: vec![note.into()], ..Batch::default() }).into()
    }

    fn file() -> Vec<u8> {
        batches().iter().map(block).fold(opening(), |file, block| [file, block].concat())
    }

    fn read(file: &[u8]) -> (Vec<Batch>, Damage) {
        let mut reader = Batches::new(file).unwrap();
        (reader.by_ref().collect(), reader.damage())
    }

    #[test]
    fn every_prefix_gives_its_whole_batches() {
        let file = file();
        for length in opening().len()..=file.len() {
            let (found, damage) = read(&file[..length]);
            let used = opening().len() + found.iter().map(|batch| block(batch).len()).sum::<usize>();
            assert!(batches().starts_with(&found) && length - used < BLOCK_HEAD + 7);
            assert_eq!(damage, Damage { is_cut: used < length, ..Damage::default() });
        }
    }

    #[test]
    fn a_changed_byte_costs_one_batch_and_is_noticed() {
        for place in opening().len()..file().len() {
            let mut file = file();
            file[place] ^= 0x10;
            let (found, damage) = read(&file);
            assert_eq!(found.len(), 2, "{place}");
            assert_ne!(damage, Damage::default());
        }
    }

    #[test]
    fn a_newer_version_is_refused() {
        let file = [SIGNATURE, &(VERSION + 1).to_le_bytes()].concat();
        assert_eq!(Batches::new(&file).unwrap_err(), Unreadable::Newer(VERSION + 1));
    }
}
