//! Every span, as a stream of rows for tools such as DuckDB.

use std::borrow::Cow;
use std::ops::ControlFlow;

use steplens_model::{Layout, LinkSpace, Mark, Track};

use super::RANK;
use crate::nesting::Depth;
use crate::view::View;
use crate::{Column, Error, RowSink, Setting, Table, Takes, Unit, Value, demangle};

pub static TABLE: Table = Table {
    name: "events",
    about: "Every span and instant, track by track, in time order",
    columns: &COLUMNS,
    settings: &[ARGS],
    needs_arguments: false,
    when_empty: "the trace has no spans",
    rows: |query, options, sink| query.visit(|view| send_rank(view, options.is_on(ARGS), sink)),
};

const ARGS: Setting = Setting {
    needs_arguments: true,
    ..Setting::new("args", Takes::Flag, "Fill the `args` column, which reads each event again")
};

const COLUMNS: [Column; 17] = [
    RANK,
    Column::detail("device", Unit::Text, "The device that it is on; null on the host"),
    Column::new("track", Unit::Text, "Its thread, stream or line"),
    Column::new("kind", Unit::Text, "What it is, in the same words for every producer"),
    Column::new("name", Unit::Symbol, "Its name, demangled"),
    Column::new("start_us", Unit::Time, "Its start, after the start of the run; null if that was lost"),
    Column::new("duration_us", Unit::Time, "Its duration, as recorded"),
    Column::detail("step", Unit::Number, "The step that launched it, else the one under way when it began"),
    Column::detail("depth", Unit::Number, "How many spans of its thread are open around it"),
    Column::detail("suspect", Unit::Text, "Why other tables do not use its times, if they do not"),
    Column::detail("track_id", Unit::Number, "Tells the tracks of a rank apart, since names repeat"),
    Column::detail("process", Unit::Text, "The process or the plane of its track"),
    Column::detail("category", Unit::Text, "The producer's own category"),
    Column::detail("launch_id", Unit::Id, "Shared by a launch and the work that it started, within a rank"),
    Column::detail("op", Unit::Text, "The framework op that the producer tied it to"),
    Column::detail("hlo_op", Unit::Text, "The XLA instruction that it belongs to"),
    Column::detail("args", Unit::Text, "All its arguments as a JSON object, with `--set args=true`"),
];

fn send_rank(view: &View<'_>, with_arguments: bool, sink: &mut dyn RowSink) -> Result<ControlFlow<()>, Error> {
    let trace = view.trace;
    let catalog = &*trace.catalog;
    let mut names: Vec<Option<Cow<'_, str>>> = vec![None; catalog.labels().len()];
    let mut tracks: Vec<(&Track, i128)> = trace.tracks.iter().zip(0..).collect();
    tracks.sort_by_key(|(track, _)| (trace.processes[track.process].sort_index, track.process, track.sort_index));

    for (track, track_id) in tracks {
        let (spans, mut depths, mut near) = (&track.spans, Depth::default(), 0);
        let mut launches = spans.links.iter().filter(|link| link.space == LinkSpace::LAUNCH).peekable();
        for index in 0..spans.len() {
            let (label, mark) = (&catalog[spans.label[index]], spans.mark[index]);
            let depth = (mark == Mark::Sound && track.layout == Layout::Nested)
                .then(|| depths.next(spans.interval(index)) as u64);
            let launch = std::iter::from_fn(|| launches.next_if(|link| link.span as usize == index)).last();
            if !view.has_span(track, index) {
                continue;
            }
            let source = trace.arguments_on(track).filter(|_| with_arguments);
            let arguments =
                source.map(|source| source.arguments(spans.source.get(index))).transpose().map_err(Error::Input)?;
            let name = names[spans.label[index] as usize].get_or_insert_with(|| demangle(&catalog[label.name]));
            let row: [Value<'_>; COLUMNS.len()] = [
                Value::Integer(view.rank.into()),
                Value::text(track.device.map(|device| trace.devices[device].name.as_str())),
                Value::Text(track.name.as_str().into()),
                Value::Text(label.kind.name().into()),
                Value::Text(Cow::Borrowed(name)),
                Value::time(mark.has_start().then(|| view.since_start(spans.start[index]))),
                Value::Time(spans.duration[index].into()),
                Value::integer(view.step_index.step_near(track, index, &mut near).map(|step| step.position() as u64)),
                Value::integer(depth),
                Value::text(mark.name()),
                Value::Integer(track_id),
                Value::Text(trace.processes[track.process].name.as_str().into()),
                Value::text(catalog.optional(label.category)),
                Value::id(launch.map(|link| link.id)),
                Value::text(catalog.optional(label.op)),
                Value::text(label.hlo.map(|hlo| &catalog[catalog[hlo].name])),
                Value::text(arguments.map(|arguments| serde_json::Value::Object(arguments).to_string())),
            ];
            if sink.row(&row).map_err(Error::Output)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
    }
    Ok(ControlFlow::Continue(()))
}
