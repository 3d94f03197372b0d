//! The routes that compare a run with a base.

use std::sync::Arc;

use serde_json::Value as Json;
use steplens_analysis::diff::{Diff, DiffNode, diff_flame};
use steplens_analysis::{Place, Query};
use steplens_output::{diff_json, microseconds};

use super::{Reply, json};
use crate::library::Library;
use crate::params::{Params, required};
use crate::refusal::Refusal;

const USUAL_ROWS: usize = 200;

fn of_both(
    library: &Arc<Library>,
    params: &Params,
    answer: impl FnOnce(&Query<'_>, &Query<'_>) -> Result<Json, Refusal>,
) -> Reply {
    let (base, selection) = (required("base", params.text("base"))?, params.selection()?);
    let (base, new) = (library.run(Some(base))?, library.run(params.text("run"))?);
    json(answer(&base.query(&selection)?, &new.query(&selection)?)?)
}

pub fn diff(library: &Arc<Library>, params: &Params) -> Reply {
    let limit = params.number("limit", 0..=super::tables::MAX_PAGE)?.unwrap_or(USUAL_ROWS);
    of_both(library, params, |base, new| Ok(diff_json(&Diff::new(base, new)?, limit)))
}

pub fn flame(library: &Arc<Library>, params: &Params) -> Reply {
    let place = params.choice("by", [("host", Place::Host), ("device", Place::Device)])?;
    let node = |DiffNode { name, depth, times }: DiffNode| json!({"name": name, "depth": depth, "base_us": microseconds(times[0]), "new_us": microseconds(times[1])});
    of_both(library, params, |base, new| {
        Ok(json!({"nodes": diff_flame(base, new, place)?.into_iter().map(node).collect::<Json>()}))
    })
}
