//! What a table is: named, typed columns, and rows that are handed on one at a time.

use std::borrow::Cow;
use std::io;
use std::ops::ControlFlow;

use steplens_model::WidePs;

use crate::{Error, Query};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Any text.
    Text,
    /// The name of a kernel or a function, which a narrow display may [`shorten`](crate::shorten).
    Symbol,
    /// A 64-bit id, given as text since a double cannot hold it.
    Id,
    /// A rank, a position or another number that names something.
    Number,
    /// How many.
    Count,
    /// A time or a duration, given in microseconds.
    Time,
    /// A size.
    Bytes,
    /// Floating-point operations.
    Flops,
    /// A part of a whole, from 0 to 1.
    Fraction,
    /// True or false.
    Flag,
}

impl Unit {
    /// The name that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Symbol => "symbol",
            Self::Id => "id",
            Self::Number => "number",
            Self::Count => "count",
            Self::Time => "us",
            Self::Bytes => "bytes",
            Self::Flops => "flops",
            Self::Fraction => "fraction",
            Self::Flag => "flag",
        }
    }
}

/// A column of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Its fixed name, which ends in its unit if it has one.
    pub name: &'static str,
    /// What it holds.
    pub unit: Unit,
    /// Its definition.
    pub about: &'static str,
    /// Whether a display with little room may leave it out.
    pub is_detail: bool,
}

impl Column {
    pub(crate) const fn new(name: &'static str, unit: Unit, about: &'static str) -> Self {
        Self { name, unit, about, is_detail: false }
    }

    pub(crate) const fn detail(name: &'static str, unit: Unit, about: &'static str) -> Self {
        Self { name, unit, about, is_detail: true }
    }
}

/// A cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// Unknown, which is never the same as 0.
    Null,
    /// For [`Unit::Flag`].
    Flag(bool),
    /// For numbers, counts, bytes and flops.
    Integer(i128),
    /// For [`Unit::Time`], in picoseconds.
    Time(WidePs),
    /// For [`Unit::Fraction`].
    Fraction(f64),
    /// For text, symbols and ids.
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    pub(crate) fn integer(value: Option<impl Into<i128>>) -> Self {
        value.map_or(Self::Null, |value| Self::Integer(value.into()))
    }

    pub(crate) fn time(value: Option<impl Into<WidePs>>) -> Self {
        value.map_or(Self::Null, |value| Self::Time(value.into()))
    }

    pub(crate) fn text(value: Option<impl Into<Cow<'a, str>>>) -> Self {
        value.map_or(Self::Null, |value| Self::Text(value.into()))
    }

    pub(crate) fn id(value: Option<u64>) -> Self {
        Self::text(value.map(|id| id.to_string()))
    }

    pub(crate) fn fraction(part: Option<impl Into<WidePs>>, whole: impl Into<WidePs>) -> Self {
        let whole = whole.into();
        part.filter(|_| whole > 0).map_or(Self::Null, |part| Self::Fraction(part.into() as f64 / whole as f64))
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Flag(flag) => Value::Flag(flag),
            Self::Integer(integer) => Value::Integer(integer),
            Self::Time(time) => Value::Time(time),
            Self::Fraction(fraction) => Value::Fraction(fraction),
            Self::Text(text) => Value::Text(Cow::Owned(text.into_owned())),
        }
    }
}

/// Takes the rows of a table as they are made.
pub trait RowSink {
    /// Takes one row, with a value for each column, and tells whether more are wanted.
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<ControlFlow<()>>;
}

impl<F: FnMut(&[Value<'_>]) -> io::Result<ControlFlow<()>>> RowSink for F {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<ControlFlow<()>> {
        self(row)
    }
}

/// Hands rows to `sink` until it has enough.
pub(crate) fn send<'a, Row: AsRef<[Value<'a>]>>(
    rows: impl IntoIterator<Item = Row>,
    sink: &mut dyn RowSink,
) -> Result<(), Error> {
    for row in rows {
        if sink.row(row.as_ref()).map_err(Error::Output)?.is_break() {
            break;
        }
    }
    Ok(())
}

/// An option of a table, which is off unless it is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// Its key.
    pub name: &'static str,
    /// What it does.
    pub about: &'static str,
    /// Whether the run must have been read with its spans' arguments.
    pub needs_arguments: bool,
}

/// The options that were set for one table.
#[derive(Clone, Debug, Default)]
pub struct Options(Vec<Switch>);

impl Options {
    /// Whether the run must be read with its spans' arguments.
    pub fn needs_arguments(&self) -> bool {
        self.0.iter().any(|switch| switch.needs_arguments)
    }

    pub(crate) fn is_on(&self, switch: Switch) -> bool {
        self.0.contains(&switch)
    }
}

/// One question about a run.
#[derive(Debug)]
pub struct Table {
    /// Its fixed name.
    pub name: &'static str,
    /// What a row is.
    pub about: &'static str,
    /// Its columns, in the order of a row's values.
    pub columns: &'static [Column],
    /// Its options.
    pub switches: &'static [Switch],
    /// Why it would have no rows, and what to record to get some.
    pub when_empty: &'static str,
    pub(crate) rows: fn(&Query<'_>, &Options, &mut dyn RowSink) -> Result<(), Error>,
}

impl Table {
    /// Checks `KEY=VALUE` settings against the table's options.
    pub fn options(&self, settings: &[(String, String)]) -> Result<Options, Error> {
        let mut on = Vec::new();
        for (key, value) in settings {
            let Some(&switch) = self.switches.iter().find(|switch| switch.name == key) else {
                let known: Vec<_> = self.switches.iter().map(|switch| switch.name).collect();
                let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                return Err(Error::Request(format!("table `{}` has no option `{key}`; it has: {known}", self.name)));
            };
            on.retain(|&other| other != switch);
            match value.as_str() {
                "true" => on.push(switch),
                "false" => {}
                _ => return Err(Error::Request(format!("option `{key}` is `true` or `false`, not `{value}`"))),
            }
        }
        Ok(Options(on))
    }

    /// Makes the rows.
    pub fn rows(&self, query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
        (self.rows)(query, options, sink)
    }

    /// Whether there is at least one row.
    pub fn has_rows(&self, query: &Query<'_>) -> Result<bool, Error> {
        let mut has_rows = false;
        self.rows(query, &Options::default(), &mut |_: &[Value<'_>]| {
            has_rows = true;
            Ok(ControlFlow::Break(()))
        })?;
        Ok(has_rows)
    }
}
