//! The arguments of the spans that are drawn from [`Usage`]s, beside those that their trace had before.

use std::io;
use std::sync::Arc;

use steplens_model::neuron::{Call, Execution, Usage};
use steplens_model::{ArgumentSource, Arguments, Attribute, Datum};

use crate::beside::Beside;
use crate::json::exact_integer;

/// Marks our sources. No file is this long, and other embedded records set only the first bit.
const OURS: u64 = 0b11 << 62;

/// Which of a usage's lists a span is from.
#[derive(Clone, Copy)]
pub enum List {
    Calls,
    Others,
    Executions,
    Collectives,
}

pub fn source(usage: usize, list: List, position: usize) -> u64 {
    OURS | (usage as u64) << 34 | (list as u64) << 32 | position as u64
}

pub fn beside(usages: Arc<Vec<Usage>>, others: Option<Arc<dyn ArgumentSource>>) -> Arc<dyn ArgumentSource> {
    Arc::new(Beside { first: OURS, added: Arc::new(UsageArguments { usages }), others })
}

#[derive(Debug)]
struct UsageArguments {
    usages: Arc<Vec<Usage>>,
}

type Facts<'a> = [(&'static str, Datum<'a>); 3];

impl UsageArguments {
    fn facts(&self, source: u64) -> Option<Facts<'_>> {
        fn number(number: Option<impl Into<i128>>) -> Datum<'static> {
            number.map_or(Datum::Missing, |number| Datum::Integer(number.into()))
        }
        fn of_call(call: &Call) -> Facts<'_> {
            let subject = call.subject.as_deref().map_or(Datum::Missing, |text| Datum::Text(text.into()));
            let what = if call.name.contains("_tensor_") { "tensor" } else { "model" };
            [(what, subject), ("bytes", number(call.bytes)), ("status", number(call.failure))]
        }
        let of_execution = |it: &Execution| {
            [("exec_id", number(it.id)), ("core", number(it.core.physical)), ("logical core", number(it.core.logical))]
        };
        let (usage, position) = (self.usages.get(((source & !OURS) >> 34) as usize)?, source as u32 as usize);
        match source >> 32 & 3 {
            0 => usage.calls.get(position).map(of_call),
            1 => usage.others.get(position).map(of_call),
            2 => usage.executions.get(position).map(of_execution),
            _ => usage.collectives.get(position).map(of_execution),
        }
    }
}

impl ArgumentSource for UsageArguments {
    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let known = self.facts(source).into_iter().flatten().filter_map(|(name, value)| match value {
            Datum::Integer(number) => Some((name.to_owned(), exact_integer(number))),
            other => Some((name.to_owned(), other.text()?.into())),
        });
        Ok(known.collect())
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let places = crate::attributes::places(wanted);
        for &source in sources {
            let mut values = vec![Datum::Missing; wanted.len()];
            for (name, value) in self.facts(source).iter().flatten() {
                places.iter().filter(|place| place.key == *name).for_each(|place| place.fill(value, &mut values));
            }
            each(&values);
        }
        Ok(())
    }
}
