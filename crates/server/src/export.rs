//! The viewer as one page that needs no server: the app, and the replies that it would have asked for.

use std::collections::HashSet;

use serde_json::{Map, Value as Json, json};
use steplens_analysis::timeline::{Budget, Timeline, Viewport};
use steplens_analysis::{Cancel, Error, Filter, Listing, Query, Report};

use crate::app::App;
use crate::embedded::Embedded;
use crate::flames::{DIRECTIONS, kinds};
use crate::inline::{assemble, escaped};
use crate::presets::{self, Variant};
use crate::{replies, stacks};

const MAX_ROWS: usize = 10_000;
const CHART_POINTS: usize = 1200;
const WIDTH: u32 = 1 << 30;

/// An item at that width takes at least this many bytes.
const ITEM_BYTES: usize = 12;

/// Why there is no page.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The run could not be analysed.
    #[error(transparent)]
    Analysis(#[from] Error),
    /// The app is missing.
    #[error(transparent)]
    App(#[from] std::io::Error),
    /// The least that the page takes, in bytes, is more than it may.
    #[error("the page takes at least {:.1} MB", (*.0 as f64 / 1e5).ceil() / 10.0)]
    TooLarge(usize),
}

/// The page for the run of `query`, in at most `max_bytes`.
pub fn export_html(query: &Query<'_>, max_bytes: usize) -> Result<String, ExportError> {
    let (app, timeline) = (App::load()?, Timeline::new(query)?);
    let fixed = app.script.len() + app.styles.len() + replies::tables().to_string().len();
    match with_timeline(&app, &timeline, &members(query, &timeline, max_bytes.saturating_sub(fixed))?, max_bytes) {
        Err(ExportError::TooLarge(_)) => with_timeline(&app, &timeline, &members(query, &timeline, 0)?, max_bytes),
        outcome => outcome,
    }
}

/// All of the snapshot but the timeline's spans. Of `room`, tables may take a third and the source inside a profile a
/// quarter. Without any, there are only the first rows of each table.
fn members(query: &Query<'_>, timeline: &Timeline, room: usize) -> Result<String, ExportError> {
    let mut flames = Map::new();
    for (name, by) in kinds(query)? {
        for (direction, is_bottom_up) in DIRECTIONS {
            let mut nodes = by.nodes(query, is_bottom_up)?;
            // Dropping the narrowest first never orphans a node, since no child is wider than its parent.
            let mut narrowest = nodes.first().map_or(0, |root| root.total / 4096).max(1);
            while nodes.len() > 1 + room / 2000 {
                narrowest *= 2;
                nodes.retain(|node| node.total >= narrowest || node.depth == 0);
            }
            flames.insert(format!("{name} {direction}"), by.reply(&nodes));
        }
    }
    let pages = pages(query, room / 3)?;
    let snapshot = json!({
        "report": steplens_output::report_json(&Report::new(query, Report::USUAL_TOP)?),
        "tables": replies::tables(),
        "tracks": replies::tracks(timeline),
        "sources": sources(&Embedded::of(query.run)?, &pages["lines"], room / 4),
        "pages": pages,
        "flames": flames,
        "stacks": stacks::offers(query)?,
        "call_graphs": if room > 0 { stacks::usual_call_graphs(query)? } else { Map::new() },
    });
    Ok(snapshot.to_string())
}

/// The timeline gets what is left.
fn with_timeline(app: &App, timeline: &Timeline, members: &str, max_bytes: usize) -> Result<String, ExportError> {
    let tracks: Vec<_> = (0..timeline.track_count()).map(|id| (id, false)).collect();
    let viewport = Viewport { from: timeline.start, to: timeline.end.max(timeline.start + 1), width: WIDTH };
    let mut items = max_bytes / ITEM_BYTES;
    loop {
        let budget = Budget { items, name_bytes: items * ITEM_BYTES / 2, named_width: 0 };
        let slice = timeline.slice(&tracks, viewport, budget, &Cancel::default())?;
        let slice = replies::slice(&slice, 0..tracks.len(), viewport);
        let page = assemble(app, &format!(r#"{{"timeline":{slice},{}"#, &members[1..]))?;
        match items {
            _ if page.len() <= max_bytes => return Ok(page),
            0 => return Err(ExportError::TooLarge(page.len())),
            _ => items = items * 2 / 3,
        }
    }
}

/// The first rows of each table, in about `bytes` in all. What a small table leaves goes to the larger ones.
fn pages(query: &Query<'_>, mut bytes: usize) -> Result<Json, Error> {
    let list = |variant: Variant| {
        let Variant { table, settings } = &variant;
        // A series is thinned rather than cut, so that its chart covers the run.
        let points = table.settings.iter().filter(|setting| setting.name == "points");
        let points = points.map(|setting| (setting.name.to_owned(), CHART_POINTS.to_string()));
        let options = table.options(&points.chain(settings.iter().cloned()).collect::<Vec<_>>())?;
        Ok((variant.key(), *table, Listing::new(table, query, &options, &Filter::default(), None, MAX_ROWS)?))
    };
    let mut listings = presets::exported(query)?.into_iter().map(list).collect::<Result<Vec<_>, Error>>()?;
    listings.sort_by_key(|(_, table, listing)| std::cmp::Reverse(listing.rows.len() * table.columns.len()));
    let mut pages = Map::new();
    while let Some((key, table, mut listing)) = listings.pop() {
        loop {
            let page = replies::page(table, &listing, 0, MAX_ROWS);
            let size = page.to_string().len();
            if listing.rows.len() <= Report::USUAL_TOP || size <= bytes / (listings.len() + 1) {
                bytes = bytes.saturating_sub(size);
                pages.insert(key, page);
                break;
            }
            listing.rows.truncate(listing.rows.len() * 3 / 4);
        }
    }
    Ok(pages.into())
}

/// The files that fit in `bytes`, those with the first of `lines` first. Nothing is read from the disk.
fn sources(embedded: &Embedded, lines: &Json, mut bytes: usize) -> Map<String, Json> {
    let is_file = |column: &Json| column["name"] == "file";
    let column = lines["columns"].as_array().and_then(|columns| columns.iter().position(is_file));
    let hot = lines["rows"].as_array().into_iter().flatten().filter_map(|row| row[column?].as_str());
    let (mut seen, mut kept) = (HashSet::new(), Map::new());
    for name in hot.chain(embedded.files().into_keys()).filter(|&name| seen.insert(name)) {
        let Some(text) = embedded.text(name).map(Json::from) else { continue };
        if let Some(left) = bytes.checked_sub(name.len() + escaped(&text.to_string()).len()) {
            bytes = left;
            kept.insert(name.to_owned(), text);
        }
    }
    kept
}
