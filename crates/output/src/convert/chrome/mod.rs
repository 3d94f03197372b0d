//! Trace Event JSON, laid out as PyTorch's profiler does it, since most tools know that.

mod events;
mod run;
mod streams;

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Map, Value, json};
use steplens_formats::export;
use steplens_model::{Datum, Framework, PS_PER_NS, WidePs};

use self::events::Events;
pub use self::run::of_run;
pub use self::streams::of_streams;
use super::ids::Ids;

/// The file: its events as they come, and then what is known of the whole.
struct Document<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
    ids: Ids,
    /// The entries of `deviceProperties`, by id.
    devices: BTreeMap<u32, Value>,
    own: export::Member,
}

impl<'a> Document<'a> {
    fn new(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(br#"{"traceEvents":["#)?;
        let (devices, own) = Default::default();
        Ok(Self { out, is_empty: true, ids: Ids::up_to(u32::MAX), devices, own })
    }

    /// Writes and empties `events`.
    fn take(&mut self, events: &mut Events) -> io::Result<()> {
        if let Some((_comma, rest)) = events.text.split_first() {
            self.out.write_all(if std::mem::take(&mut self.is_empty) { rest } else { &events.text })?;
        }
        events.text.clear();
        Ok(())
    }

    fn describe_device(&mut self, id: u32, model: Option<&str>, properties: &[(String, Datum<'_>)]) {
        let mut entry = Map::from_iter([("id".to_owned(), id.into())]);
        entry.extend(model.map(|model| ("name".to_owned(), model.into())));
        for (key, property) in export::DEVICE_PROPERTIES {
            let known = properties.iter().find(|(name, _)| name == property).and_then(|(_, value)| value.unsigned());
            entry.extend(known.map(|value| (key.to_owned(), value.into())));
        }
        self.devices.entry(id).or_insert(entry.into());
    }

    fn finish(self, base: WidePs, framework: Option<Framework>, job: Job<'_>) -> io::Result<()> {
        let known = |members: Vec<(&str, Value)>| {
            let members = members.into_iter().filter(|(_, value)| !value.is_null() && *value != json!({}));
            Value::Object(members.map(|(key, value)| (key.to_owned(), value)).collect())
        };
        let writer = self.own.finish(framework);
        let members = known(vec![
            ("displayTimeUnit", "ns".into()),
            ("baseTimeNanoseconds", ((base / WidePs::from(PS_PER_NS)) as i64).into()),
            ("host_name", job.host.into()),
            ("distributedInfo", known(vec![("rank", job.rank.into()), ("world_size", job.world_size.into())])),
            ("deviceProperties", self.devices.into_values().collect()),
            (export::MEMBER, writer),
        ]);
        writeln!(self.out, "\n],{}", &members.to_string()[1..])
    }
}

/// The host and the rank are given only if the file has a single one.
#[derive(Default)]
struct Job<'a> {
    host: Option<&'a str>,
    rank: Option<u32>,
    world_size: Option<u32>,
}
