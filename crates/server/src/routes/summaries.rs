//! The routes that sum up a run in one reply, which the router keeps.

use serde_json::Value as Json;
use steplens_analysis::{Report, Selection};

use super::tables::MAX_PAGE;
use crate::open_run::OpenRun;
use crate::params::Params;
use crate::refusal::Refusal;
use crate::{flames, stacks};

pub fn report(run: &OpenRun, params: &Params) -> Result<Json, Refusal> {
    let top = params.number("limit", 0..=MAX_PAGE)?.unwrap_or(Report::USUAL_TOP);
    let mut reply = steplens_output::report_json(&Report::new(&run.query(&params.selection()?, &params.cancel)?, top)?);
    if run.is_large() {
        reply["large"] = true.into();
    }
    Ok(reply)
}

pub fn available(run: &OpenRun, params: &Params) -> Result<Json, Refusal> {
    let mut reply = serde_json::json!({"tables": run.available(&params.cancel)?});
    if run.is_large() {
        reply["sampled"] = true.into();
    }
    Ok(reply)
}

pub fn flame(run: &OpenRun, params: &Params) -> Result<Json, Refusal> {
    let selection = params.selection()?;
    let query = run.query(&selection, &params.cancel)?;
    let kinds =
        if selection.ranks.is_some() { flames::kinds(&query)?.into() } else { run.flame_kinds(&params.cancel)? };
    let by = params.choice("by", kinds.iter().map(|(name, by)| (name.as_str(), *by)))?;
    Ok(by.reply(&by.nodes(&query, params.choice("direction", flames::DIRECTIONS)?)?))
}

pub fn stacks(run: &OpenRun, params: &Params) -> Result<Json, Refusal> {
    Ok(stacks::offers(&run.query(&Selection::default(), &params.cancel)?)?)
}

pub fn call_graph(run: &OpenRun, params: &Params) -> Result<Json, Refusal> {
    Ok(stacks::call_graph(&run.query(&params.selection()?, &params.cancel)?, params.settings())?)
}
