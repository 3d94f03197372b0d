//! The routes that compare a run with a base.

use std::sync::Arc;

use serde_json::Value as Json;
use steplens_analysis::diff::{Diff, DiffNode, diff_flame_by};
use steplens_analysis::{Place, Query};
use steplens_output::{amount_json, amount_key, diff_json};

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
    json(answer(&base.query(&selection, &params.cancel)?, &new.query(&selection, &params.cancel)?)?)
}

pub fn diff(library: &Arc<Library>, params: &Params) -> Reply {
    let limit = params.number("limit", 0..=super::tables::MAX_PAGE)?.unwrap_or(USUAL_ROWS);
    of_both(library, params, |base, new| Ok(diff_json(&Diff::by(base, new, params.text("measure"))?, limit)))
}

pub fn flame(library: &Arc<Library>, params: &Params) -> Reply {
    let place = params.choice("by", [("host", Place::Host), ("device", Place::Device)])?;
    of_both(library, params, |base, new| {
        let (unit, nodes) = diff_flame_by(base, new, place, params.text("measure"))?;
        let node = |DiffNode { name, depth, times }: DiffNode| {
            let ([base, new], key) = (times.map(|it| amount_json(it, unit)), |name| amount_key(name, unit));
            json!({"name": name, "depth": depth, key("base"): base, key("new"): new})
        };
        Ok(json!({"nodes": nodes.into_iter().map(node).collect::<Json>()}))
    })
}
