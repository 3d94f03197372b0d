//! Python's arguments as the analyses take them.

use pyo3::prelude::*;
use steplens_analysis::{Selection, TABLES, Table};
use steplens_output::request::time;

use crate::fault::Fault;

/// Ranks, steps, start and end, each spelled as on the command line.
#[derive(FromPyObject)]
pub struct Scope(Option<String>, Option<String>, Option<String>, Option<String>);

impl Scope {
    pub fn selection(self) -> Result<Selection, Fault> {
        Ok(Selection {
            ranks: parsed("ranks", self.0, str::parse)?,
            steps: parsed("steps", self.1, str::parse)?,
            from: parsed("start", self.2, time)?,
            to: parsed("end", self.3, time)?,
        })
    }
}

fn parsed<T>(name: &str, text: Option<String>, parse: fn(&str) -> Result<T, &'static str>) -> Result<Option<T>, Fault> {
    text.map(|text| parse(&text).map_err(|wanted| Fault::Usage(format!("{name} is `{text}`: {wanted}")))).transpose()
}

pub fn table(name: &str) -> Result<&'static Table, Fault> {
    let dashed = name.replace('_', "-");
    TABLES.iter().copied().find(|table| table.name == dashed).ok_or_else(|| {
        let names: Vec<_> = TABLES.iter().map(|table| table.name).collect();
        Fault::Usage(format!("no table is called `{name}`; there are: {}", names.join(", ")))
    })
}
