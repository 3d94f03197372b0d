//! The JSON of each reply, which the server and the exported page share. `docs/api.md` describes them.

use serde::Serialize;
use serde_json::{Map, Value as Json, json};
use steplens_analysis::timeline::{Details, Drawn, Event, Found, PathSegment, Slice, Timeline, TrackInfo, Viewport};
use steplens_analysis::{Column, Listing, TABLES, Table, Unit, Value, display_name};
use steplens_output::{microseconds, table_json, value_json};

use crate::presets::{PRESETS, Preset};

/// What a cell of a table has room for.
const SHORT_NAME_CHARS: usize = 72;

pub fn tables() -> Json {
    let preset = |preset: &Preset| {
        let settings = preset.settings.iter().copied().collect::<Json>();
        json!({"name": preset.name, "table": preset.table, "settings": settings})
    };
    let tables = TABLES.iter().map(|table| table_json(table));
    json!({"tables": tables.collect::<Json>(), "presets": PRESETS.iter().map(preset).collect::<Json>()})
}

pub fn page(table: &Table, listing: &Listing, offset: usize, limit: usize) -> Json {
    let rows = || listing.rows.iter().skip(offset).take(limit);
    let symbols = rows().flat_map(|row| row.iter().zip(table.columns)).filter_map(|cell| match cell {
        (Value::Text(name), column) if column.unit == Unit::Symbol => {
            Some((name.to_string(), display_name(name, SHORT_NAME_CHARS)))
        }
        _ => None,
    });
    let column = |(column, greatest): (&Column, &Value<'_>)| json!({"name": column.name, "has_data": *greatest != Value::Null, "max": Some(value_json(greatest)).filter(Json::is_number)});
    json!({
        "total": listing.total,
        "available": listing.rows.len(),
        "offset": offset,
        "rows": rows().map(|row| row.iter().map(value_json).collect::<Json>()).collect::<Json>(),
        "warnings": listing.messages.warnings,
        "notes": listing.messages.notes,
        "short_names": symbols.filter(|(name, short)| name != short).collect::<Json>(),
        "columns": table.columns.iter().zip(&listing.greatest).map(column).collect::<Json>(),
    })
}

pub fn tracks(timeline: &Timeline) -> Json {
    let track = |track: &TrackInfo| {
        let mut info =
            json!({"id": track.id, "name": track.name, "kind": track.kind, "rows": track.rows, "events": track.events});
        if let Some((least, greatest)) = track.bounds {
            (info["min"], info["max"]) = (least.into(), greatest.into());
        }
        if track.is_sampled {
            info["sampled"] = true.into();
        }
        info
    };
    let groups = timeline.groups.iter().map(|group| {
        json!({
            "name": group.name,
            "rank": group.rank,
            "clock_offset_us": microseconds(group.clock_offset),
            "tracks": group.tracks.iter().map(track).collect::<Json>(),
        })
    });
    let (start, end) = (microseconds(timeline.start), microseconds(timeline.end));
    json!({"start_us": start, "end_us": end, "groups": groups.collect::<Json>()})
}

pub fn critical_path(step: Option<usize>, segments: &[PathSegment]) -> Json {
    let segment = |segment: &PathSegment| {
        json!({
            "track": segment.track,
            "row": segment.row,
            "id": segment.id.map(|id| id.to_string()),
            "name": segment.name,
            "class": segment.class,
            "start_us": microseconds(segment.start),
            "duration_us": microseconds(segment.duration),
        })
    };
    json!({"step": step, "segments": segments.iter().map(segment).collect::<Json>()})
}

/// Written without a tree of values in between, since this is the reply that must be quick.
pub fn slice(slice: &Slice, ids: impl Iterator<Item = usize>, viewport: Viewport) -> String {
    #[derive(Serialize)]
    struct Reply<'a> {
        from_us: f64,
        to_us: f64,
        width: u32,
        names: &'a [String],
        tracks: Vec<Track<'a>>,
    }
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Track<'a> {
        Rows { id: usize, rows: Vec<&'a [u32]> },
        Points { id: usize, points: &'a [f64] },
    }
    let tracks = ids.zip(&slice.tracks).map(|(id, drawn)| match drawn {
        Drawn::Rows(rows) => Track::Rows { id, rows: rows.iter().map(|row| row.as_flattened()).collect() },
        Drawn::Points(points) => Track::Points { id, points: points.as_flattened() },
    });
    let (from_us, to_us) = (microseconds(viewport.from), microseconds(viewport.to));
    serde_json::to_string(&Reply {
        from_us,
        to_us,
        width: viewport.width,
        names: &slice.names,
        tracks: tracks.collect(),
    })
    .unwrap_or_default()
}

fn event(event: &Event) -> Json {
    json!({"id": event.id.to_string(), "name": event.name, "kind": event.kind.name(), "track": event.track, "row": event.row,
           "start_us": microseconds(event.start), "duration_us": microseconds(event.duration.into())})
}

pub fn details(details: Option<Details>) -> Json {
    let described = details.map(|details| {
        let links = details.links.iter().map(|(relation, other)| {
            let mut link = event(other);
            link["relation"] = relation.name().into();
            link
        });
        let mut all = event(&details.event);
        all["facts"] = details
            .facts
            .iter()
            .map(|(name, value)| ((*name).to_owned(), value_json(value)))
            .collect::<Map<_, _>>()
            .into();
        (all["links"], all["total_links"]) = (links.collect(), details.total_links.into());
        all["args"] = details.arguments.into();
        all
    });
    json!({"event": described})
}

pub fn found(found: &Found) -> Json {
    let (position, reached) = found.event.as_ref().map(|(position, reached)| (position, event(reached))).unzip();
    json!({"total": found.total, "position": position, "event": reached})
}
