//! A comparison of two runs as JSON.

use serde_json::{Value as Json, json};
use steplens_analysis::diff::{Change, Comparison, Diff, Verdict};

use super::{SCHEMA, amount_json, amount_key};

/// The whole comparison, with at most `limit` rows in each list.
pub fn diff_json(diff: &Diff, limit: usize) -> Json {
    let (key, amount) = (|name| amount_key(name, diff.unit), |amount| amount_json(amount, diff.unit));
    let change = |change: &Change| {
        json!({
            "name": change.name,
            key("delta"): amount(change.delta()),
            key("base"): amount(change.times[0]),
            key("new"): amount(change.times[1]),
            "file": change.line.as_ref().map(|line| &line.file),
            "line": change.line.as_ref().map(|line| line.line),
        })
    };
    let list = |changes: &[Change]| changes.iter().take(limit).map(change).collect::<Json>();
    let verdict = |kind: &Comparison| kind.verdict.unwrap_or(Verdict::Same).name();
    let kind = |kind: &Comparison| {
        let steps = kind.steps.each_ref().map(|steps| steps.iter().map(|&step| amount(step)).collect::<Json>());
        json!({
            "kind": kind.kind,
            "verdict": verdict(kind),
            "enough_steps": kind.verdict.is_some(),
            "change_fraction": kind.change_fraction(),
            key("base_mean"): amount(kind.means()[0]),
            key("new_mean"): amount(kind.means()[1]),
            key("base_steps"): steps[0],
            key("new_steps"): steps[1],
        })
    };
    json!({
        "schema": SCHEMA,
        "base": diff.runs[0],
        "new": diff.runs[1],
        "verdict": verdict(diff.main()),
        "enough_steps": diff.main().verdict.is_some(),
        "measure": diff.measure,
        "unit": diff.unit.name(),
        "whole_runs": diff.main().is_whole_run,
        "change_fraction": diff.main().change_fraction(),
        "changes": list(&diff.changes),
        "modules": list(&diff.modules),
        "ops": list(&diff.ops),
        "kernels": list(&diff.kernels),
        "kinds": diff.kinds.iter().map(kind).collect::<Json>(),
        "warnings": diff.messages.warnings,
        "notes": diff.messages.notes,
    })
}
