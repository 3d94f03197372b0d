//! Reads a pickle of any protocol as data.
//!
//! Nothing is imported or called: a global is an opaque value, and the result of a call is an empty mapping. A
//! container is a position in one list, so sharing copies nothing, and neither cycles nor depth cost any stack.

mod machine;
mod operand;

use std::cell::Cell;

use steplens_model::{StrId, Strings};
use thiserror::Error;

pub use machine::Machine;

/// Why a pickle cannot be read.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Fault {
    #[error("is cut short")]
    Cut,
    #[error("is damaged")]
    Damaged,
    #[error("takes far more memory than its size can explain")]
    TooLarge,
    #[error("refers to the same parts over and over")]
    TooShared,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    /// Anything that no reader has a use for.
    #[default]
    Opaque,
    /// The low 64 bits of an integer that has no more.
    Integer(i64),
    Text(StrId),
    /// Also a tuple or a set.
    List(usize),
    /// Its keys and values take turns.
    Map(usize),
}

impl Value {
    pub fn integer(self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(integer) } else { None }
    }

    pub fn size(self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }
}

#[derive(Debug, Default)]
pub struct Pickle {
    pub root: Value,
    strings: Strings,
    containers: Vec<Vec<Value>>,
    /// How many more values may be looked at. A few shared lists can stand for more than could ever be visited.
    allowance: Cell<usize>,
}

impl Pickle {
    pub fn text(&self, value: Value) -> Option<&str> {
        if let Value::Text(text) = value { Some(&self.strings[text]) } else { None }
    }

    /// Counts work that is done on the pickle's behalf, in values.
    pub fn spend(&self, values: usize) -> Result<(), Fault> {
        self.allowance.set(self.allowance.get().checked_sub(values).ok_or(Fault::TooShared)?);
        Ok(())
    }

    /// What a list holds. Anything else holds nothing.
    pub fn items(&self, list: Value) -> Result<&[Value], Fault> {
        let items = if let Value::List(list) = list { &self.containers[list][..] } else { &[] };
        self.spend(items.len())?;
        Ok(items)
    }

    /// What a mapping has under each of `keys`.
    pub fn fields<const N: usize>(&self, map: Value, keys: [&str; N]) -> Result<[Value; N], Fault> {
        let entries = if let Value::Map(map) = map { &self.containers[map][..] } else { &[] };
        self.spend(entries.len())?;
        let mut values = [Value::Opaque; N];
        for &[key, value] in entries.as_chunks().0 {
            if let Some(slot) = self.text(key).and_then(|key| keys.iter().position(|&wanted| wanted == key)) {
                values[slot] = value;
            }
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(bytes: &[u8]) -> Result<Pickle, Fault> {
        Machine::new(bytes).run().map_err(|(fault, _)| fault)
    }

    #[test]
    fn integers_of_every_encoding_keep_their_value() {
        let bytes = b"(I-7\nL140000000000000L\nK\xffM\x00\x01J\xff\xff\xff\xff\x8a\x00\x8a\x02\x00\x80\
                      \x8a\x09\x00\x00\x00\x00\x00\x00\x00\xff\x00\x8b\x01\x00\x00\x00\x7fl.";
        let pickle = read(bytes).unwrap();
        let integers: Vec<_> = pickle.items(pickle.root).unwrap().iter().filter_map(|item| item.integer()).collect();
        assert_eq!(integers, [-7, 140_000_000_000_000, 255, 256, -1, 0, -32768, 0xff00_0000_0000_0000_u64 as i64, 127]);
    }

    #[test]
    fn text_of_protocol_0_is_unescaped() {
        let pickle = read(b"(VC:\\u005cd\xe9\\u4e2d\\U0001f600\\x\nS'a\\\\b\\xc3\\xa9\\''\nl.").unwrap();
        let texts: Vec<_> = pickle.items(pickle.root).unwrap().iter().filter_map(|&item| pickle.text(item)).collect();
        assert_eq!(texts, ["C:\\dé中😀\\x", "a\\bé'"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(4096))]

        #[test]
        fn no_sequence_of_opcodes_panics(bytes in prop::collection::vec(
            prop_oneof![4 => prop::sample::select(&b"(()]}0122NKaestuldhqRbo.\x00\x01\x85\x86\x90\x94"[..]), 1 => any::<u8>()],
            0..40,
        )) {
            if let Ok(pickle) = read(&bytes) {
                prop_assert!(pickle.items(pickle.root).is_ok() && pickle.fields(pickle.root, ["a"]).is_ok());
            }
        }
    }
}
