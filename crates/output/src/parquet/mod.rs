//! Parquet, written one row group at a time, whose columns are encoded in parallel.

mod runs;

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

use self::runs::Runs;
use super::{SCHEMA, Storage, TableWriter};

/// A row group ends at whichever of these comes first.
const GROUP_ROWS: usize = 1 << 17;
const GROUP_DICTIONARY_BYTES: usize = 64 << 20;

/// A column of a row group.
enum Buffer {
    Flags(Cells<BoolType>),
    Integers(Cells<Int64Type>),
    Doubles(Cells<DoubleType>),
    /// Integers that name something, and so repeat.
    Numbers(Runs<i64>),
    Texts(Runs<str>),
}

/// Cells as the crate's own writer takes them.
struct Cells<T: DataType> {
    values: Vec<T::T>,
    /// For each row, 1 if it has a value and 0 if it is null.
    levels: Vec<i16>,
}

/// Buffers one row group.
pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    buffers: Vec<Buffer>,
    rows: usize,
    dictionary_bytes: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// Begins the file.
    pub fn new(table: &Table, out: W) -> io::Result<Self> {
        let buffers: Vec<_> = table.columns.iter().map(|column| Buffer::new(column.unit)).collect();
        let open = || {
            let fields =
                table.columns.iter().zip(&buffers).map(|(column, buffer)| buffer.field(column.name).map(Arc::new));
            let schema = Type::group_type_builder(table.name).with_fields(fields.collect::<Result<_>>()?).build()?;
            // Measures are mostly distinct, and a group is too small to need an index of its pages.
            let properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_dictionary_enabled(false)
                .set_statistics_enabled(EnabledStatistics::Chunk)
                .set_offset_index_disabled(true)
                .build();
            SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))
        };
        Ok(Self { file: open().map_err(io_error)?, buffers, rows: 0, dictionary_bytes: 0 })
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
        (self.rows, self.dictionary_bytes) = (0, 0);
        group.close().map(drop)
    }
}

impl<W: Write + Send> TableWriter for ParquetWriter<W> {
    fn row(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        self.dictionary_bytes +=
            self.buffers.iter_mut().zip(row).map(|(buffer, value)| buffer.push(value)).sum::<usize>();
        self.rows += 1;
        if self.rows == GROUP_ROWS || self.dictionary_bytes >= GROUP_DICTIONARY_BYTES {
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
        match Storage::of(unit) {
            Storage::Flag => Self::Flags(Cells::new()),
            Storage::Integer if unit == Unit::Number => Self::Numbers(Runs::default()),
            Storage::Integer => Self::Integers(Cells::new()),
            Storage::Double => Self::Doubles(Cells::new()),
            Storage::Text => Self::Texts(Runs::default()),
        }
    }

    fn field(&self, name: &str) -> Result<Type> {
        let (physical, logical) = match self {
            Self::Flags(_) => (Physical::BOOLEAN, None),
            Self::Integers(_) | Self::Numbers(_) => (Physical::INT64, None),
            Self::Doubles(_) => (Physical::DOUBLE, None),
            Self::Texts(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
            .build()
    }

    /// Gives the bytes that a dictionary has grown by.
    #[inline(always)]
    fn push(&mut self, value: &Value<'_>) -> usize {
        match self {
            Self::Flags(cells) => cells.push(if let &Value::Flag(flag) = value { Some(flag) } else { None }),
            Self::Integers(cells) => cells.push(Storage::integer(value)),
            Self::Doubles(cells) => cells.push(Storage::double(value)),
            Self::Numbers(runs) => return runs.push(Storage::integer(value).as_ref()),
            Self::Texts(runs) => return runs.push(if let Value::Text(text) = value { Some(text) } else { None }),
        }
        0
    }

    fn drain_into(
        &mut self,
        column: ColumnDescPtr,
        properties: &Arc<WriterProperties>,
        out: &mut TrackedWrite<Vec<u8>>,
    ) -> Result<ColumnCloseResult> {
        let mut pages = Box::new(SerializedPageWriter::new(out));
        let writer = |column, pages| get_column_writer(column, Arc::clone(properties), pages);
        match self {
            Self::Flags(cells) => cells.drain_into(writer(column, pages)),
            Self::Integers(cells) => cells.drain_into(writer(column, pages)),
            Self::Doubles(cells) => cells.drain_into(writer(column, pages)),
            Self::Numbers(runs) => std::mem::take(runs).write(column, &mut *pages),
            Self::Texts(runs) => std::mem::take(runs).write(column, &mut *pages),
        }
    }
}

impl<T: DataType> Cells<T> {
    fn new() -> Self {
        Self { values: Vec::new(), levels: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, cell: Option<T::T>) {
        self.levels.push(cell.is_some().into());
        if let Some(value) = cell {
            self.values.push(value);
        }
    }

    fn drain_into(&mut self, mut writer: ColumnWriter<'_>) -> Result<ColumnCloseResult> {
        get_typed_column_writer_mut::<T>(&mut writer).write_batch(&self.values, Some(&self.levels), None)?;
        self.values.clear();
        self.levels.clear();
        writer.close()
    }
}

/// The crate's own conversion would hide that the cause is a closed pipe.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |error: Box<io::Error>| *error),
        other => io::Error::other(other),
    }
}
