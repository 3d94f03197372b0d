//! The inputs that ops were called with. Calls repeat a few of them, so each is kept once.

use std::io;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use steplens_model::{Attribute, SpanRef, Trace};

use crate::cost::torch::{Formula, Inputs};

/// Parts the shapes, the types and the values in a signature.
const GAP: &str = "\0";

pub struct Signatures {
    /// For each span that was asked about, a position among the signatures.
    pub of_span: Vec<u32>,
    texts: IndexSet<String, RandomState>,
}

#[derive(Default)]
struct Found {
    texts: IndexSet<String, RandomState>,
    spans: Vec<(usize, usize)>,
    text: String,
}

impl Signatures {
    /// `formula` gives that of an op, since only a few need the values of their arguments.
    pub fn read(
        trace: &Trace,
        ops: &[SpanRef],
        formula: impl Fn(SpanRef) -> Option<Formula> + Sync,
    ) -> io::Result<Self> {
        let wanted = [Attribute::InputDims, Attribute::InputTypes, Attribute::InputValues];
        let tasks = trace.fold_attributes(ops, &wanted, |found: &mut Found, position, values| {
            found.text.clear();
            for value in &values[..if formula(ops[position]).is_some_and(Formula::needs_values) { 3 } else { 2 }] {
                found.text.extend([value.text().as_deref().unwrap_or_default(), GAP]);
            }
            let known = found.texts.get_index_of(&found.text);
            let text = known.unwrap_or_else(|| found.texts.insert_full(found.text.clone()).0);
            found.spans.push((position, text));
        })?;
        let mut this = Self { of_span: vec![0; ops.len()], texts: IndexSet::default() };
        for found in tasks {
            let texts: Vec<_> = found.texts.into_iter().map(|text| this.texts.insert_full(text).0 as u32).collect();
            found.spans.into_iter().for_each(|(position, text)| this.of_span[position] = texts[text]);
        }
        Ok(this)
    }

    fn parts(&self, signature: u32) -> [&str; 3] {
        let mut parts = self.texts[signature as usize].split(GAP);
        std::array::from_fn(|_| parts.next().unwrap_or_default())
    }

    pub fn inputs(&self, signature: u32) -> Inputs {
        let [dims, types, values] = self.parts(signature);
        Inputs::new(dims, types, values)
    }

    /// The shapes, without the arguments at the end that have none.
    pub fn shapes(&self, signature: u32) -> Option<String> {
        let dims: String = self.parts(signature)[0].split_whitespace().collect();
        let list = dims.strip_prefix('[')?.strip_suffix(']')?.trim_end_matches(",[]");
        (!list.is_empty()).then(|| list.replace("],[", "] ["))
    }
}
