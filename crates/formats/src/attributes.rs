//! Where each producer records each [`Attribute`].

use std::borrow::Cow;

use steplens_model::{Attribute, Datum};

/// An argument that holds a wanted attribute.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The argument's name.
    pub key: &'static str,
    /// If the argument is a text of `key:value` words, the one that is meant.
    word: Option<&'static str>,
    /// The attribute's position among the wanted ones.
    slot: usize,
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
            Attribute::InputDims => ("Input Dims", &[]),
            Attribute::InputTypes => ("Input type", &[]),
            Attribute::InputValues => ("Concrete Inputs", &[]),
            Attribute::Sequence => ("Sequence number", &[]),
            Attribute::CallStack => ("Call stack", &[]),
            Attribute::Named(key) => (key, &[]),
        };
        places.extend((!key.is_empty()).then_some(Place { key, word: None, slot }));
        places.extend(words.iter().map(|&(key, word)| Place { key, word: Some(word), slot }));
    }
    places
}

impl Place {
    /// Puts what `argument` tells of this place's attribute into `values`.
    #[inline]
    pub fn fill<'a>(&self, argument: &Datum<'a>, values: &mut [Datum<'a>]) {
        values[self.slot] = match (self.word, argument) {
            (None, _) => argument.clone(),
            (Some(word), &Datum::Text(Cow::Borrowed(text))) if let Some(value) = value_of(word, text) => {
                Datum::Text(value.into())
            }
            (Some(word), Datum::Text(Cow::Owned(text))) if let Some(value) = value_of(word, text) => {
                Datum::Text(value.to_owned().into())
            }
            _ => return,
        };
    }
}

fn value_of<'a>(word: &str, text: &'a str) -> Option<&'a str> {
    text.split_ascii_whitespace().find_map(|pair| pair.strip_prefix(word)?.strip_prefix(':'))
}

/// Empties `values` for borrowing from another record, and keeps its memory.
#[inline]
pub fn recycle<'b>(values: Vec<Datum<'_>>) -> Vec<Datum<'b>> {
    values.into_iter().map(|_| Datum::Missing).collect()
}
