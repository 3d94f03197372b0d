//! Parquet, written one row group at a time, whose columns are encoded in parallel.

mod texts;

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer, get_typed_column_writer_mut};
use parquet::data_type::{BoolType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};
use rayon::prelude::*;
use steplens_analysis::{Messages, Table, Unit, Value};

use self::texts::Texts;
use super::{SCHEMA, Storage, TableWriter};

/// A row group ends at whichever of these comes first.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_TEXT_BYTES: usize = 64 << 20;

enum Values {
    Flags(Vec<bool>),
    Integers(Vec<i64>),
    Doubles(Vec<f64>),
    Texts(Texts),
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
            // Numbers are mostly distinct times, and a group is too small to need an index of its pages.
            let properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_dictionary_enabled(false)
                .set_statistics_enabled(EnabledStatistics::Chunk)
                .set_offset_index_disabled(true)
                .build();
            SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))
        };
        Ok(Self { file: open().map_err(io_error)?, buffers, rows: 0, text_bytes: 0 })
    }

    fn write_group(&mut self) -> Result<()> {
        let (columns, properties) = (self.file.schema_descr().columns(), self.file.properties());
        let encode = |(buffer, column): (&mut Buffer, &ColumnDescPtr)| {
            let mut bytes = TrackedWrite::new(Vec::new());
            let closed = buffer.drain_into(Arc::clone(column), properties, &mut bytes)?;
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
            Storage::Text => Values::Texts(Texts::default()),
        };
        Self { values, levels: Vec::new() }
    }

    fn field(&self, name: &str) -> Result<Type> {
        let (physical, logical) = match self.values {
            Values::Flags(_) => (Physical::BOOLEAN, None),
            Values::Integers(_) => (Physical::INT64, None),
            Values::Doubles(_) => (Physical::DOUBLE, None),
            Values::Texts(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
            .build()
    }

    /// Gives the bytes of text that were added.
    #[inline]
    fn push(&mut self, value: &Value<'_>) -> usize {
        let (mut level, mut bytes) = (1, 0);
        match (&mut self.values, value) {
            (Values::Flags(flags), &Value::Flag(flag)) => flags.push(flag),
            (Values::Integers(integers), _) if let Some(integer) = Storage::integer(value) => integers.push(integer),
            (Values::Doubles(doubles), _) if let Some(double) = Storage::double(value) => doubles.push(double),
            (Values::Texts(texts), Value::Text(text)) => bytes = texts.push(text),
            _ => level = 0,
        }
        self.levels.push(level);
        bytes
    }

    fn drain_into(
        &mut self,
        column: ColumnDescPtr,
        properties: &Arc<WriterProperties>,
        out: &mut TrackedWrite<Vec<u8>>,
    ) -> Result<ColumnCloseResult> {
        fn write<T: DataType>(
            values: &mut Vec<T::T>,
            levels: &[i16],
            mut writer: ColumnWriter<'_>,
        ) -> Result<ColumnCloseResult> {
            get_typed_column_writer_mut::<T>(&mut writer).write_batch(values, Some(levels), None)?;
            values.clear();
            writer.close()
        }
        let (levels, mut pages) = (&self.levels, Box::new(SerializedPageWriter::new(out)));
        let writer = |column, pages| get_column_writer(column, Arc::clone(properties), pages);
        let closed = match &mut self.values {
            Values::Flags(flags) => write::<BoolType>(flags, levels, writer(column, pages)),
            Values::Integers(integers) => write::<Int64Type>(integers, levels, writer(column, pages)),
            Values::Doubles(doubles) => write::<DoubleType>(doubles, levels, writer(column, pages)),
            Values::Texts(texts) => std::mem::take(texts).write(levels, column, &mut *pages),
        };
        self.levels.clear();
        closed
    }
}

/// The crate's own conversion would hide that the cause is a closed pipe.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |error: Box<io::Error>| *error),
        other => io::Error::other(other),
    }
}
