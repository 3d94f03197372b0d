//! Calls of `tf.function`, by whether they traced, ran eagerly or ran a graph.

use std::cmp::Reverse;
use std::io;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use steplens_model::{Attribute, Label, Track, WidePs};

use crate::input::probe;
use crate::merge::{Merge, merge_by_key};
use crate::nesting::share_out;
use crate::relay::{Word, optional_word};
use crate::table::send;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "tf-functions",
    about: "Each `tf.function`, over all ranks, by self time",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no call of a `tf.function` began and ended while TensorFlow's profiler recorded the host",
    rows: |query, _, sink| {
        let mut rows = Vec::from_iter(query.sum(summarize)?);
        rows.sort_unstable_by(|a, b| (Reverse(a.1.own()), &a.0).cmp(&(Reverse(b.1.own()), &b.0)));
        send(rows.iter().map(|(name, function)| function.cells(name)), sink)
    },
};

const COLUMNS: [Column; 11] = [
    Column::new("name", Unit::Symbol, "The function's name"),
    Column::new("calls", Unit::Count, "How often it was called"),
    Column::new("traces", Unit::Count, "How often it had been traced since its process began, on the rank with most"),
    Column::new("self_us", Unit::Time, "The time of its calls, without the functions that they call"),
    Column::new("traced_us", Unit::Time, "The part of that in calls that traced it"),
    Column::new("eager_us", Unit::Time, "The part in calls that ran it eagerly"),
    Column::new("compiled_us", Unit::Time, "The part in calls that ran a graph from before"),
    Column::new("expensive_fraction", Unit::Fraction, "The share of traced and eager calls in its self time"),
    Column::new("compiler", Unit::Text, "`xla`, `other` or `mixed`"),
    Column::detail("traced_calls", Unit::Count, "The calls that traced it"),
    Column::detail("eager_calls", Unit::Count, "The calls that ran it eagerly"),
];

const TRACED: usize = 0;
const EAGER: usize = 1;
const COMPILED: usize = 2;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Function {
    /// For each mode.
    calls: [u64; 3],
    times: [WidePs; 3],
    traces: Option<u64>,
    #[serde(deserialize_with = "optional_word")]
    compiler: Option<Word>,
}

impl Merge for Function {
    fn merge(&mut self, other: Self) {
        self.calls = std::array::from_fn(|mode| self.calls[mode] + other.calls[mode]);
        self.times = std::array::from_fn(|mode| self.times[mode] + other.times[mode]);
        self.traces = self.traces.max(other.traces);
        self.compiler = self.compiler.into_iter().chain(other.compiler).reduce(|a, b| if a == b { a } else { "mixed" });
    }
}

fn summarize(view: &View<'_>) -> io::Result<Vec<(String, Function)>> {
    let trace = view.trace;
    let labels = probe::labels_with(view, Attribute::FunctionMode, |mode| mode.text().map(drop))?;
    let labels: HashSet<&Label> = labels.keys().map(|&label| &trace.catalog[label]).collect();
    let spans = view.find(Track::is_thread, |label| labels.contains(label));
    let wanted = [Attribute::FunctionMode, Attribute::Named("tracing_count")];
    let calls = trace.map_attributes(&spans, &wanted, |span, values| {
        let text = values[0].text()?;
        let (how, compiler) = text.split_once('-').unwrap_or((&text, ""));
        let mode = [("traced", TRACED), ("eager", EAGER)].iter().find(|mode| mode.0 == how).map_or(COMPILED, |m| m.1);
        let compiler = (!compiler.is_empty()).then_some(if compiler == "xla" { "xla" } else { "other" });
        let mut call = Function { traces: values[1].unsigned(), compiler, ..Function::default() };
        call.calls[mode] = 1;
        Some((span, mode, call))
    })?;
    let mut calls: Vec<_> = calls.into_iter().flatten().collect();
    for of_track in calls.chunk_by_mut(|a, b| a.0.track == b.0.track) {
        let intervals: Vec<_> = of_track.iter().map(|&(span, ..)| view.interval(span)).collect();
        share_out(intervals.into_iter().enumerate(), |position, part| {
            let (_, mode, call) = &mut of_track[position];
            call.times[*mode] += WidePs::from(part.duration());
        });
    }
    let by_name = merge_by_key(calls.into_iter().map(|(span, _, call)| (trace.name(span), call)));
    Ok(by_name.into_iter().map(|(name, function)| (name.to_owned(), function)).collect())
}

impl Function {
    fn own(&self) -> WidePs {
        self.times.iter().sum()
    }

    fn cells<'a>(&self, name: &'a str) -> [Value<'a>; COLUMNS.len()] {
        [
            Value::Text(name.into()),
            Value::Integer(self.calls.iter().sum::<u64>().into()),
            Value::integer(self.traces),
            Value::Time(self.own()),
            Value::Time(self.times[TRACED]),
            Value::Time(self.times[EAGER]),
            Value::Time(self.times[COMPILED]),
            Value::fraction(Some(self.times[TRACED] + self.times[EAGER]), self.own()),
            Value::text(self.compiler),
            Value::Integer(self.calls[TRACED].into()),
            Value::Integer(self.calls[EAGER].into()),
        ]
    }
}
