//! An export, opened so that SQLite writes nothing and runs nothing that the file holds.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::Path;

use foldhash::{HashMap, HashSet};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use steplens_model::heap;
use tempfile::{NamedTempFile, TempPath};

use crate::Cause;
use crate::input::copy_failed;

#[derive(Debug)]
pub struct Database {
    pub connection: Connection,
    /// Plain tables only: a view is a program, which need never end.
    tables: HashSet<String>,
    /// Damaged pages can lead to the same rows over and over.
    most_rows: u64,
    strings: HashMap<i64, Box<str>>,
    /// The tables that could not be read to their end.
    pub damaged: Vec<&'static str>,
    /// Whether the file is shorter than its header says.
    pub is_cut: bool,
    /// An unpacked copy, where it cannot be removed while it is open.
    copy: Option<TempPath>,
}

/// The columns that were asked for, by position. One that the table lacks is null.
pub struct Row<'a> {
    row: &'a rusqlite::Row<'a>,
    strings: &'a HashMap<i64, Box<str>>,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn value(&self, column: usize) -> ValueRef<'a> {
        self.row.get_ref(column).unwrap_or(ValueRef::Null)
    }

    #[inline]
    pub fn number(&self, column: usize) -> Option<i64> {
        self.value(column).as_i64().ok()
    }

    #[inline]
    pub fn id(&self, column: usize) -> Option<u32> {
        self.number(column)?.try_into().ok()
    }

    /// A text, which the column has or refers to.
    pub fn text(&self, column: usize) -> Option<std::borrow::Cow<'a, str>> {
        match self.value(column) {
            ValueRef::Integer(id) => Some((**self.strings.get(&id)?).into()),
            ValueRef::Text(text) => Some(String::from_utf8_lossy(text)),
            _ => None,
        }
    }
}

impl Database {
    pub fn heap_bytes(&self) -> usize {
        // SQLite's default for the pages that it keeps.
        const CACHE: usize = 2 << 20;
        CACHE + heap::of_map(&self.strings) + heap::of_texts(self.strings.values())
    }

    pub fn open(path: &Path, head: &[u8]) -> Result<Self, Cause> {
        let len = path.metadata()?.len();
        // With `immutable` it takes no lock and makes no journal, even for a database in WAL mode.
        let mut uri = "file:".to_owned();
        for &byte in std::path::absolute(path)?.as_os_str().as_encoded_bytes() {
            let _ = write!(uri, "%{byte:02x}");
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri + "?immutable=1", flags).map_err(io::Error::other)?;
        // `writable_schema` writes nothing. It makes SQLite read what there is of a file that is cut short.
        let _ = connection
            .execute_batch("PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
        let mut tables = HashSet::default();
        if let Ok(mut query) =
            connection.prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
            && let Ok(names) = query.query_map([], |row| row.get::<_, String>(0))
        {
            tables.extend(names.map_while(Result::ok).take(len as usize));
        }
        let (strings, damaged, is_cut) = (HashMap::default(), Vec::new(), len < stated_len(head));
        Ok(Self { connection, tables, most_rows: len / 4, strings, damaged, is_cut, copy: None })
    }

    /// SQLite reads only files that have a name.
    pub fn copy(head: &[u8], mut fill: impl FnMut(&mut Vec<u8>) -> Result<(), Cause>) -> Result<Self, Cause> {
        let (mut copy, mut block) = (NamedTempFile::new().map_err(copy_failed)?, vec![0]);
        while !block.is_empty() {
            fill(&mut block)?;
            copy.write_all(&block).map_err(copy_failed)?;
        }
        let path = copy.into_temp_path();
        let mut this = Self::open(&path, head)?;
        this.copy = cfg!(not(unix)).then_some(path);
        Ok(this)
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    pub fn load_strings(&mut self) {
        let mut strings = HashMap::default();
        self.scan("StringIds", &["id", "value"], |row| {
            if let (Some(id), ValueRef::Text(text)) = (row.number(0), row.value(1)) {
                strings.insert(id, String::from_utf8_lossy(text).into());
            }
        });
        self.strings = strings;
    }

    pub fn row<'a>(&'a self, row: &'a rusqlite::Row<'a>) -> Row<'a> {
        Row { row, strings: &self.strings }
    }

    /// The query for `columns` of a table. Of names with `|` between, the first with a value holds.
    pub fn select(&self, table: &str, columns: &[&str]) -> rusqlite::Result<String> {
        let mut query = self.connection.prepare(&format!("PRAGMA table_info({table})"))?;
        let mut known = query.query_map([], |row| row.get::<_, String>(1))?.collect::<Result<HashSet<_>, _>>()?;
        known.insert("rowid".to_owned());
        let column = |names: &&str| {
            let names = names.split('|').filter(|&name| known.contains(name));
            match &names.map(|name| format!("[{name}]")).collect::<Vec<_>>()[..] {
                [] => "NULL".to_owned(),
                [only] => only.clone(),
                several => format!("coalesce({})", several.join(", ")),
            }
        };
        Ok(format!("SELECT {} FROM {table}", columns.iter().map(column).collect::<Vec<_>>().join(", ")))
    }

    /// Visits the rows of a table, if there is one, as far as they can be read.
    pub fn scan(&mut self, table: &'static str, columns: &[&str], visit: impl FnMut(&Row<'_>)) {
        if self.has(table)
            && self.visit(table, columns, self.most_rows, visit).is_none_or(|rows| rows == self.most_rows)
        {
            self.damaged.extend((!self.damaged.contains(&table)).then_some(table));
        }
    }

    /// The number of rows that were visited, or none after a fault.
    pub fn visit(&self, table: &str, columns: &[&str], most: u64, mut visit: impl FnMut(&Row<'_>)) -> Option<u64> {
        let mut query = self.connection.prepare(&self.select(table, columns).ok()?).ok()?;
        let (mut rows, mut count) = (query.query([]).ok()?, 0);
        while count < most
            && let Some(row) = rows.next().ok()?
        {
            visit(&self.row(row));
            count += 1;
        }
        Some(count)
    }
}

/// The size of a page times their number.
fn stated_len(head: &[u8]) -> u64 {
    let number = |range| head.get(range).map_or(0, |it: &[u8]| it.iter().fold(0, |sum, &it| sum << 8 | u64::from(it)));
    (if number(16..18) == 1 { 1 << 16 } else { number(16..18) }) * number(28..32)
}
