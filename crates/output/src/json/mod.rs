//! JSON, as scripts rely on it: plain numbers, the unit in the name, null for unknown.

mod diff;
mod report;

use std::io::{self, Write};

use serde_json::{Value as Json, json};
use steplens_analysis::{Column, Messages, Setting, Table, Takes, Unit, Value, topic_of};

pub use self::diff::diff_json;
pub use self::report::report_json;
use super::{TableWriter, microseconds, push_plain};

/// Changes only if a script that was written against an earlier one would break.
pub const SCHEMA: u32 = 1;

/// Writes one row to a line, as the rows come.
pub struct JsonWriter<W> {
    out: W,
    /// What precedes each column's value.
    keys: Vec<String>,
    line: Vec<u8>,
    separator: &'static [u8],
}

impl<W: Write> JsonWriter<W> {
    /// Begins the document.
    pub fn new(table: &Table, mut out: W) -> io::Result<Self> {
        let names: Vec<_> = table.columns.iter().map(|column| column.name).collect();
        write!(out, r#"{{"schema":{SCHEMA},"table":{},"columns":{},"rows":["#, json!(table.name), json!(names))?;
        let keys =
            names.iter().enumerate().map(|(i, name)| format!("{}{}:", if i == 0 { '{' } else { ',' }, json!(name)));
        Ok(Self { out, keys: keys.collect(), line: Vec::new(), separator: b"\n" })
    }
}

impl<W: Write> TableWriter for JsonWriter<W> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        self.line.clear();
        self.line.extend_from_slice(std::mem::replace(&mut self.separator, b",\n"));
        for (key, value) in self.keys.iter().zip(row) {
            self.line.extend_from_slice(key.as_bytes());
            match value {
                Value::Null => self.line.extend_from_slice(b"null"),
                Value::Text(text) => push_string(text, &mut self.line)?,
                _ => push_plain(value, &mut self.line),
            }
        }
        self.line.push(b'}');
        self.out.write_all(&self.line)
    }

    fn finish(mut self: Box<Self>, messages: &Messages) -> io::Result<()> {
        let end = format!(r#"],"warnings":{},"notes":{}}}"#, json!(messages.warnings), json!(messages.notes));
        writeln!(self.out, "\n{}", inert(&end))
    }
}

fn push_string(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    if text.is_ascii() {
        return Ok(serde_json::to_writer(out, text)?);
    }
    out.write_all(inert(&json!(text).to_string()).as_bytes())
}

/// JSON need not escape the control characters past ASCII, but a terminal obeys them.
pub fn inert(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{80}'..='\u{9f}' => inert += &format!("\\u{:04x}", c as u32),
            _ => inert.push(c),
        }
    }
    inert
}

/// What a table is, without its rows.
pub fn table_json(table: &Table) -> Json {
    let column = |&Column { name, unit, about, is_detail }| json!({"name": name, "unit": unit.name(), "about": about, "detail": is_detail});
    let setting = |setting: &Setting| {
        let choices = if let Takes::Choice(words) = setting.takes { Some(words) } else { None };
        json!({"name": setting.name, "about": setting.about, "takes": setting.takes.name(), "choices": choices})
    };
    json!({
        "name": table.name,
        "about": table.about,
        "when_empty": table.when_empty,
        "columns": table.columns.iter().map(column).collect::<Json>(),
        "options": table.settings.iter().map(setting).collect::<Json>(),
        "topic": topic_of(table),
    })
}

/// The key of an amount of time, bytes or anything else, which ends in its unit.
pub fn amount_key(name: &str, unit: Unit) -> String {
    format!("{name}_{}", unit.name())
}

/// Its value.
pub fn amount_json(amount: i128, unit: Unit) -> Json {
    value_json(&if unit == Unit::Time { Value::Time(amount) } else { Value::Integer(amount) })
}

/// One cell.
pub fn value_json(value: &Value<'_>) -> Json {
    match *value {
        Value::Null => Json::Null,
        Value::Flag(flag) => flag.into(),
        Value::Integer(integer) => i64::try_from(integer).map_or_else(|_| (integer as f64).into(), Json::from),
        Value::Time(ps) => microseconds(ps).into(),
        Value::Real(real) => real.into(),
        Value::Text(ref text) => text.as_ref().into(),
    }
}
