//! Arguments as debug annotations, with their names and texts interned.

use foldhash::HashMap;
use steplens_formats::export;
use steplens_model::Argument;

use super::wire::{push_bytes, push_fixed, push_message, push_number};
use crate::convert::arguments::Spelling;
use crate::convert::relay::MOST_SEATS;

/// Once a table has this much, further texts are written out in place.
const MOST_TABLE_BYTES: usize = 4 << 20;

/// Fields of `InternedData`.
const NAMES: u32 = 3;
const TEXTS: u32 = 29;

/// Each seat interns on its own, with numbers that no other uses.
#[derive(Default)]
pub struct Annotations {
    pub seat: usize,
    names: Table,
    texts: Table,
    /// The fields of an `InternedData` that must come before the annotations.
    pub fresh: Vec<u8>,
}

#[derive(Default)]
struct Table {
    ids: HashMap<Box<str>, u64>,
    bytes: usize,
}

impl Table {
    #[inline]
    fn id(&mut self, text: &str, seat: usize, field: u32, fresh: &mut Vec<u8>) -> Option<u64> {
        if let Some(&id) = self.ids.get(text) {
            return Some(id);
        }
        if self.bytes > MOST_TABLE_BYTES {
            return None;
        }
        let id = (self.ids.len() * MOST_SEATS + seat + 1) as u64;
        self.ids.insert(text.into(), id);
        self.bytes += text.len() + 64;
        push_message(fresh, field, |out| {
            push_number(out, 1, id);
            push_bytes(out, 2, text.as_bytes());
        });
        Some(id)
    }
}

impl Spelling for Annotations {
    type Note = ();

    #[inline]
    fn spell(&mut self, name: &str, value: Argument<'_>, (): &mut (), out: &mut Vec<u8>) {
        if name == export::SUSPECT {
            return;
        }
        push_message(out, 4, |out| {
            match self.names.id(name, self.seat, NAMES, &mut self.fresh) {
                Some(id) => push_number(out, 1, id),
                None => push_bytes(out, 10, name.as_bytes()),
            }
            match value {
                Argument::Null => push_bytes(out, 9, b"null"),
                Argument::Flag(flag) => push_number(out, 2, flag.into()),
                Argument::Integer(number) if let Ok(signed) = i64::try_from(number) => {
                    push_number(out, 4, signed as u64)
                }
                Argument::Integer(number) if let Ok(unsigned) = number.try_into() => push_number(out, 3, unsigned),
                Argument::Integer(number) => push_bytes(out, 6, number.to_string().as_bytes()),
                Argument::Real(real) => push_fixed(out, 5, real.to_bits()),
                Argument::Text(text) => match self.texts.id(text, self.seat, TEXTS, &mut self.fresh) {
                    Some(id) => push_number(out, 17, id),
                    None => push_bytes(out, 6, text.as_bytes()),
                },
                Argument::Json(json) => push_bytes(out, 9, json),
            }
        });
    }
}

/// Tells why a span's times are false.
pub fn push_suspect(out: &mut Vec<u8>, why: &str) {
    push_message(out, 4, |out| {
        push_bytes(out, 10, export::SUSPECT.as_bytes());
        push_bytes(out, 6, why.as_bytes());
    });
}
