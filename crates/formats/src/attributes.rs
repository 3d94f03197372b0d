//! Where each producer records each [`Attribute`].

use std::borrow::Cow;

use prost::Message;
use serde_json::Value;
use steplens_model::{Arguments, Attribute, DataPath, Datum};

/// An argument that holds a wanted attribute.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The argument's name.
    pub key: &'static str,
    part: Part,
    /// The attribute's position among the wanted ones.
    slot: usize,
}

/// What is meant of an argument.
#[derive(Clone, Copy, Debug)]
enum Part {
    Whole,
    /// A list of integers, or of such lists. A script may have put each in quotes.
    Integers,
    /// One of a text of `key:value` words.
    Word(&'static str),
    /// The sum over one path in a list of memory accesses.
    Traffic(DataPath),
}

const KERNEL: &str = "kernel_details";

pub fn places(wanted: &[Attribute]) -> Vec<Place> {
    let mut places = Vec::new();
    for (slot, &attribute) in wanted.iter().enumerate() {
        let (key, words): (&str, &[(&str, &str)]) = match attribute {
            Attribute::Grid => ("grid", &[(KERNEL, "grid")]),
            Attribute::Block => ("block", &[(KERNEL, "block")]),
            Attribute::Registers => ("registers per thread", &[(KERNEL, "regs")]),
            Attribute::SharedBytes => {
                ("shared memory", &[(KERNEL, "static_shared"), (KERNEL, "shm"), (KERNEL, "group_mem")])
            }
            Attribute::DynamicSharedBytes => ("", &[(KERNEL, "dynamic_shared")]),
            Attribute::TheoreticalOccupancy => ("theoretical_occupancy_pct", &[(KERNEL, "occ_pct")]),
            Attribute::EstimatedOccupancy => ("est. achieved occupancy %", &[]),
            Attribute::CopiedBytes => (
                "bytes",
                &[
                    ("memcpy_details", "size"),
                    ("memcpy_details", "num_bytes"),
                    ("memset_details", "size"),
                    ("memset_details", "num_bytes"),
                ],
            ),
            Attribute::MemoryKinds => ("memcpy_details", &[]),
            Attribute::MessageInput => ("In msg nelems", &[]),
            Attribute::MessageOutput => ("Out msg nelems", &[]),
            Attribute::MessageType => ("dtype", &[]),
            Attribute::GroupSize => ("Group size", &[]),
            Attribute::WaitingCall => ("correlation", &[]),
            Attribute::WaitingStream => ("stream", &[]),
            Attribute::AwaitedStream => ("wait_on_stream", &[]),
            Attribute::FunctionMode => ("tf_function_call", &[]),
            Attribute::DeduplicatedName => ("deduplicated_name", &[]),
            Attribute::InputDims => ("Input Dims", &[]),
            Attribute::InputTypes => ("Input type", &[]),
            Attribute::InputValues => ("Concrete Inputs", &[]),
            Attribute::Sequence => ("Sequence number", &[]),
            Attribute::CallStack => ("Call stack", &[]),
            Attribute::Traffic(path) => {
                places.push(Place { key: "memory_access_breakdown", part: Part::Traffic(path), slot });
                continue;
            }
            Attribute::Named(key) => (key, &[]),
        };
        let is_list = matches!(attribute, Attribute::Grid | Attribute::Block | Attribute::InputDims);
        let part = if is_list { Part::Integers } else { Part::Whole };
        places.extend((!key.is_empty()).then_some(Place { key, part, slot }));
        places.extend(words.iter().map(|&(key, word)| Place { key, part: Part::Word(word), slot }));
    }
    places
}

impl Place {
    /// Puts what `argument` tells of this place's attribute into `values`.
    #[inline(always)]
    pub fn fill<'a>(&self, argument: &Datum<'a>, values: &mut [Datum<'a>]) {
        match (self.part, argument) {
            (Part::Whole, &Datum::Integer(integer)) => values[self.slot] = Datum::Integer(integer),
            _ => self.fill_any(argument, values),
        }
    }

    fn fill_any<'a>(&self, argument: &Datum<'a>, values: &mut [Datum<'a>]) {
        values[self.slot] = match (self.part, argument) {
            (Part::Integers, Datum::Text(list)) if has_quoted_integers(list) => {
                Datum::Text(list.replace('"', "").into())
            }
            (Part::Whole | Part::Integers, _) => argument.clone(),
            (Part::Traffic(path), Datum::Bytes(accesses)) if let Some(bytes) = traffic(path, accesses) => {
                Datum::Integer(bytes)
            }
            (Part::Word(word), &Datum::Text(Cow::Borrowed(text))) if let Some(value) = value_of(word, text) => {
                Datum::Text(value.into())
            }
            (Part::Word(word), Datum::Text(Cow::Owned(text))) if let Some(value) = value_of(word, text) => {
                Datum::Text(value.to_owned().into())
            }
            _ => return,
        };
    }
}

fn has_quoted_integers(list: &str) -> bool {
    list.contains('"') && list.split('"').skip(1).step_by(2).all(|quoted| quoted.parse::<i64>().is_ok())
}

fn value_of<'a>(word: &str, text: &'a str) -> Option<&'a str> {
    // Every kernel's text is searched for several words, so this jumps from colon to colon.
    let (word, bytes) = (word.as_bytes(), text.as_bytes());
    let ends_word = |&colon: &usize| {
        colon
            .checked_sub(word.len())
            .is_some_and(|start| (start == 0 || bytes[start - 1].is_ascii_whitespace()) && bytes[start..colon] == *word)
    };
    let value = &text[memchr::memchr_iter(b':', bytes).find(ends_word)? + 1..];
    Some(&value[..value.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(value.len())])
}

#[derive(Message)]
struct Accesses {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<Access>,
}

#[derive(Message)]
struct Access {
    #[prost(int32, tag = "1")]
    direction: i32,
    #[prost(uint64, tag = "2")]
    space: u64,
    #[prost(uint64, tag = "3")]
    bytes: u64,
}

fn traffic(path: DataPath, accesses: &[u8]) -> Option<i128> {
    let path_of = |access: &Access| match (access.space, access.direction) {
        (1, _) => Some(DataPath::Main),
        (2, 1) => Some(DataPath::CmemRead),
        (2, 2) => Some(DataPath::CmemWrite),
        (3, 1) => Some(DataPath::VmemRead),
        (3, 2) => Some(DataPath::VmemWrite),
        _ => None,
    };
    let entries = Some(Accesses::decode(accesses).ok()?.entries).filter(|entries| !entries.is_empty())?;
    Some(entries.iter().filter(|access| path_of(access) == Some(path)).map(|access| i128::from(access.bytes)).sum())
}

/// The values of `count` attributes, from arguments that are decoded already.
pub fn among(arguments: &Arguments, places: &[Place], count: usize) -> Vec<Datum<'static>> {
    let mut values = vec![Datum::Missing; count];
    for place in places {
        arguments.get(place.key).into_iter().for_each(|value| place.fill(&of_tree(value), &mut values));
    }
    values
}

fn of_tree(value: &Value) -> Datum<'static> {
    match value {
        Value::Null => Datum::Missing,
        Value::String(text) => Datum::Text(text.clone().into()),
        Value::Number(number) => {
            number.as_i128().map(Datum::Integer).or(number.as_f64().map(Datum::Real)).unwrap_or_default()
        }
        _ => Datum::Text(value.to_string().into()),
    }
}

/// Empties `values` for borrowing from another record, and keeps its memory.
#[inline]
pub fn recycle<'b>(values: Vec<Datum<'_>>) -> Vec<Datum<'b>> {
    values.into_iter().map(|_| Datum::Missing).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn a_word_is_found_as_by_splitting_the_text(text in "(ab|a|b|é|:| |\n){0,16}") {
            let plain = text.split_ascii_whitespace().find_map(|pair| pair.strip_prefix("ab:"));
            prop_assert_eq!(value_of("ab", &text), plain);
        }
    }
}
