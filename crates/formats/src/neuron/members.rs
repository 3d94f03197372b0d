//! Walks the lists that a JSON object has as members, one entry at a time, holding little more than a block of it.

use crate::Cause;
use crate::json::{ByteIndex, Cursor, Scan, Stop, Within};
use crate::limits::MAX_JSON_RECORD;

const BLOCK: usize = 1 << 20;

/// Makes the buffer the next so many bytes, or all that are left.
pub type Read<'a> = dyn FnMut(usize, &mut Vec<u8>) -> Result<(), Cause> + 'a;

/// What a walk came across.
#[derive(Default)]
pub struct Walked {
    pub has_list: bool,
    /// Stretches that are not JSON, and were passed over.
    pub damaged: u64,
    pub is_cut: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    Members,
    List {
        is_wanted: bool,
    },
    /// In a list, looking for its next object.
    Damage {
        is_wanted: bool,
    },
    End,
}

/// Has `entry` scan each object in the lists that have one of `names`. It may be called again for one that it could not
/// finish.
pub fn walk(
    read: &mut Read<'_>,
    names: &[&str],
    mut entry: impl FnMut(&mut Cursor<'_, false>) -> Scan<()>,
) -> Result<Walked, Cause> {
    let (mut walked, mut place) = (Walked::default(), Place::Start);
    let (mut buffer, mut block, mut index) = (Vec::new(), Vec::new(), ByteIndex::default());
    while place != Place::End {
        if buffer.len() > MAX_JSON_RECORD {
            return Err(Cause::Unusable(format!("a JSON value is larger than {} MiB", MAX_JSON_RECORD >> 20)));
        }
        // What is left over is one unfinished value. Doubling keeps the scans of a long one linear.
        read(BLOCK.max(buffer.len()).min(MAX_JSON_RECORD + 1 - buffer.len()), &mut block)?;
        if block.is_empty() {
            return Ok(Walked { is_cut: true, ..walked });
        }
        buffer.extend(&block);
        let mut cursor = Cursor::new(&buffer, index.build(&buffer), false);
        let mut done = 0;
        while place != Place::End {
            place = match (step(&mut cursor, place, names, &mut entry), place) {
                (Err(Stop::Incomplete), _) => break,
                (Ok(next), _) => next,
                (Err(_), Place::List { is_wanted } | Place::Damage { is_wanted }) => {
                    walked.damaged += u64::from(place == Place::List { is_wanted: true });
                    cursor.at = cursor.at.max(done + 1);
                    Place::Damage { is_wanted }
                }
                (Err(_), _) => {
                    walked.damaged += 1;
                    Place::End
                }
            };
            walked.has_list |= place == Place::List { is_wanted: true };
            done = cursor.at;
        }
        buffer.drain(..done.min(buffer.len()));
    }
    Ok(walked)
}

/// Moves past one piece, and gives the place after it.
fn step(
    cursor: &mut Cursor<'_, false>,
    place: Place,
    names: &[&str],
    entry: &mut impl FnMut(&mut Cursor<'_, false>) -> Scan<()>,
) -> Scan<Place> {
    let after_byte = match (place, cursor.peek()?) {
        (Place::Start, b'{') | (Place::List { .. }, b']') => Place::Members,
        (Place::Members, b'}') => Place::End,
        (Place::List { is_wanted } | Place::Damage { is_wanted }, b'{') => {
            if is_wanted { entry(cursor) } else { cursor.value(Within::Array).map(drop) }?;
            return Ok(Place::List { is_wanted });
        }
        (Place::Start | Place::Damage { .. } | Place::End, _) | (_, b',') => place,
        (Place::List { .. }, _) => return cursor.value(Within::Array).map(|_| place),
        (Place::Members, _) => {
            let key = cursor.key()?;
            if cursor.peek()? != b'[' {
                return cursor.value(Within::Object).map(|_| place);
            }
            Place::List { is_wanted: names.iter().any(|name| name.as_bytes() == key.bytes) }
        }
    };
    cursor.at += 1;
    Ok(after_byte)
}
