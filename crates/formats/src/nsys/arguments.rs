//! Looks up the arguments of rows, on demand, under Kineto's names where that has the same.

use std::io;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use rusqlite::types::ValueRef;
use serde_json::Value;
use steplens_model::{ArgumentSink, ArgumentSource, Arguments, Attribute, Datum};

use super::database::{Database, Row};
use super::nvtx::{self, Event};
use super::tables::{self, Class, TABLES};
use crate::attributes;
use crate::error::changed;

/// How an argument is made of its columns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// One value, or a list of several.
    Plain,
    UnlessZero,
    Sum,
    Text,
    Colour,
    Domain,
    Category,
    /// A fact in the text of PyTorch's range.
    Torch(&'static str),
}

type Field = (&'static str, Form, &'static [&'static str]);

const ON_DEVICE: &[Field] = &[
    ("device", Form::Plain, &["deviceId"]),
    ("stream", Form::Plain, &["streamId"]),
    ("correlation", Form::UnlessZero, &["correlationId"]),
    ("context", Form::UnlessZero, &["contextId"]),
    ("grid", Form::Plain, &["gridX", "gridY", "gridZ"]),
    ("block", Form::Plain, &["blockX", "blockY", "blockZ"]),
    ("cluster", Form::UnlessZero, &["clusterX", "clusterY", "clusterZ"]),
    ("registers per thread", Form::UnlessZero, &["registersPerThread"]),
    ("shared memory", Form::Sum, &["staticSharedMemory", "dynamicSharedMemory"]),
    ("dynamic shared memory", Form::UnlessZero, &["dynamicSharedMemory"]),
    ("local memory per thread", Form::UnlessZero, &["localMemoryPerThread"]),
    ("bytes", Form::Plain, &["bytes"]),
    ("value", Form::Plain, &["value"]),
    ("fromDevice", Form::Plain, &["srcDeviceId"]),
    ("toDevice", Form::Plain, &["dstDeviceId"]),
    ("graph id", Form::UnlessZero, &["graphId"]),
    ("graph node id", Form::UnlessZero, &["graphNodeId"]),
    ("event id", Form::UnlessZero, &["eventId"]),
];

const OF_CALL: &[Field] = &[
    ("correlation", Form::UnlessZero, &["correlationId"]),
    ("function", Form::Text, &["nameId"]),
    ("result", Form::Plain, &["returnValue"]),
    ("bytes", Form::Plain, &["size"]),
    ("remote rank", Form::Plain, &["remoteRank"]),
];

const OF_RANGE: &[Field] = &[
    ("domain", Form::Domain, &["globalTid", "domainId"]),
    ("category", Form::UnlessZero, &["category"]),
    ("category name", Form::Category, &["globalTid", "domainId", "category"]),
    ("color", Form::Colour, &["color"]),
    ("payload", Form::Plain, &["uint64Value|int64Value|doubleValue|uint32Value|int32Value|floatValue"]),
    ("json", Form::Text, &["jsonTextId|jsonText"]),
    ("Sequence number", Form::Torch("seq"), &["textId|text"]),
    ("op id", Form::Torch("op_id"), &["textId|text"]),
    ("Input Dims", Form::Torch("sizes"), &["textId|text"]),
];

/// The names of NVTX's domains and categories, by process, domain and category.
pub type Names = HashMap<(u32, i64, Option<i64>), String>;

#[derive(Debug)]
pub struct RowArguments {
    pub database: Mutex<Database>,
    pub names: Names,
}

impl RowArguments {
    fn look_up(
        &self,
        sources: &[u64],
        is_wanted: &dyn Fn(&str) -> bool,
        each: &mut dyn FnMut(Arguments),
    ) -> rusqlite::Result<()> {
        let database = self.database.lock().unwrap_or_else(PoisonError::into_inner);
        for sources in sources.chunk_by(|&a, &b| tables::row_of(a).0 == tables::row_of(b).0) {
            let &(table, class) = TABLES.get(tables::row_of(sources[0]).0).ok_or(rusqlite::Error::InvalidQuery)?;
            let all = match class {
                Class::Nvtx => OF_RANGE,
                _ if class.is_on_device() => ON_DEVICE,
                _ => OF_CALL,
            };
            let fields: Vec<&Field> = all.iter().filter(|(name, ..)| is_wanted(name)).collect();
            let columns: Vec<&str> = fields.iter().flat_map(|field| field.2).copied().chain(["rowid"]).collect();
            let mut query = database.connection.prepare(&(database.select(table, &columns)? + " WHERE rowid = ?"))?;
            for &source in sources {
                let found =
                    query.query_row([tables::row_of(source).1], |row| Ok(self.of_row(&database.row(row), &fields)));
                // A damaged table may give a row in a scan and not by its id.
                each(found.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn of_row(&self, row: &Row<'_>, fields: &[&Field]) -> Arguments {
        let (mut arguments, mut first) = (Arguments::new(), 0);
        for &&(name, form, columns) in fields {
            arguments.extend(self.value(row, form, first, columns.len()).map(|value| (name.to_owned(), value)));
            first += columns.len();
        }
        arguments
    }

    fn value(&self, row: &Row<'_>, form: Form, first: usize, count: usize) -> Option<Value> {
        let mut numbers = (first..first + count).map(|column| row.number(column));
        let name = |category| {
            let key = (tables::ids(row.number(first)?).0, row.number(first + 1).unwrap_or(0), category);
            Some(self.names.get(&key)?.as_str().into())
        };
        match form {
            Form::Plain if let ValueRef::Real(real) = row.value(first) => Some(real.into()),
            Form::UnlessZero if numbers.clone().all(|number| number == Some(0)) => None,
            Form::Plain | Form::UnlessZero if count == 1 => Some(numbers.next()??.into()),
            Form::Plain | Form::UnlessZero => numbers.collect(),
            Form::Sum => Some(numbers.flatten().reduce(i64::saturating_add)?.into()),
            Form::Text => Some(row.text(first)?.into()),
            Form::Colour => Some(format!("#{:06x}", row.number(first)? & 0xff_ffff).into()),
            Form::Domain => name(None),
            Form::Category => name(Some(row.number(first + 2)?)),
            Form::Torch(fact) => {
                serde_json::from_str(nvtx::torch_fact(nvtx::split_torch(&row.text(first)?)?.1, fact)?).ok()
            }
        }
    }
}

/// Rows of the table of ranges give the names.
pub fn names(database: &mut Database) -> Names {
    let mut names = Names::default();
    database.scan("NVTX_EVENTS", &["eventType", "globalTid", "domainId", "category", "textId|text"], |row| {
        let category = match Event::of(row.number(0), false) {
            Event::DomainName => None,
            Event::CategoryName => Some(row.number(3).unwrap_or(0)),
            _ => return,
        };
        let key = (tables::ids(row.number(1).unwrap_or(0)).0, row.number(2).unwrap_or(0), category);
        names.extend(row.text(4).map(|name| (key, name.into_owned())));
    });
    names
}

impl ArgumentSource for RowArguments {
    fn heap_bytes(&self) -> usize {
        crate::turns::lock(&self.database).heap_bytes()
    }

    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let mut arguments = Arguments::new();
        self.look_up(&[source], &|_| true, &mut |found| arguments = found).map_err(changed)?;
        Ok(arguments)
    }

    fn list(&self, sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        let add = &mut |found| {
            sink.add_all(&found);
            sink.end();
        };
        self.look_up(sources, &|_| true, add).map_err(changed)
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let places = attributes::places(wanted);
        let is_wanted = |name: &str| places.iter().any(|place| place.key == name);
        self.look_up(sources, &is_wanted, &mut |found| each(&attributes::among(&found, &places, wanted.len())))
            .map_err(changed)
    }
}
