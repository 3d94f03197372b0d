//! Decodes all stats of one event, on demand.

use std::io;

use serde_json::Value as Json;
use steplens_model::{ArgumentSource, Arguments};

use super::metadata::{Metadata, StatValue};
use super::wire::{Value, Walker, fields};
use crate::input::Seekable;
use crate::json::exact_integer;

#[derive(Debug)]
pub struct EventStats {
    pub file: Seekable,
    /// Each plane that has events, after the place of its first, in file order.
    pub planes: Vec<(u64, Metadata)>,
}

impl ArgumentSource for EventStats {
    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let mut walker = Walker::new(&self.file, source..self.file.len(), 512);
        let plane = self.planes[..self.planes.partition_point(|&(first, _)| first <= source)].last();
        let (Some((_, metadata)), Some((4, Value::Payload(event)))) = (plane, walker.next().map_err(io::Error::other)?)
        else {
            return Err(io::Error::other(crate::Cause::Changed));
        };
        let (mut shared, mut own, mut arguments) = (metadata.events.get(&0), Vec::new(), Arguments::new());
        for field in fields(walker.bytes(event).map_err(io::Error::other)?) {
            match field {
                (1, Value::Number(id)) => shared = metadata.events.get(&id),
                (4, Value::Payload(stat)) => own.push(stat.into()),
                (5, Value::Number(count)) => {
                    drop(arguments.insert("occurrences".to_owned(), exact_integer(count.into())))
                }
                _ => {}
            }
        }
        if let Some(shared) = shared.filter(|shared| !shared.display_name.is_empty()) {
            arguments.insert("long_name".to_owned(), shared.name.as_str().into());
        }
        let stats = shared.into_iter().flat_map(|shared| metadata.named(&shared.stats)).chain(metadata.named(&own));
        arguments.extend(stats.map(|(name, value)| (name.to_owned(), to_json(metadata, value))));
        Ok(arguments)
    }
}

fn to_json(metadata: &Metadata, value: StatValue<'_>) -> Json {
    match value {
        StatValue::Double(number) => number.into(),
        StatValue::Unsigned(number) => exact_integer(number.into()),
        StatValue::Signed(number) => exact_integer(number.into()),
        StatValue::Bytes(bytes) => format!("({} bytes)", bytes.len()).into(),
        _ => metadata.text(value).into(),
    }
}
