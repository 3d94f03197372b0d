//! What a probe says.
//!
//! A message is two words, then any text, padded to a word. The first word has a kind (8 bits), a small number
//! (24 bits) and an id (32 bits); the second is a value.

/// Ids are the process's own and count from 1. Stack 0 is that of a thread without a Python frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of the recording's records")]
pub enum Message<'a> {
    /// Defines a function. `names` has its file before `split`, and its name after.
    Code { id: u32, first_line: u32, names: &'a str, split: u32 },
    /// Defines a stack.
    Stack { id: u32, parent: u32, code: u32, line: u32 },
    /// A sample, with the bytes that it stands for.
    Allocated { stack: u32, bytes: u64, is_python: bool },
    /// Takes back bytes of the stack that allocated them.
    Freed { stack: u32, bytes: u64 },
    /// A sample of `memcpy` and `memmove`.
    Copied { stack: u32, bytes: u64 },
    /// The ids defined so far will be used only to free what is still live.
    Forget,
    /// Some allocations pass the probe by.
    Blind(BlindSpot),
}

/// What the probe cannot see in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlindSpot {
    /// Another `malloc` comes before ours.
    Malloc,
    /// C++'s `new` goes straight to an allocator.
    New,
    /// The code at this address reserved a large range, as allocators do to hand it out in pieces.
    Reservation(u64),
}

const LARGEST_SMALL: u32 = (1 << 24) - 1;

impl<'a> Message<'a> {
    pub(crate) fn encode(&self) -> ([u64; 2], &'a [u8]) {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let (kind, small, id, value) = match *self {
            Self::Code { id, first_line, names, split } => (1, names.len() as u32, id, pair(first_line, split)),
            Self::Stack { id, parent, code, line } => (2, line, id, pair(parent, code)),
            Self::Allocated { stack, bytes, is_python } => (3, u32::from(is_python), stack, bytes),
            Self::Freed { stack, bytes } => (4, 0, stack, bytes),
            Self::Copied { stack, bytes } => (5, 0, stack, bytes),
            Self::Forget => (6, 0, 0, 0),
            Self::Blind(BlindSpot::Malloc) => (7, 0, 0, 0),
            Self::Blind(BlindSpot::New) => (8, 0, 0, 0),
            Self::Blind(BlindSpot::Reservation(caller)) => (9, 0, 0, caller),
        };
        let text = if let Self::Code { names, .. } = *self { names } else { "" };
        ([pair(kind | small.min(LARGEST_SMALL) << 8, id), value], text.as_bytes())
    }

    /// Takes the first message off `bytes`. Gives `None`, and leaves them, at their end or at garbage.
    pub fn decode(bytes: &mut &'a [u8]) -> Option<Self> {
        let (head, rest) = bytes.split_first_chunk()?;
        let (value, mut rest) = rest.split_first_chunk()?;
        let (head, value) = (u64::from_le_bytes(*head), u64::from_le_bytes(*value));
        let (small, id, low, high) = (head as u32 >> 8, (head >> 32) as u32, value as u32, (value >> 32) as u32);
        let message = match head as u8 {
            1 => {
                let padded;
                (padded, rest) = rest.split_at_checked((small as usize).next_multiple_of(8))?;
                let names = core::str::from_utf8(padded.get(..small as usize)?).ok()?;
                Self::Code { id, first_line: low, names, split: high }
            }
            2 => Self::Stack { id, parent: low, code: high, line: small },
            3 => Self::Allocated { stack: id, bytes: value, is_python: small != 0 },
            4 => Self::Freed { stack: id, bytes: value },
            5 => Self::Copied { stack: id, bytes: value },
            6 => Self::Forget,
            7 => Self::Blind(BlindSpot::Malloc),
            8 => Self::Blind(BlindSpot::New),
            9 => Self::Blind(BlindSpot::Reservation(value)),
            _ => return None,
        };
        *bytes = rest;
        Some(message)
    }
}
