//! What a thread says.
//!
//! An entry is whole words. The first has a kind and an id, 32 bits each; then come its numbers, and then its texts,
//! each a length and padded bytes. No entry relies on one of another thread, whose order is unknown.

/// Times are nanoseconds since 1970. Code and stacks have ids of their thread's own, from 1; stack 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are those of the records that they become")]
pub enum Entry<'a> {
    /// An NVTX mark, or the start of a range.
    Begin { id: u32, time: u64, is_mark: bool, attributes: Attributes<'a>, domain: &'a [u8] },
    /// The end of a range.
    End { id: u32, time: u64 },
    /// NVTX's name for a category.
    CategoryName { category: u32, name: &'a [u8], domain: &'a [u8] },
    /// NVTX's name for any thread.
    ThreadName { tid: u32, name: &'a [u8] },
    /// Defines a Python function.
    Code { id: u32, first_line: u32, file: &'a str, function: &'a str },
    /// Defines a Python stack.
    Stack { id: u32, parent: u32, code: u32, line: u32 },
    /// The thread's code and stacks so far are not used again.
    Forget,
    /// A call of CUDA that gives a device work or waits for it, and where it was made.
    Launch { correlation: u32, stack: u32 },
    /// A frame of a stream, with its length word.
    Frame(&'a [u8]),
    /// Something is lost, for this reason.
    Warning(&'a str),
    /// A message about Neuron's runtime.
    Neuron(&'a [u8]),
}

/// What a program says about a mark or a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes<'a> {
    /// Its message.
    pub name: &'a [u8],
    /// 0 is none.
    pub category: u32,
    /// ARGB.
    pub color: Option<u32>,
    /// NVTX's number for the payload's type; 0 is none.
    pub payload_kind: u8,
    /// Its bits.
    pub payload: u64,
}

#[inline]
fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
fn put(out: &mut Vec<u8>, kind: u32, id: u32, numbers: &[u64], texts: &[&[u8]]) {
    out.extend(pair(kind, id).to_le_bytes());
    numbers.iter().for_each(|number| out.extend(number.to_le_bytes()));
    for text in texts {
        out.extend((text.len() as u64).to_le_bytes());
        out.extend_from_slice(text);
        let end = out.len() + text.len().wrapping_neg() % 8;
        out.extend([0; 8]);
        out.truncate(end);
    }
}

impl<'a> Entry<'a> {
    /// Appends its words.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Begin { id, time, is_mark, attributes, domain } => {
                let Attributes { name, category, color, payload_kind, payload } = attributes;
                let flags = u64::from(payload_kind) | u64::from(is_mark) << 8 | u64::from(color.is_some()) << 9;
                put(out, 1, id, &[time, flags, pair(category, color.unwrap_or(0)), payload], &[name, domain]);
            }
            Self::End { id, time } => put(out, 2, id, &[time], &[]),
            Self::CategoryName { category, name, domain } => put(out, 3, category, &[], &[name, domain]),
            Self::ThreadName { tid, name } => put(out, 4, tid, &[], &[name]),
            Self::Code { id, first_line, file, function } => {
                put(out, 5, id, &[first_line.into()], &[file.as_bytes(), function.as_bytes()]);
            }
            Self::Stack { id, parent, code, line } => put(out, 6, id, &[pair(parent, code), line.into()], &[]),
            Self::Forget => put(out, 7, 0, &[], &[]),
            Self::Launch { correlation, stack } => put(out, 8, correlation, &[stack.into()], &[]),
            Self::Frame(frame) => put(out, 9, 0, &[], &[frame]),
            Self::Warning(text) => put(out, 10, 0, &[], &[text.as_bytes()]),
            Self::Neuron(message) => put(out, 11, 0, &[], &[message]),
        }
    }

    /// Takes the first entry off `bytes`. Gives `None`, and leaves them, at their end or at garbage.
    #[inline]
    pub fn decode(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut words = Words(bytes);
        let (kind, id) = words.pair()?;
        let entry = match kind {
            1 => {
                let (time, flags, (category, color)) = (words.number()?, words.number()?, words.pair()?);
                let (payload, name, domain) = (words.number()?, words.bytes()?, words.bytes()?);
                let color = Some(color).filter(|_| flags & 1 << 9 != 0);
                let attributes = Attributes { name, category, color, payload_kind: flags as u8, payload };
                Self::Begin { id, time, is_mark: flags & 1 << 8 != 0, attributes, domain }
            }
            2 => Self::End { id, time: words.number()? },
            3 => Self::CategoryName { category: id, name: words.bytes()?, domain: words.bytes()? },
            4 => Self::ThreadName { tid: id, name: words.bytes()? },
            5 => Self::Code { id, first_line: words.pair()?.0, file: words.text()?, function: words.text()? },
            6 => {
                let (parent, code) = words.pair()?;
                Self::Stack { id, parent, code, line: words.pair()?.0 }
            }
            7 => Self::Forget,
            8 => Self::Launch { correlation: id, stack: words.pair()?.0 },
            9 => Self::Frame(words.bytes()?),
            10 => Self::Warning(words.text()?),
            11 => Self::Neuron(words.bytes()?),
            _ => return None,
        };
        *bytes = words.0;
        Some(entry)
    }
}

struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    #[inline]
    fn number(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    #[inline]
    fn pair(&mut self) -> Option<(u32, u32)> {
        self.number().map(|word| (word as u32, (word >> 32) as u32))
    }

    #[inline]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.number()?).ok()?;
        let (padded, rest) = self.0.split_at_checked(length.checked_next_multiple_of(8)?)?;
        self.0 = rest;
        padded.get(..length)
    }

    fn text(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.bytes()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_comes_back_and_no_part_of_one_does() {
        let attributes = Attributes { name: b"a name", category: 3, color: Some(0), payload_kind: 2, payload: !0 };
        for entry in [
            Entry::Begin { id: 1, time: u64::MAX, is_mark: true, attributes, domain: b"12345678" },
            Entry::Begin { id: !0, time: 1, is_mark: false, attributes: Attributes::default(), domain: b"" },
            Entry::End { id: 2, time: 3 },
            Entry::CategoryName { category: 4, name: b"\xff", domain: b"d" },
            Entry::ThreadName { tid: 5, name: b"loader" },
            Entry::Code { id: 6, first_line: 7, file: "é.py", function: "f" },
            Entry::Stack { id: 8, parent: 9, code: 10, line: 11 },
            Entry::Forget,
            Entry::Launch { correlation: 12, stack: 13 },
            Entry::Frame(&[1; 17]),
            Entry::Warning("lost"),
            Entry::Neuron(&[]),
        ] {
            let mut bytes = Vec::new();
            entry.encode(&mut bytes);
            let mut rest = bytes.as_slice();
            assert_eq!((Entry::decode(&mut rest), rest.len(), bytes.len() % 8), (Some(entry), 0, 0));
            assert!((0..bytes.len()).all(|length| Entry::decode(&mut &bytes[..length]).is_none()));
        }
    }
}
