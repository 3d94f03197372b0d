//! Parquet, written one row group at a time, whose columns are encoded in parallel.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnWriter, get_column_writer, get_typed_column_writer_mut as typed};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};
use rayon::prelude::*;
use steplens_analysis::{Messages, Table, Unit, Value};

use super::{SCHEMA, Storage, TableWriter};

/// A row group ends at whichever of these comes first.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_TEXT_BYTES: usize = 64 << 20;

enum Values {
    Flags(Vec<bool>),
    Integers(Vec<i64>),
    Doubles(Vec<f64>),
    /// The texts end to end, and where each ends.
    Texts(Vec<u8>, Vec<usize>),
}

struct Buffer {
    values: Values,
    /// For each row, 1 if it has a value and 0 if it is null.
    levels: Vec<i16>,
}

/// Buffers one row group.
pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    buffers: Vec<Buffer>,
    rows: usize,
    text_bytes: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Begins the file.
    pub fn new(table: &Table, out: W) -> io::Result<Self> {
        let buffers: Vec<_> = table.columns.iter().map(|column| Buffer::new(column.unit)).collect();
        let open = || {
            let fields =
                table.columns.iter().zip(&buffers).map(|(column, buffer)| buffer.field(column.name).map(Arc::new));
            let schema = Type::group_type_builder(table.name).with_fields(fields.collect::<Result<_>>()?).build()?;
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))
        };
        Ok(Self { file: open().map_err(io_error)?, buffers, rows: 0, text_bytes: 0 })
    }

    fn write_group(&mut self) -> Result<()> {
        let (columns, properties) = (self.file.schema_descr().columns(), self.file.properties());
        let encode = |(buffer, column): (&mut Buffer, &ColumnDescPtr)| {
            let mut bytes = TrackedWrite::new(Vec::new());
            let pages = Box::new(SerializedPageWriter::new(&mut bytes));
            let mut writer = get_column_writer(Arc::clone(column), Arc::clone(properties), pages);
            buffer.drain_into(&mut writer)?;
            let closed = writer.close()?;
            Ok((Bytes::from(bytes.into_inner()?), closed))
        };
        let chunks =
            self.buffers.par_iter_mut().zip(columns).with_max_len(1).map(encode).collect::<Result<Vec<_>>>()?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|(bytes, closed)| group.append_column(&bytes, closed))?;
        (self.rows, self.text_bytes) = (0, 0);
        group.close().map(drop)
    }
}

impl<W: Write + Send> TableWriter for ParquetWriter<W> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        self.text_bytes += self.buffers.iter_mut().zip(row).map(|(buffer, value)| buffer.push(value)).sum::<usize>();
        self.rows += 1;
        if self.rows == GROUP_ROWS || self.text_bytes >= GROUP_TEXT_BYTES {
            self.write_group().map_err(io_error)
        } else {
            Ok(())
        }
    }

    fn finish(mut self: Box<Self>, messages: &Messages) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group().map_err(io_error)?;
        }
        let about = serde_json::json!({"schema": SCHEMA, "warnings": messages.warnings, "notes": messages.notes});
        self.file.append_key_value_metadata(KeyValue::new("steplens".to_owned(), about.to_string()));
        self.file.close().map(drop).map_err(io_error)
    }
}

impl Buffer {
    fn new(unit: Unit) -> Self {
        let values = match Storage::of(unit) {
            Storage::Flag => Values::Flags(Vec::new()),
            Storage::Integer => Values::Integers(Vec::new()),
            Storage::Double => Values::Doubles(Vec::new()),
            Storage::Text => Values::Texts(Vec::new(), Vec::new()),
        };
        Self { values, levels: Vec::new() }
    }

    fn field(&self, name: &str) -> Result<Type> {
        let (physical, logical) = match self.values {
            Values::Flags(_) => (Physical::BOOLEAN, None),
            Values::Integers(_) => (Physical::INT64, None),
            Values::Doubles(_) => (Physical::DOUBLE, None),
            Values::Texts(..) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
            .build()
    }

    /// Gives the bytes of text that were added.
    fn push(&mut self, value: &Value<'_>) -> usize {
        let mut level = 1;
        match (&mut self.values, value) {
            (Values::Flags(flags), &Value::Flag(flag)) => flags.push(flag),
            (Values::Integers(integers), _) if let Some(integer) = Storage::integer(value) => integers.push(integer),
            (Values::Doubles(doubles), _) if let Some(double) = Storage::double(value) => doubles.push(double),
            (Values::Texts(bytes, ends), Value::Text(text)) => {
                bytes.extend_from_slice(text.as_bytes());
                ends.push(bytes.len());
            }
            _ => level = 0,
        }
        self.levels.push(level);
        if let Value::Text(text) = value { text.len() } else { 0 }
    }

    fn drain_into(&mut self, column: &mut ColumnWriter<'_>) -> Result<usize> {
        use std::mem::take;
        let levels = take(&mut self.levels);
        match &mut self.values {
            Values::Flags(flags) => typed::<BoolType>(column).write_batch(&take(flags), Some(&levels), None),
            Values::Integers(integers) => typed::<Int64Type>(column).write_batch(&take(integers), Some(&levels), None),
            Values::Doubles(doubles) => typed::<DoubleType>(column).write_batch(&take(doubles), Some(&levels), None),
            Values::Texts(bytes, ends) => {
                let (all, mut start) = (ByteArray::from(take(bytes)), 0);
                let texts: Vec<_> = ends
                    .drain(..)
                    .map(|end| (std::mem::replace(&mut start, end), end))
                    .map(|(start, end)| all.slice(start, end - start))
                    .collect();
                typed::<ByteArrayType>(column).write_batch(&texts, Some(&levels), None)
            }
        }
    }
}

/// The crate's own conversion would hide that the cause is a closed pipe.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |error: Box<io::Error>| *error),
        other => io::Error::other(other),
    }
}
