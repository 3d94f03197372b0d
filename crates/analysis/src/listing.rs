//! Any table, filtered and sorted, for a display to page through. Only its first rows are kept, so a table of
//! every event takes no more memory than a small one.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use regex::{Regex, RegexBuilder};

use crate::{Error, Messages, Options, Query, Table, Value};

/// Keeps the rows in whose text every word occurs, in any case.
#[derive(Clone, Debug, Default)]
pub struct Filter(Vec<Regex>);

impl Filter {
    /// A filter on the words of `text`.
    pub fn new(text: &str) -> Result<Self, Error> {
        text.split_whitespace().map(literal).collect::<Result<_, _>>().map(Self)
    }

    /// Whether `row` is kept.
    pub fn keeps(&self, row: &[Value<'_>]) -> bool {
        self.0.iter().all(|word| row.iter().any(|value| matches!(value, Value::Text(text) if word.is_match(text))))
    }
}

/// Finds `text` in any case.
pub(crate) fn literal(text: &str) -> Result<Regex, Error> {
    RegexBuilder::new(&regex::escape(text))
        .case_insensitive(true)
        .build()
        .map_err(|_| Error::Request("the text to look for is too long".to_owned()))
}

/// An order of rows. Nulls come last either way, and ties keep the table's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    /// The position of the column.
    pub column: usize,
    /// Whether the greatest comes first.
    pub is_descending: bool,
}

impl Sort {
    fn compare(self, a: &[Value<'_>], b: &[Value<'_>]) -> Ordering {
        let ascending = match (&a[self.column], &b[self.column]) {
            (Value::Integer(a), Value::Integer(b)) | (Value::Time(a), Value::Time(b)) => a.cmp(b),
            (Value::Real(a), Value::Real(b)) => a.total_cmp(b),
            (Value::Flag(a), Value::Flag(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            (a, b) => return (*a == Value::Null).cmp(&(*b == Value::Null)),
        };
        if self.is_descending { ascending.reverse() } else { ascending }
    }
}

/// The first rows of a table in some order, and what holds over all of them.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The rows that were kept.
    pub rows: Vec<Vec<Value<'static>>>,
    /// How many passed the filter.
    pub total: u64,
    /// For each column, its greatest number, else any of its values, else null.
    pub greatest: Vec<Value<'static>>,
    /// What the table had to say of its rows.
    pub messages: Messages,
}

impl Listing {
    /// Lists `table`, and keeps at most `keep` rows.
    pub fn new(
        table: &Table,
        query: &Query<'_>,
        options: &Options,
        filter: &Filter,
        sort: Option<Sort>,
        keep: usize,
    ) -> Result<Self, Error> {
        let greatest = vec![Value::Null; table.columns.len()];
        let mut listing = Self { rows: Vec::new(), total: 0, greatest, messages: Messages::default() };
        // Once the rows have been cut back, the last of them is one that any further row must beat.
        let mut is_cut = false;
        table.rows(query, options, &mut |row: &[Value<'_>]| {
            if filter.keeps(row) {
                listing.count(row);
                let is_wanted = match sort {
                    None => listing.rows.len() < keep,
                    Some(sort) => keep > 0 && (!is_cut || sort.compare(row, &listing.rows[keep - 1]).is_lt()),
                };
                listing.rows.extend(is_wanted.then(|| row.iter().cloned().map(Value::into_owned).collect()));
                if listing.rows.len() > keep + keep / 2 {
                    listing.cut(sort, keep);
                    is_cut = true;
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        listing.cut(sort, keep);
        listing.messages = query.remarks.take();
        Ok(listing)
    }

    fn count(&mut self, row: &[Value<'_>]) {
        self.total += 1;
        for (greatest, value) in self.greatest.iter_mut().zip(row) {
            let is_greater = match (&*greatest, value) {
                (_, Value::Null) => false,
                (Value::Null, _) => true,
                (Value::Integer(a), Value::Integer(b)) | (Value::Time(a), Value::Time(b)) => b > a,
                (Value::Real(a), Value::Real(b)) => b > a,
                _ => false,
            };
            if is_greater {
                *greatest = value.clone().into_owned();
            }
        }
    }

    fn cut(&mut self, sort: Option<Sort>, keep: usize) {
        if let Some(sort) = sort {
            self.rows.sort_by(|a, b| sort.compare(a, b));
        }
        self.rows.truncate(keep);
    }
}
