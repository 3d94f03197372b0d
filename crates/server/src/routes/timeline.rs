//! The routes of the timeline.

use std::sync::Arc;

use serde_json::Value as Json;
use steplens_analysis::Selection;
use steplens_analysis::timeline::{Budget, Direction, SearchFrom, Timeline, Viewport};

use super::{Reply, json};
use crate::open_run::OpenRun;
use crate::params::{Params, required};
use crate::refusal::Refusal;
use crate::replies;

const MAX_WIDTH: usize = 1 << 14;
const MAX_TRACKS: usize = 1000;

/// An item takes 9 to 14 bytes, so a reply stays under 300 KB.
const BUDGET: Budget = Budget { items: 18_000, name_bytes: 40_000, named_width: 12 };

const EVENT_ID: &str = "an event's id, such as 3:17";

fn timeline(run: &OpenRun, params: &Params) -> Result<Arc<Timeline>, Refusal> {
    run.timeline(run.opened(params.numbers("only")?)?.as_deref(), &params.cancel)
}

pub fn tracks(run: &OpenRun, params: &Params) -> Reply {
    let mut reply = replies::tracks(&*timeline(run, params)?);
    if let Some(ranks) = run.opened(params.numbers("only")?)? {
        reply["only"] = ranks.into();
    }
    json(reply)
}

pub fn slice(run: &OpenRun, params: &Params) -> Reply {
    let viewport = Viewport {
        from: required("from", params.time("from")?)?,
        to: required("to", params.time("to")?)?,
        width: required("width", params.number("width", 1..=MAX_WIDTH)?)? as u32,
    };
    let (mut ids, collapsed) = (params.ids("tracks")?, params.ids("collapsed")?);
    if viewport.from >= viewport.to {
        return Err(Refusal::bad_request("`to` must be later than `from`"));
    } else if ids.len().max(collapsed.len()) > MAX_TRACKS {
        return Err(Refusal::bad_request(format!("at most {MAX_TRACKS} tracks can be drawn at once")));
    }
    let only_collapsed: Vec<_> = collapsed.iter().filter(|id| !ids.contains(id)).collect();
    ids.extend(only_collapsed);
    let tracks: Vec<_> = ids.iter().map(|id| (*id, collapsed.contains(id))).collect();
    let slice = timeline(run, params)?.slice(&tracks, viewport, BUDGET, &params.cancel)?;
    json(replies::slice(&slice, ids.into_iter(), viewport))
}

pub fn event(run: &OpenRun, params: &Params) -> Reply {
    let timeline = timeline(run, params)?;
    let id = match params.get("id", EVENT_ID)? {
        Some(id) => Some(id),
        None => timeline.event_at(
            required("track", params.get("track", "a track's id")?)?,
            params.get("row", "a row's number")?.unwrap_or(0),
            required("at", params.time("at")?)?,
            params.time("within")?.unwrap_or(0),
        )?,
    };
    json(replies::details(id.map(|id| timeline.details(id)).transpose()?))
}

pub fn search(run: &OpenRun, params: &Params) -> Reply {
    let direction = params.choice("direction", [("next", Direction::Next), ("previous", Direction::Previous)])?;
    let from =
        params.get("after", EVENT_ID)?.map_or(SearchFrom::Time(params.time("at")?.unwrap_or(0)), SearchFrom::Event);
    let text = required("q", params.text("q"))?;
    json(replies::found(&timeline(run, params)?.search(text, from, direction, &params.cancel)?))
}

pub fn critical_path(run: &OpenRun, params: &Params) -> Result<Json, Refusal> {
    let step = params.get("step", "a step's position")?;
    let (step, segments) =
        timeline(run, params)?.critical_path(&run.query(&Selection::default(), &params.cancel)?, step)?;
    Ok(replies::critical_path(step, &segments))
}
