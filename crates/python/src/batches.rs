//! Gathers a table's rows into Arrow's record batches.

use std::io;
use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, Float64Builder, Int64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use steplens_analysis::{Column, Table, Value};
use steplens_output::Storage;

/// A batch ends at whichever of these comes first. The offsets of its text have 32 bits.
const BATCH_ROWS: usize = 1 << 16;
const BATCH_TEXT_BYTES: usize = 64 << 20;
const LARGEST_ROW_BYTES: usize = 1 << 30;

enum Builder {
    Flags(BooleanBuilder),
    Integers(Int64Builder),
    Doubles(Float64Builder),
    Texts(StringBuilder),
}

impl Builder {
    fn new(column: &Column, rows: usize, text_bytes: usize) -> Self {
        match Storage::of(column.unit) {
            Storage::Flag => Self::Flags(BooleanBuilder::with_capacity(rows)),
            Storage::Integer => Self::Integers(Int64Builder::with_capacity(rows)),
            Storage::Double => Self::Doubles(Float64Builder::with_capacity(rows)),
            Storage::Text => Self::Texts(StringBuilder::with_capacity(rows, text_bytes)),
        }
    }

    fn push(&mut self, value: &Value<'_>) {
        match (self, value) {
            (Self::Flags(flags), &Value::Flag(flag)) => flags.append_value(flag),
            (Self::Flags(flags), _) => flags.append_null(),
            (Self::Integers(integers), _) => integers.append_option(Storage::integer(value)),
            (Self::Doubles(doubles), _) => doubles.append_option(Storage::double(value)),
            (Self::Texts(texts), Value::Text(text)) => texts.append_value(text),
            (Self::Texts(texts), _) => texts.append_null(),
        }
    }

    /// Gives the array, and begins another with room for as much.
    fn finish(&mut self, column: &Column) -> ArrayRef {
        let (array, text_bytes): (ArrayRef, _) = match self {
            Self::Flags(flags) => (Arc::new(flags.finish()), 0),
            Self::Integers(integers) => (Arc::new(integers.finish()), 0),
            Self::Doubles(doubles) => (Arc::new(doubles.finish()), 0),
            Self::Texts(texts) => {
                let bytes = texts.values_slice().len();
                (Arc::new(texts.finish()), bytes + bytes / 8)
            }
        };
        *self = Self::new(column, array.len(), text_bytes);
        array
    }
}

pub struct Batches {
    columns: &'static [Column],
    schema: SchemaRef,
    builders: Vec<Builder>,
    rows: usize,
    text_bytes: usize,
    done: Vec<RecordBatch>,
}

impl Batches {
    pub fn new(table: &Table) -> Self {
        Self {
            columns: table.columns,
            schema: Arc::new(Schema::new(table.columns.iter().map(field).collect::<Vec<_>>())),
            builders: table.columns.iter().map(|column| Builder::new(column, 0, 0)).collect(),
            rows: 0,
            text_bytes: 0,
            done: Vec::new(),
        }
    }

    pub fn push(&mut self, row: &[Value<'_>]) -> io::Result<()> {
        let bytes: usize = row.iter().map(|value| if let Value::Text(text) = value { text.len() } else { 0 }).sum();
        if bytes > LARGEST_ROW_BYTES {
            return Err(io::Error::other("a row has more than 1 GiB of text, which is too much for Arrow"));
        }
        self.builders.iter_mut().zip(row).for_each(|(builder, value)| builder.push(value));
        (self.rows, self.text_bytes) = (self.rows + 1, self.text_bytes + bytes);
        if self.rows == BATCH_ROWS || self.text_bytes >= BATCH_TEXT_BYTES { self.end_batch() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<(SchemaRef, Vec<RecordBatch>)> {
        if self.rows > 0 {
            self.end_batch()?;
        }
        Ok((self.schema, self.done))
    }

    fn end_batch(&mut self) -> io::Result<()> {
        let arrays = self.builders.iter_mut().zip(self.columns).map(|(builder, column)| builder.finish(column));
        self.done.push(RecordBatch::try_new(Arc::clone(&self.schema), arrays.collect()).map_err(io::Error::other)?);
        (self.rows, self.text_bytes) = (0, 0);
        Ok(())
    }
}

fn field(column: &Column) -> Field {
    let kind = match Storage::of(column.unit) {
        Storage::Flag => DataType::Boolean,
        Storage::Integer => DataType::Int64,
        Storage::Double => DataType::Float64,
        Storage::Text => DataType::Utf8,
    };
    Field::new(column.name, kind, true)
}
