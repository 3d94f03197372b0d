//! What a table is: named, typed columns, and rows that are handed on one at a time.

use std::borrow::Cow;
use std::io;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use steplens_model::{PS_PER_S, WidePs};

use crate::{Error, Options, Query, Setting};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Floating-point operations a second.
    FlopRate,
    /// Bytes a second.
    ByteRate,
    /// Power.
    Watts,
    /// Energy.
    Joules,
    /// Any other measure.
    Real,
    /// How far a row of a tree is from its root. The first column of text names the row.
    Depth,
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
            Self::FlopRate => "flops/s",
            Self::ByteRate => "bytes/s",
            Self::Watts => "watts",
            Self::Joules => "joules",
            Self::Real => "real",
            Self::Depth => "depth",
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value<'a> {
    /// Unknown, which is never the same as 0.
    Null,
    /// For [`Unit::Flag`].
    Flag(bool),
    /// For numbers, counts, bytes and flops.
    Integer(i128),
    /// For [`Unit::Time`], in picoseconds.
    Time(WidePs),
    /// For fractions, rates and other measures. Always finite.
    Real(f64),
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
        part.filter(|_| whole > 0).map_or(Self::Null, |part| Self::Real(part.into() as f64 / whole as f64))
    }

    pub(crate) fn real(value: Option<f64>) -> Self {
        value.filter(|value| value.is_finite()).map_or(Self::Null, Self::Real)
    }

    /// `amount` a second.
    pub(crate) fn rate(amount: Option<impl Into<i128>>, time: Option<impl Into<WidePs>>) -> Self {
        Self::real(amount.zip(time).map(|(amount, time)| amount.into() as f64 * PS_PER_S as f64 / time.into() as f64))
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Flag(flag) => Value::Flag(flag),
            Self::Integer(integer) => Value::Integer(integer),
            Self::Time(time) => Value::Time(time),
            Self::Real(real) => Value::Real(real),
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
    pub settings: &'static [Setting],
    /// Whether the run must have been read with its spans' arguments.
    pub needs_arguments: bool,
    /// Why it would have no rows, and what to record to get some.
    pub when_empty: &'static str,
    pub(crate) rows: fn(&Query<'_>, &Options, &mut dyn RowSink) -> Result<(), Error>,
}

impl Table {
    /// Checks `KEY=VALUE` pairs against the table's settings.
    pub fn options(&self, pairs: &[(String, String)]) -> Result<Options, Error> {
        Options::new(self, pairs)
    }

    /// Whether its rows are a tree, in depth-first order.
    pub fn is_tree(&self) -> bool {
        self.columns.iter().any(|column| column.unit == Unit::Depth)
    }

    /// Makes the rows.
    pub fn rows(&self, query: &Query<'_>, options: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
        let Some(cancel) = query.cancel else { return (self.rows)(query, options, sink) };
        (self.rows)(query, options, &mut |row: &[Value<'_>]| match cancel.check() {
            Ok(()) => sink.row(row),
            Err(_) => Ok(ControlFlow::Break(())),
        })?;
        cancel.check()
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
