//! Shares one document among all threads.
//!
//! Each thread takes the next block, guesses where an event begins in it, and scans on from there. The guess may be
//! wrong, since an argument can look like an event, so [`Document`] checks it, in file order, and reads the block
//! itself if it fails. A wrong guess costs time and never changes the result.

use super::collect::Collector;
use super::document::Document;
use super::event::Event;
use super::records::Records;
use crate::Cause;
use crate::json::{ByteIndex, Cursor, Stop};
use crate::turns::in_turns;

/// A block's place: its number, and the offset of its first byte.
pub type Place = (u64, u64);

/// Consecutive events of a block, from the `{` of the first to after the `}` of the last.
struct Stretch {
    start: usize,
    end: usize,
    records: Records,
}

/// Reads a document with `threads` threads. `next_block` fills a buffer with the next block, or empties it at the end.
pub fn read(
    threads: usize,
    next_block: impl Fn(&mut Vec<u8>) -> (Place, Result<(), Cause>) + Sync,
) -> Result<Document, Cause> {
    let guess = |(block, index): &mut (Vec<u8>, ByteIndex)| {
        let ((number, offset), was_read) = next_block(block);
        (number, was_read.map(|()| guess_stretch(block, index, offset)))
    };
    let mut document = in_turns(threads, Document::default(), guess, |document, (block, _), stretch| {
        stitch(document, block, stretch).map(|()| !block.is_empty())
    })?;
    document.finish()?;
    Ok(document)
}

fn stitch(document: &mut Document, block: &[u8], stretch: Option<Stretch>) -> Result<(), Cause> {
    let Some(Stretch { start, end, records }) = stretch else { return document.feed(block) };
    document.feed(&block[..=start])?;
    if !document.is_at_event() {
        return document.feed(&block[start + 1..]);
    }
    document.take_stretch(records, end - start)?;
    document.feed(&block[end..])
}

/// The first run of events that takes up most of what is left of the block. Look-alikes within an argument end soon.
fn guess_stretch(block: &[u8], index: &mut ByteIndex, offset: u64) -> Option<Stretch> {
    let (mut cursor, mut event) = (Cursor::new(block, index.build(block), false), Event::default());
    loop {
        let start = cursor.at + memchr::memchr(b'{', block.get(cursor.at..)?)?;
        cursor.at = start;
        match event.scan_as(&mut cursor) {
            Ok(()) if event.fields.phase.is_some() => {
                let stretch = scan_stretch(&mut cursor, start, offset);
                if stretch.end - start >= block.len() - stretch.end {
                    return Some(stretch);
                }
                cursor.at = stretch.end;
            }
            // This may be the top-level object, or an event without a phase: look inside.
            Err(Stop::Incomplete) if offset == 0 && block[..start].iter().all(|&byte| byte != b'{') => {
                cursor.at = start + 1
            }
            _ => cursor.at = cursor.at.max(start + 1),
        }
    }
}

fn scan_stretch(cursor: &mut Cursor<'_, false>, start: usize, offset: u64) -> Stretch {
    let (mut records, mut end) = (Records::default(), start);
    let (mut collector, mut event) = (Collector::new(&mut records), Event::default());
    cursor.at = start;
    loop {
        let source = offset + cursor.at as u64;
        let Ok(repairs) = event.scan(cursor) else { break };
        collector.add(&event, repairs, source);
        end = cursor.at;
        if cursor.peek() != Ok(b',') {
            break;
        }
        cursor.at += 1;
        if cursor.peek() != Ok(b'{') {
            break;
        }
    }
    Stretch { start, end, records }
}
