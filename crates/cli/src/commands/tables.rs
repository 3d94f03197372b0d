//! `steplens tables`: lists the tables.

use serde_json::json;
use steplens_analysis::{Messages, TABLES, Table, tables_with_rows};
use steplens_output::{SCHEMA, table_json};

use crate::args::{SummaryFormat, TablesArguments};
use crate::failure::Failure;
use crate::output;
use crate::session::Session;
use crate::terminal::{self, BOLD, DIM};

pub fn tables(arguments: &TablesArguments) -> Result<(), Failure> {
    let (mut tables, mut messages) = (TABLES.to_vec(), Messages::default());
    if !arguments.paths.is_empty() {
        let session = Session::open(&arguments.paths, &arguments.scope.which, arguments.scope.selection(), true)?;
        let query = session.query()?;
        messages = Messages::of(&query);
        let with_rows = tables_with_rows(&query);
        session.meter.stop();
        tables = with_rows?;
        terminal::warnings(&messages.warnings);
    }
    match arguments.format {
        SummaryFormat::Text => terminal::print(&tables.iter().map(|table| as_text(table)).collect::<String>())?,
        SummaryFormat::Json => {
            let tables: Vec<_> = tables.iter().map(|table| table_json(table)).collect();
            output::print_json(
                &json!({"schema": SCHEMA, "tables": tables, "warnings": messages.warnings, "notes": messages.notes}),
            )?;
        }
    }
    Ok(())
}

fn as_text(table: &Table) -> String {
    let indent = TABLES.iter().map(|table| table.name.len()).max().unwrap_or(0) + 2;
    let wrapped =
        |text: &str| terminal::wrap(text, terminal::width().saturating_sub(indent)).join(&format!("\n{:indent$}", ""));
    let settings =
        table.settings.iter().map(|setting| wrapped(&format!("--set {}: {}", setting.usage(), setting.about)));
    let settings: String = settings.map(|setting| format!("{:indent$}{DIM}{setting}{DIM:#}\n", "")).collect();
    format!("{BOLD}{:indent$}{BOLD:#}{}\n{settings}", table.name, wrapped(table.about))
}
