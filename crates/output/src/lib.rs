//! Writes tables, reports and whole runs for other programs, and as text for people. Each writer holds a bounded
//! number of rows.

pub mod convert;
mod csv;
mod json;
mod parquet;
pub mod request;
mod storage;
pub mod styled;

use std::io;

use steplens_analysis::{Messages, Value};
use steplens_model::{PS_PER_US, WidePs};

pub use self::csv::CsvWriter;
pub use self::json::{
    JsonWriter, SCHEMA, amount_json, amount_key, diff_json, inert, report_json, table_json, value_json,
};
pub use self::parquet::ParquetWriter;
pub use self::storage::Storage;

/// Takes the rows of one table.
pub trait TableWriter {
    /// Writes a row.
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()>;

    /// Ends the table, with `messages` if the format has a place for them.
    fn finish(self: Box<Self>, messages: &Messages) -> io::Result<()>;
}

/// The double that is nearest to a time in microseconds.
pub fn microseconds(ps: WidePs) -> f64 {
    let per_us = WidePs::from(PS_PER_US);
    if ps.unsigned_abs() < 1 << 53 {
        ps as i64 as f64 / per_us as f64
    } else {
        (ps / per_us) as f64 + (ps % per_us) as f64 / per_us as f64
    }
}

/// Appends a value that is not text as JSON and CSV both spell it. Times are exact decimals.
fn push_plain(value: &Value<'_>, out: &mut Vec<u8>) {
    let mut digits = itoa::Buffer::new();
    match *value {
        Value::Null | Value::Text(_) => {}
        Value::Flag(flag) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
        Value::Integer(integer) => out.extend_from_slice(digits.format(integer).as_bytes()),
        Value::Real(real) => out.extend_from_slice(real.to_string().as_bytes()),
        Value::Time(ps) => {
            if ps < 0 {
                out.push(b'-');
            }
            // Most times fit 64 bits, which are spelled much faster.
            let all = match u64::try_from(ps.unsigned_abs()) {
                Ok(short) => digits.format(short).as_bytes(),
                Err(_) => digits.format(ps.unsigned_abs()).as_bytes(),
            };
            let (whole, decimals) = all.split_at(all.len().saturating_sub(6));
            out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
            if let Some(last) = decimals.iter().rposition(|&digit| digit != b'0') {
                out.extend_from_slice(&b".00000"[..7 - decimals.len()]);
                out.extend_from_slice(&decimals[..=last]);
            }
        }
    }
}
