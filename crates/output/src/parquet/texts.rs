//! A column of text in a row group, as a dictionary and its entries' numbers.
//!
//! The crate's own writer wants a counted handle to each cell, and then hashes and compares every one. Here a cell that
//! is like the one above costs one comparison.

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

/// The cells that are not null.
#[derive(Default)]
pub struct Texts {
    distinct: IndexSet<Box<str>, RandomState>,
    /// An entry of `distinct`, and how many cells in a row have it.
    runs: Vec<(usize, usize)>,
}

impl Texts {
    /// Gives the bytes that the dictionary has grown by.
    #[inline]
    pub fn push(&mut self, text: &str) -> usize {
        if let Some((_, count)) = self.runs.last_mut().filter(|(entry, _)| *self.distinct[*entry] == *text) {
            *count += 1;
            return 0;
        }
        let known = self.distinct.get_index_of(text);
        self.runs.push((known.unwrap_or_else(|| self.distinct.insert_full(text.into()).0), 1));
        if known.is_some() { 0 } else { text.len() }
    }

    /// Writes a page of the dictionary and a page of the rows. `levels` has 0 for a null, and else 1.
    pub fn write(self, levels: &[i16], column: ColumnDescPtr, pages: &mut dyn PageWriter) -> Result<ColumnCloseResult> {
        let mut write = |plain: Vec<u8>, page: &dyn Fn(Vec<u8>) -> Page| {
            let packed = snap::raw::Encoder::new().compress_vec(&plain);
            let packed = packed.map_err(|error| ParquetError::External(error.into()))?;
            pages.write_page(CompressedPage::new(page(packed), plain.len()))
        };
        let dictionary = write(self.dictionary(), &|bytes| Page::DictionaryPage {
            buf: bytes.into(),
            num_values: self.distinct.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;
        let rows = write(self.rows(levels), &|bytes| Page::DataPage {
            buf: bytes.into(),
            num_values: levels.len() as u32,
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
            .set_num_values(levels.len() as i64)
            .set_dictionary_page_offset(Some(dictionary.offset as i64))
            .set_data_page_offset(rows.offset as i64)
            .set_statistics(self.statistics(levels.len()))
            .build()?;
        Ok(ColumnCloseResult {
            bytes_written: dictionary.bytes_written + rows.bytes_written,
            rows_written: levels.len() as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        })
    }

    fn dictionary(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for text in &self.distinct {
            bytes.extend_from_slice(&(text.len() as u32).to_le_bytes());
            bytes.extend_from_slice(text.as_bytes());
        }
        bytes
    }

    /// The levels after their length, and the entries after their width in bits. Both are written as runs alone.
    fn rows(&self, levels: &[i16]) -> Vec<u8> {
        let mut bytes = vec![0; 4];
        levels.chunk_by(|a, b| a == b).for_each(|run| push_run(&mut bytes, run[0] as usize, 1, run.len()));
        let len = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&len.to_le_bytes());
        let bits = self.distinct.len().max(1).ilog2() + 1;
        bytes.push(bits as u8);
        self.runs.iter().for_each(|&(entry, count)| push_run(&mut bytes, entry, bits, count));
        bytes
    }

    fn statistics(&self, rows: usize) -> Statistics {
        let is_short = |text: &str| text.len() <= LONGEST_BOUND;
        let texts = || self.distinct.iter().map(|text| &**text);
        let bounds = texts().min().zip(texts().max()).filter(|(min, max)| is_short(min) && is_short(max));
        let (min, max) = bounds.map(|(min, max)| (ByteArray::from(min), ByteArray::from(max))).unzip();
        let nulls = rows - self.runs.iter().map(|&(_, count)| count).sum::<usize>();
        Statistics::byte_array(min, max, None, Some(nulls as u64), false)
    }
}

#[inline]
fn push_run(out: &mut Vec<u8>, value: usize, bits: u32, count: usize) {
    prost::encoding::encode_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..bits.div_ceil(8) as usize]);
}
