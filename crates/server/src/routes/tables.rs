//! The route of every table: a page of it, or all of it as a download.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use steplens_analysis::{Cancel, Filter, Listing, Messages, Sort, TABLES, Value};
use steplens_output::{CsvWriter, TableWriter};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::abandon::CancelOnDrop;
use super::{Reply, json};
use crate::open_run::OpenRun;
use crate::params::Params;
use crate::refusal::Refusal;
use crate::replies;

pub const MAX_PAGE: usize = 10_000;
const USUAL_PAGE: usize = 200;

/// Nobody scrolls further; they filter, sort or download.
const AVAILABLE_ROWS: usize = 100_000;

pub fn table(name: &str, load: impl FnOnce() -> Result<Arc<OpenRun>, Refusal>, params: &Params) -> Reply {
    let table = TABLES
        .iter()
        .copied()
        .find(|table| table.name == name)
        .ok_or_else(|| Refusal::not_found(format!("there is no table `{name}`")))?;
    let options = table.options(&params.settings())?;
    let is_descending = params.choice("order", [("asc", false), ("desc", true)])?;
    let sort = params.text("sort").map(|by| {
        let column = table.columns.iter().position(|column| column.name == by);
        column
            .map(|column| Sort { column, is_descending })
            .ok_or_else(|| Refusal::bad_request(format!("table `{name}` has no column `{by}`")))
    });
    let (sort, selection, words) = (sort.transpose()?, params.selection()?, params.text("filter").unwrap_or_default());
    let is_download = params.choice("format", [("json", false), ("csv", true)])?;
    let (offset, limit) = (
        params.get("offset", "a row's position")?.unwrap_or(0),
        params.number("limit", 0..=MAX_PAGE)?.unwrap_or(USUAL_PAGE),
    );
    let (filter, run) = (Filter::new(words)?, load()?);

    let make =
        || Ok(Listing::new(table, &run.query(&selection, &params.cancel)?, &options, &filter, sort, AVAILABLE_ROWS)?);
    let listing = run.listing(format!("{:?}", (name, &selection, &options, words, sort)), make)?;
    if !is_download {
        return json(replies::page(table, &listing, offset, limit));
    }
    let body = stream(move |out, cancel| {
        let mut writer = Box::new(CsvWriter::new(table, false, out)?);
        if listing.total == listing.rows.len() as u64 {
            listing.rows.iter().try_for_each(|row| writer.row(row))?;
        } else {
            let query = run.query(&selection, cancel).map_err(|refusal| io::Error::other(refusal.1))?;
            let mut write =
                |row: &[Value<'_>]| if filter.keeps(row) { writer.row(row) } else { Ok(()) }.map(ControlFlow::Continue);
            table.rows(&query, &options, &mut write).map_err(io::Error::other)?;
        }
        writer.finish(&Messages::default())
    });
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)], body)
        .into_response())
}

/// A body that `write` fills as the client takes it. If it fails, the download breaks off rather than look whole.
fn stream(write: impl FnOnce(&mut dyn Write, &Cancel) -> io::Result<()> + Send + 'static) -> Body {
    struct Chunks(mpsc::Sender<io::Result<Vec<u8>>>);
    impl Write for Chunks {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.blocking_send(Ok(bytes.to_vec())).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let (sender, receiver) = mpsc::channel(4);
    let taking = CancelOnDrop::default();
    let cancel = taking.switch();
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(256 << 10, Chunks(sender.clone()));
        write(&mut out, &cancel).and_then(|()| out.flush()).or_else(|error| sender.blocking_send(Err(error)))
    });
    // A filter may pass no row for a long time, so a failed write would tell too late that the client has gone.
    Body::from_stream(ReceiverStream::new(receiver).map(move |chunk| {
        let _owned_by_the_body = &taking;
        chunk
    }))
}
