//! A column of few distinct values in a row group, as a dictionary and runs of its entries.
//!
//! The crate's own writer wants a counted handle to each text, and then hashes and compares every cell. Here a cell
//! that is like the one above costs one comparison.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

/// Longer texts are not worth their place in the footer.
const LONGEST_BOUND: usize = 64;

/// What a column holds.
pub trait Entry: ToOwned<Owned: Hash + Eq> + Hash + Ord {
    /// Appends it in Parquet's plain encoding.
    fn push_plain(&self, out: &mut Vec<u8>);

    fn statistics(bounds: Option<(&Self, &Self)>, nulls: u64) -> Statistics;
}

impl Entry for str {
    fn push_plain(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&(self.len() as u32).to_le_bytes());
        out.extend_from_slice(self.as_bytes());
    }

    fn statistics(bounds: Option<(&Self, &Self)>, nulls: u64) -> Statistics {
        let bounds = bounds.filter(|(min, max)| min.len().max(max.len()) <= LONGEST_BOUND);
        let (min, max) = bounds.map(|(min, max)| (ByteArray::from(min), ByteArray::from(max))).unzip();
        Statistics::byte_array(min, max, None, Some(nulls), false)
    }
}

impl Entry for i64 {
    fn push_plain(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_le_bytes());
    }

    fn statistics(bounds: Option<(&Self, &Self)>, nulls: u64) -> Statistics {
        let (min, max) = bounds.unzip();
        Statistics::int64(min.copied(), max.copied(), None, Some(nulls), false)
    }
}

pub struct Runs<T: Entry + ?Sized> {
    distinct: IndexSet<T::Owned, RandomState>,
    /// An entry of `distinct` or a null, and how many cells in a row have it.
    runs: Vec<(Option<u32>, u32)>,
}

impl<T: Entry + ?Sized> Default for Runs<T> {
    fn default() -> Self {
        Self { distinct: IndexSet::default(), runs: Vec::new() }
    }
}

impl<T: Entry + ?Sized> Runs<T> {
    /// Gives the bytes that the dictionary has grown by.
    #[inline(always)]
    pub fn push(&mut self, cell: Option<&T>) -> usize {
        match self.runs.last_mut() {
            Some((entry, count)) if entry.map(|entry| self.distinct[entry as usize].borrow()) == cell => {
                *count += 1;
                0
            }
            _ => self.begin_run(cell),
        }
    }

    fn begin_run(&mut self, cell: Option<&T>) -> usize {
        let mut grown = 0;
        let entry = cell.map(|value| {
            self.distinct.get_index_of(value).unwrap_or_else(|| {
                grown = size_of_val(value);
                self.distinct.insert_full(value.to_owned()).0
            }) as u32
        });
        self.runs.push((entry, 1));
        grown
    }

    /// Writes a page of the dictionary and a page of the rows.
    pub fn write(self, column: ColumnDescPtr, pages: &mut dyn PageWriter) -> Result<ColumnCloseResult> {
        let (cells, entries) = (cells_in(self.runs.iter()), || self.distinct.iter().map(Borrow::<T>::borrow));
        let nulls = cells_in(self.runs.iter().filter(|(entry, _)| entry.is_none()));
        let mut plain = Vec::new();
        entries().for_each(|entry| entry.push_plain(&mut plain));
        let mut write = |plain: Vec<u8>, page: &dyn Fn(Vec<u8>) -> Page| {
            let packed = snap::raw::Encoder::new().compress_vec(&plain);
            let packed = packed.map_err(|error| ParquetError::External(error.into()))?;
            pages.write_page(CompressedPage::new(page(packed), plain.len()))
        };
        let dictionary = write(plain, &|bytes| Page::DictionaryPage {
            buf: bytes.into(),
            num_values: self.distinct.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;
        let rows = write(self.rows(), &|bytes| Page::DataPage {
            buf: bytes.into(),
            num_values: cells,
            encoding: Encoding::RLE_DICTIONARY,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        let metadata = ColumnChunkMetaData::builder(column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_total_compressed_size((dictionary.compressed_size + rows.compressed_size) as i64)
            .set_total_uncompressed_size((dictionary.uncompressed_size + rows.uncompressed_size) as i64)
            .set_num_values(cells.into())
            .set_dictionary_page_offset(Some(dictionary.offset as i64))
            .set_data_page_offset(rows.offset as i64)
            .set_statistics(T::statistics(entries().min().zip(entries().max()), nulls.into()))
            .build()?;
        Ok(ColumnCloseResult {
            bytes_written: dictionary.bytes_written + rows.bytes_written,
            rows_written: cells.into(),
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        })
    }

    /// Which cells have a value, after the length of that, and the entries after their width in bits. Both are written
    /// as runs alone.
    fn rows(&self) -> Vec<u8> {
        let mut bytes = vec![0; 4];
        for alike in self.runs.chunk_by(|a, b| a.0.is_some() == b.0.is_some()) {
            push_run(&mut bytes, alike[0].0.is_some().into(), 1, cells_in(alike.iter()));
        }
        let len = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&len.to_le_bytes());
        let bits = self.distinct.len().max(1).ilog2() + 1;
        bytes.push(bits as u8);
        for (entry, count) in self.runs.iter().filter_map(|&(entry, count)| Some((entry?, count))) {
            push_run(&mut bytes, entry, bits, count);
        }
        bytes
    }
}

fn cells_in<'a>(runs: impl Iterator<Item = &'a (Option<u32>, u32)>) -> u32 {
    runs.map(|&(_, count)| count).sum()
}

#[inline]
fn push_run(out: &mut Vec<u8>, value: u32, bits: u32, count: u32) {
    match count {
        ..0x40 => out.push((count as u8) << 1),
        _ => prost::encoding::encode_varint(u64::from(count) << 1, out),
    }
    // A copy of a fixed size needs no call.
    out.extend_from_slice(&value.to_le_bytes());
    out.truncate(out.len() - 4 + bits.div_ceil(8) as usize);
}
