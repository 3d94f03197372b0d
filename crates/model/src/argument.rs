//! All arguments of many spans, handed over one by one with no tree in between.

use serde_json::Value;

use crate::Arguments;

/// The value of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Argument<'a> {
    Null,
    Flag(bool),
    Integer(i128),
    Real(f64),
    Text(&'a str),
    /// A list or an object, as valid JSON on one line.
    Json(&'a [u8]),
}

/// Takes the arguments of one record after another.
pub trait ArgumentSink {
    /// Adds an argument to the record at hand.
    fn add(&mut self, name: &str, value: Argument<'_>);

    /// Goes on to the next record.
    fn end(&mut self);

    /// Tells that many records begin as the one at hand has so far, and that the source knows that beginning as `key`.
    fn remember(&mut self, key: u64);

    /// Begins the record at hand with what was remembered under `key`. False if the sink does not have that.
    fn recall(&mut self, key: u64) -> bool;

    /// Adds all of `arguments` to the record at hand.
    fn add_all(&mut self, arguments: &Arguments) {
        for (name, value) in arguments {
            match value {
                Value::Null => self.add(name, Argument::Null),
                &Value::Bool(flag) => self.add(name, Argument::Flag(flag)),
                Value::Number(number) => {
                    let number = number.as_i128().map(Argument::Integer).or(number.as_f64().map(Argument::Real));
                    self.add(name, number.unwrap_or(Argument::Null));
                }
                Value::String(text) => self.add(name, Argument::Text(text)),
                Value::Array(_) | Value::Object(_) => self.add(name, Argument::Json(value.to_string().as_bytes())),
            }
        }
    }
}
