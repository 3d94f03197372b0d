//! Reads a thread's stack while the thread runs, and keeps only what is known to have been true.
//!
//! A read takes a microsecond and a call can take a twentieth of that, so one read may join frames that never were on
//! the stack together. Frames that several reads agree on are sound. Reading again until all agree would favour slow
//! calls, so the first read always decides where the thread is, and the others only confirm it.

use std::time::Duration;

use super::interpreter::Interpreter;
use crate::system::remote::Paged;

/// Of a deeper stack, the innermost frames are kept.
const DEEPEST: usize = 2048;
/// How many reads must agree on a frame of a thread that may be running.
pub const READS: usize = 4;
/// How often a thread is let run on, in the hope of finding it within the same frames again.
const CHANCES: usize = 6;

/// A frame as it was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub frame: u64,
    pub code: u64,
    pub offset: i64,
}

/// One read, outermost first.
pub fn read(python: &Interpreter, thread_state: u64) -> Option<Vec<Call>> {
    let (mut calls, pages) = (Vec::new(), Paged::new(&python.memory));
    let mut address = python.layout.top_frame(&python.memory, thread_state)?;
    for _ in 0..DEEPEST {
        if address == 0 {
            break;
        }
        let frame = python.layout.frame(&pages, address)?;
        if !frame.is_shim {
            calls.push(Call { frame: address, code: frame.code, offset: frame.offset });
        }
        address = frame.previous;
    }
    calls.reverse();
    Some(calls)
}

/// How many frames two reads share. The last of them may have moved on to another instruction.
fn shared(a: &[Call], b: &[Call]) -> usize {
    let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let is_same_call = a.get(same).zip(b.get(same)).is_some_and(|(a, b)| (a.frame, a.code) == (b.frame, b.code));
    same + usize::from(is_same_call)
}

/// What several reads in a row found.
#[derive(Debug)]
pub struct Snapshot {
    /// The frames of the first read that all others have too.
    pub calls: Vec<Call>,
    /// The frames within those, which came and went.
    pub fleeting: Vec<Call>,
    /// Whether the thread stayed at one instruction.
    pub is_still: bool,
    /// Whether the last of `calls` did.
    is_within_one_call: bool,
}

impl Snapshot {
    /// From `count` reads. None if too many failed.
    pub fn take(count: usize, mut read: impl FnMut() -> Option<Vec<Call>>) -> Option<Self> {
        let mut reads = (0..count * 2).filter_map(|_| read());
        let first = reads.next()?;
        let others: Vec<_> =
            reads.filter(|other| first.is_empty() || shared(&first, other) > 0).take(count - 1).collect();
        let sound = others.iter().map(|other| shared(&first, other)).min().filter(|_| others.len() == count - 1)?;
        Some(Self {
            fleeting: others.iter().chain([&first]).flat_map(|read| &read[sound..]).copied().collect(),
            is_still: others.iter().all(|other| *other == first),
            is_within_one_call: others.iter().all(|other| other[..sound] == first[..sound]),
            calls: first[..sound].to_vec(),
        })
    }

    /// A whole stack within the sound frames, from a thread that stands still while it is read. It is of a moment later,
    /// and one that has left those frames is passed over, or time would move to the lines that follow them.
    pub fn complete(&self, mut read: impl FnMut() -> Option<Vec<Call>>) -> Option<Vec<Call>> {
        let continues = |calls: &[Call]| match self.is_within_one_call {
            true => calls.starts_with(&self.calls),
            false => shared(&self.calls, calls) == self.calls.len(),
        };
        (0..CHANCES).find_map(|chance| {
            if chance > 0 {
                std::thread::sleep(Duration::from_micros(20));
            }
            Self::take(READS, &mut read).filter(|it| it.is_still && continues(&it.calls)).map(|it| it.calls)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a function and the instruction that it is at.
    fn calls(text: &str) -> Vec<Call> {
        let call = |(word, frame): (&str, u64)| Call {
            frame,
            code: word.as_bytes()[0].into(),
            offset: word[1..].parse().unwrap(),
        };
        text.split_whitespace().zip(1..).map(call).collect()
    }

    fn snapshot(reads: &[&str]) -> Option<Snapshot> {
        let mut reads = reads.iter();
        Snapshot::take(3, || reads.next().map(|read| calls(read)))
    }

    #[test]
    fn the_first_read_decides_and_the_others_confirm() {
        for (reads, sound, is_still) in [
            (["m1 a2", "m1 a2", "m1 a2"], "m1 a2", true),
            (["m1 a2", "m1 a4", "m1 a6"], "m1 a2", false),
            (["m1 a2 y1", "m1 a2 x1", "m1 a2 x1"], "m1 a2", false),
            (["m1 b2 y1", "m3 b2 y1", "m3 b2 y1"], "m1", false),
        ] {
            let snapshot = snapshot(&reads).unwrap();
            assert_eq!((snapshot.calls, snapshot.is_still), (calls(sound), is_still));
        }
    }

    #[test]
    fn a_read_that_shares_nothing_is_dropped() {
        assert_eq!(snapshot(&["m1", "z9", "m1", "m1"]).unwrap().calls, calls("m1"));
        assert!(snapshot(&["z9", "m1", "m1", "m1"]).is_none());
    }
}
