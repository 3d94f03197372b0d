//! A table's rows, for Arrow's consumers and as Python's own values.

use std::collections::HashMap;
use std::ops::ControlFlow;

use arrow_array::cast::AsArray;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyString};
use steplens_analysis::{Error, Messages, Options, Query, Table, Value};
use steplens_output::Storage;
use steplens_output::request::why_empty;
use steplens_output::styled::{Grid, LEAST_WIDTH};

use crate::batches::Batches;
use crate::fault::Fault;
use crate::worker::Call;

/// As many as a table shows of itself.
const HEAD_ROWS: usize = 10;

#[pyclass(frozen, module = "steplens._native")]
pub struct Rows {
    table: &'static Table,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    head: Vec<Vec<Value<'static>>>,
    #[pyo3(get)]
    count: usize,
    #[pyo3(get)]
    warnings: Vec<String>,
    #[pyo3(get)]
    notes: Vec<String>,
}

impl Rows {
    pub fn new(
        table: &'static Table,
        query: &Query<'_>,
        options: &Options,
        limit: usize,
        call: &Call,
    ) -> Result<Self, Fault> {
        let (mut batches, mut head, mut seen) = (Batches::new(table), Vec::new(), 0);
        table.rows(query, options, &mut |row: &[Value<'_>]| {
            seen += 1;
            if seen <= limit {
                batches.push(row)?;
            }
            if seen <= limit.min(HEAD_ROWS) {
                head.push(row.iter().cloned().map(Value::into_owned).collect());
            }
            Ok(if seen < limit && !call.is_abandoned() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        let Messages { warnings, mut notes } = Messages::of(query);
        notes.extend((seen == 0).then(|| why_empty(table, query.selection)));
        let (schema, batches) = batches.finish().map_err(Error::Output)?;
        Ok(Self { table, schema, batches, head, count: seen.min(limit), warnings, notes })
    }

    /// The parts of a column that hold the rows from `start` to `end`.
    fn arrays(&self, column: usize, start: usize, end: usize) -> impl Iterator<Item = ArrayRef> {
        let mut next = 0;
        self.batches.iter().filter_map(move |batch| {
            let first = next;
            next += batch.num_rows();
            let (from, to) = (start.max(first), end.min(next));
            (from < to).then(|| batch.column(column).slice(from - first, to - from))
        })
    }
}

#[pymethods]
impl Rows {
    #[getter]
    fn name(&self) -> &'static str {
        self.table.name
    }

    /// The name and the type of each column, and whether it has nulls.
    #[getter]
    fn columns(&self) -> Vec<(&'static str, &'static str, bool)> {
        let describe = |(position, column): (usize, &steplens_analysis::Column)| {
            let kind = match Storage::of(column.unit) {
                Storage::Flag => "bool",
                Storage::Integer => "int64",
                Storage::Double => "float64",
                Storage::Text => "str",
            };
            (column.name, kind, self.batches.iter().any(|batch| batch.column(position).null_count() > 0))
        };
        self.table.columns.iter().enumerate().map(describe).collect()
    }

    /// Some rows of one column.
    fn values<'py>(&self, py: Python<'py>, column: usize, start: usize, end: usize) -> PyResult<Bound<'py, PyList>> {
        let unit = self.table.columns.get(column).ok_or_else(|| Fault::Usage(format!("no column {column}")))?.unit;
        let list = PyList::empty(py);
        for array in self.arrays(column, start, end) {
            match Storage::of(unit) {
                Storage::Flag => array.as_boolean().iter().try_for_each(|flag| list.append(flag)),
                Storage::Integer => array.as_primitive::<Int64Type>().iter().try_for_each(|it| list.append(it)),
                Storage::Double => array.as_primitive::<Float64Type>().iter().try_for_each(|it| list.append(it)),
                Storage::Text => {
                    // Millions of events have a few thousand names.
                    let mut known = HashMap::new();
                    array.as_string::<i32>().iter().try_for_each(|text| {
                        list.append(
                            text.map(|text| known.entry(text).or_insert_with(|| PyString::new(py, text)).clone()),
                        )
                    })
                }
            }?;
            py.check_signals()?;
        }
        Ok(list)
    }

    /// The first rows as styled text, and how many they are.
    fn head(&self, width: usize) -> (String, usize) {
        (Grid::new(self.table.columns, &self.head, width.max(LEAST_WIDTH), true).text, self.head.len())
    }

    /// A new stream over the same memory. The consumer moves it out of the capsule; if none does, it is dropped there.
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let reader = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), c"arrow_array_stream")
    }

    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.schema).map_err(|error| Fault::Bug(error.to_string()))?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }
}
