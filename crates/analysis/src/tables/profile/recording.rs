//! How a profile was made, and what that cost and lost.

use steplens_model::{PS_PER_US, Ps};

use super::NO_PROFILE;
use crate::sampled::Sampled;
use crate::sampled::summary::ProfileSummary;
use crate::table::send;
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "recording",
    about: "Each known fact of how the samples were taken, what that cost, and what was lost",
    columns: &[
        Column::new("name", Unit::Text, "The fact, which ends in its unit if it has one"),
        Column::new("value", Unit::Text, "Its value, as text"),
    ],
    settings: &[],
    needs_arguments: false,
    when_empty: NO_PROFILE,
    rows,
};

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let ranks = query.summarize(|view| Sampled::of(view).as_ref().map(ProfileSummary::of))?;
    let Some(ProfileSummary { recorder, python, .. }) = ProfileSummary::merge(ranks.into_iter().flatten().collect())
    else {
        return Ok(());
    };
    let count = |count: Option<u64>| count.map(|count| count.to_string());
    let time = |time: Option<Ps>| time.map(|time| (time / PS_PER_US).to_string());
    let facts = [
        ("command", Some(recorder.command_line())),
        ("recorder", Some(recorder.name.clone())),
        ("python", python),
        ("rate_hz", count(recorder.rate_hz.map(u64::from))),
        ("duration_us", time(recorder.duration)),
        ("paused_us", time(recorder.paused)),
        ("samples", count(recorder.samples)),
        ("torn", count(recorder.torn)),
        ("late", count(recorder.late)),
        ("lost_allocations", count(recorder.lost_allocations)),
        ("recorder_cpu_us", time(recorder.cpu)),
        ("recorder_peak_bytes", count(recorder.peak_bytes)),
        ("finished", Some((!recorder.is_unfinished).to_string())),
        ("exit_status", recorder.status.map(|status| status.to_string())),
    ];
    let row = |(name, value): (&'static str, Option<String>)| {
        Some([Value::Text(name.into()), Value::Text(value.filter(|value| !value.is_empty())?.into())])
    };
    send(facts.into_iter().filter_map(row), sink)
}
