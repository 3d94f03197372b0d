//! Arguments as debug annotations, with their names and texts interned.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_formats::export;
use steplens_model::Argument;

use super::wire::{push_bytes, push_fixed, push_message, push_number};
use crate::convert::arguments::{Spelled, Spelling};
use crate::convert::relay::MOST_SEATS;

/// Once a table has this much, further texts are written out in place.
const MOST_TABLE_BYTES: usize = 16 << 20;

/// Fields of `InternedData`.
const NAMES: u32 = 3;
const TEXTS: u32 = 29;

/// Within a round each seat interns on its own, with numbers that no other uses. Later rounds all look those up in one
/// table, which stays in the processor's cache where one for each seat would not.
#[derive(Default)]
pub struct Annotations {
    pub seat: usize,
    names: Table,
    texts: Table,
    /// The fields of an `InternedData` that must come before the annotations.
    pub fresh: Vec<u8>,
}

impl Annotations {
    /// Lets every seat use what any has interned.
    pub fn pool(seats: &mut [Spelled<Self>]) {
        let tables = seats.iter_mut().map(|seat| (&mut seat.spelling.names, &mut seat.spelling.texts));
        let (names, texts): (Vec<_>, Vec<_>) = tables.unzip();
        Table::pool(names);
        Table::pool(texts);
    }
}

#[derive(Default)]
struct Table {
    pooled: Arc<Ids>,
    own: Ids,
    /// How many ids it has given out.
    given: usize,
}

#[derive(Clone, Default)]
struct Ids {
    by_text: HashMap<Box<str>, u64>,
    bytes: usize,
}

impl Table {
    #[inline]
    fn id(&mut self, text: &str, seat: usize, field: u32, fresh: &mut Vec<u8>) -> Option<u64> {
        if let Some(&id) = self.pooled.by_text.get(text).or_else(|| self.own.by_text.get(text)) {
            return Some(id);
        }
        if self.pooled.bytes + self.own.bytes > MOST_TABLE_BYTES {
            return None;
        }
        let id = (self.given * MOST_SEATS + seat + 1) as u64;
        self.given += 1;
        self.own.by_text.insert(text.into(), id);
        self.own.bytes += text.len() + 64;
        push_message(fresh, field, |out| {
            push_number(out, 1, id);
            push_bytes(out, 2, text.as_bytes());
        });
        Some(id)
    }

    fn pool(mut tables: Vec<&mut Self>) {
        // With no handle left but the last, the table is changed in place.
        let handles = tables.iter_mut().map(|table| std::mem::take(&mut table.pooled));
        let Some(mut pooled) = handles.reduce(|_, later| later) else { return };
        let all = Arc::make_mut(&mut pooled);
        for (text, id) in tables.iter_mut().flat_map(|table| std::mem::take(&mut table.own).by_text) {
            let bytes = text.len() + 64;
            if all.by_text.insert(text, id).is_none() {
                all.bytes += bytes;
            }
        }
        tables.into_iter().for_each(|table| table.pooled = Arc::clone(&pooled));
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
