//! What an [`Entry::Neuron`](crate::Entry::Neuron) holds: a kind, six numbers, and then bytes to its end.

/// Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of the records that they become")]
pub enum Message<'a> {
    /// A call into the runtime has returned. `model` is the runtime's handle, or 0.
    Call { function: &'a str, stack: u32, start: u64, end: u64, bytes: Option<u64>, model: u64, status: u32 },
    /// The system trace runs.
    TraceBegun,
    /// It is left to another consumer.
    TraceGivenUp { time: u64 },
    /// One fetch of its events. Those before may have been left out, during a pause.
    Events { json: &'a [u8], follows_gap: bool },
}

/// Stands for a size that is not known.
pub const NO_BYTES: u64 = u64::MAX;
const HEAD: usize = 1 + 6 * 8;

impl<'a> Message<'a> {
    /// Its bytes.
    pub fn encode(&self) -> Vec<u8> {
        let (kind, numbers, rest): (u8, [u64; 6], &[u8]) = match *self {
            Self::Call { function, stack, start, end, bytes, model, status } => {
                (1, [stack.into(), start, end, bytes.unwrap_or(NO_BYTES), model, status.into()], function.as_bytes())
            }
            Self::TraceBegun => (2, [0; 6], &[]),
            Self::TraceGivenUp { time } => (3, [time, 0, 0, 0, 0, 0], &[]),
            Self::Events { json, follows_gap } => (4, [follows_gap.into(), 0, 0, 0, 0, 0], json),
        };
        [&[kind], numbers.map(u64::to_le_bytes).as_flattened(), rest].concat()
    }

    /// Gives `None` for garbage.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (head, rest) = bytes.split_first_chunk::<HEAD>()?;
        let (words, _) = head[1..].as_chunks();
        let [first, start, end, bytes, model, status] = std::array::from_fn(|word| u64::from_le_bytes(words[word]));
        Some(match head[0] {
            1 => {
                let (function, bytes) = (str::from_utf8(rest).ok()?, Some(bytes).filter(|&it| it != NO_BYTES));
                Self::Call { function, stack: first as u32, start, end, bytes, model, status: status as u32 }
            }
            2 => Self::TraceBegun,
            3 => Self::TraceGivenUp { time: first },
            4 => Self::Events { json: rest, follows_gap: first != 0 },
            _ => return None,
        })
    }
}
