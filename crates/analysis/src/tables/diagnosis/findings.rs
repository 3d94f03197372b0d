//! The findings of the report, as a table.

use crate::activity::Activity;
use crate::diagnosis::{Diagnosis, Finding, findings};
use crate::table::send;
use crate::{Column, Line, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "findings",
    about: "Each loss worth acting on, the costliest first",
    columns: &[
        Column::new("kind", Unit::Text, "The rule that found it"),
        Column::new(
            "cost_fraction",
            Unit::Fraction,
            "The share of the wall time that fixing it could win; 0 for a leak",
        ),
        Column::new("message", Unit::Text, "The finding in one line"),
        Column::new("source", Unit::Text, "`file:line` of the code that most of it is in"),
        super::FUNCTION,
        Column::detail("call", Unit::Text, "The call, the op or the kernel that takes most of the time there"),
        Column::detail("rank", Unit::Number, "The rank that causes it, if one stands out"),
        Column::detail("step", Unit::Number, "The step that it is in, if it is mostly in one"),
        Column::detail("start_us", Unit::Time, "The start of a telling stretch"),
        Column::detail("duration_us", Unit::Time, "The length of that"),
        Column::detail("evidence", Unit::Text, "What was seen"),
        Column::detail("advice", Unit::Text, "One thing to try"),
        Column::detail("code", Unit::Text, "The text of that line, if a profile holds it"),
    ],
    settings: &[],
    needs_arguments: false,
    when_empty: "no loss of 5% or more was found",
    rows: |query, _, sink| {
        let has_several = query.run.ranks().into_iter().filter(|&rank| query.has_rank(rank)).count() > 1;
        let ranks = query.summarize(|view| Diagnosis::of(view, &Activity::of_rank(view), has_several))?;
        send(findings(query, ranks)?.iter().map(cells), sink)
    },
};

fn cells(finding: &Finding) -> [Value<'_>; 13] {
    let line = finding.line.as_ref();
    [
        Value::Text(finding.kind.into()),
        Value::real(Some(finding.cost_fraction)),
        Value::Text(finding.message().into()),
        Value::text(line.map(Line::source)),
        Value::text(line.and_then(|line| line.function.as_deref())),
        Value::text(finding.call.as_deref()),
        Value::integer(finding.rank),
        Value::integer(finding.step.map(|step| step as u64)),
        Value::time(finding.example.map(|(start, _)| start)),
        Value::time(finding.example.map(|(start, end)| end - start)),
        Value::Text(finding.evidence.join(" ").into()),
        Value::Text(finding.advice.as_str().into()),
        Value::text(finding.code.as_deref()),
    ]
}
