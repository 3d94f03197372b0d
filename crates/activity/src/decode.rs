//! Reading flatbuffers in place.
//!
//! The `flatbuffers` crate reads only what it has verified in a pass of its own, and through
//! `unsafe`. Here every access is checked as it is made, so a field that is not used costs nothing
//! and one bad record leaves the rest of its frame readable.

use crate::fields::{Fields, Record};
use crate::{Header, MAGIC};

/// An offset or a length points outside its frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an offset points outside its frame")]
pub struct Malformed;

#[inline]
fn word<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

#[inline]
fn length(bytes: &[u8], at: usize) -> Option<usize> {
    word(bytes, at).map(|word| u32::from_le_bytes(word) as usize)
}

/// Where the offset that is stored at `at` leads.
#[inline]
fn follow(bytes: &[u8], at: usize) -> Option<usize> {
    at.checked_add(length(bytes, at)?)
}

/// The size that the frame at the start of `bytes` claims, with its length word.
pub fn frame_size(bytes: &[u8]) -> Option<usize> {
    length(bytes, 0)?.checked_add(4)
}

/// The first frame, with its length word, and what follows it. `None` if it is not all there.
pub fn split_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.split_at_checked(frame_size(bytes)?)
}

/// One stored record, whose fields are not yet read.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    frame: &'a [u8],
    position: usize,
    /// For each slot, two bytes that say where in `body` its field is, or 0.
    slots: &'a [u8],
    body: &'a [u8],
}

impl<'a> Table<'a> {
    /// The table at a [`position`](Self::position) in a frame.
    #[inline]
    pub fn at(frame: &'a [u8], position: usize) -> Result<Self, Malformed> {
        let table = || {
            let back = i32::from_le_bytes(word(frame, position)?);
            let vtable = frame.get(position.checked_add_signed(-(back as i64) as isize)?..)?;
            let [a, b, c, d] = word(vtable, 0)?;
            let slots = vtable.get(4..usize::from(u16::from_le_bytes([a, b])))?;
            let body = frame.get(position..)?.get(..usize::from(u16::from_le_bytes([c, d])))?;
            Some(Self { frame, position, slots, body })
        };
        table().ok_or(Malformed)
    }

    /// Where it starts, counted from its frame's length word.
    pub fn position(&self) -> usize {
        self.position
    }

    #[inline]
    fn offset(&self, slot: u16) -> Option<usize> {
        let offset = u16::from_le_bytes(word(self.slots, 2 * usize::from(slot))?);
        (offset != 0).then_some(usize::from(offset))
    }

    #[inline]
    pub(crate) fn scalar<const N: usize>(&self, slot: u16) -> Option<[u8; N]> {
        word(self.body, self.offset(slot)?)
    }

    #[inline]
    pub(crate) fn table(&self, slot: u16) -> Result<Option<Self>, Malformed> {
        let Some(offset) = self.offset(slot) else { return Ok(None) };
        let position = follow(self.frame, self.position + offset).ok_or(Malformed)?;
        Self::at(self.frame, position).map(Some)
    }

    /// The bytes of a vector whose items are `width` long, and where they start.
    #[inline]
    pub(crate) fn vector(&self, slot: u16, width: usize) -> Result<Option<(usize, &'a [u8])>, Malformed> {
        let Some(offset) = self.offset(slot) else { return Ok(None) };
        let vector = || {
            let at = follow(self.frame, self.position + offset)?;
            let size = length(self.frame, at)?.checked_mul(width)?;
            Some((at + 4, self.frame.get(at + 4..)?.get(..size)?))
        };
        vector().map(Some).ok_or(Malformed)
    }
}

/// The records of one kind in a frame, as stored.
#[derive(Clone, Debug)]
pub struct Tables<'a> {
    frame: &'a [u8],
    next: usize,
    left: usize,
}

impl<'a> Iterator for Tables<'a> {
    type Item = Result<Table<'a>, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let position = follow(self.frame, self.next).ok_or(Malformed);
        self.next += 4;
        Some(position.and_then(|position| Table::at(self.frame, position)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Tables<'_> {}

/// One frame of a stream.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    root: Table<'a>,
}

impl<'a> Frame<'a> {
    /// Opens a frame. `bytes` start with its length word.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let root = Table::at(bytes, follow(bytes, 4).ok_or(Malformed)?)?;
        Ok(Self { root })
    }

    /// What it says, if it is the header of a stream.
    pub fn header(&self) -> Option<Header<'a>> {
        Header::read(&self.root).ok().filter(|header| header.magic == Some(MAGIC))
    }

    /// Whether it has a list for this kind, even an empty one.
    pub fn lists<R: Record<'a>>(&self) -> bool {
        self.root.offset(R::SLOT).is_some()
    }

    /// The records of a kind, as stored.
    #[inline]
    pub fn tables<R: Record<'a>>(&self) -> Result<Tables<'a>, Malformed> {
        let (next, offsets) = self.root.vector(R::SLOT, 4)?.unwrap_or_default();
        Ok(Tables { frame: self.root.frame, next, left: offsets.len() / 4 })
    }

    /// The records of a kind.
    #[inline]
    pub fn records<R: Record<'a>>(
        &self,
    ) -> Result<impl ExactSizeIterator<Item = Result<R, Malformed>> + use<'a, R>, Malformed> {
        Ok(self.tables::<R>()?.map(|table| R::read(&table?)))
    }
}
