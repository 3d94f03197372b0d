//! Time per line of the user's code.

use std::cmp::Reverse;

use foldhash::HashMap;
use steplens_model::code::Frame;
use steplens_model::{Framework, Interval, Kind, KindSet, Label, LabelId, Layout, SpanRef, Track, WidePs};

use crate::calls::is_call;
use crate::diagnosis::scene::Scene;
use crate::diagnosis::signs::Sign;
use crate::diagnosis::{Line, how_to_get_lines};
use crate::nesting::share_out;
use crate::query::View;
use crate::rules::Class;
use crate::table::send;
use crate::totals::{Merge, merge_by_key};
use crate::work::sum;
use crate::{Column, Error, Options, Query, RowSink, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "lines",
    about: "Each line of the user's code, over all threads and ranks, with its time on the host and on the devices",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "nothing ran in the trace",
    rows,
};

const COLUMNS: [Column; 16] = [
    Column::new("file", Unit::Text, "As the trace has it; null for the time that has no line"),
    Column::new("line", Unit::Number, "The statement for XLA's ops, and the start of the function for a traced call"),
    Column::new("function", Unit::Text, "The function that it is in"),
    Column::new("device_us", Unit::Time, "The device work that it launched, with the backward pass of that"),
    Column::new("python_us", Unit::Time, "In Python code: its own, and that of the frameworks that it calls"),
    Column::new("native_us", Unit::Time, "In ops, built-in functions and calls of a runtime, or in XLA's ops on a CPU"),
    Column::new("wait_us", Unit::Time, "Sleeping, or waiting for a device, a lock, a thread or a collective"),
    Column::new(
        "time_fraction",
        Unit::Fraction,
        "Its share of all device time; without a device, of all time but waiting",
    ),
    Column::detail("host_us", Unit::Time, "The sum of its times on the host"),
    Column::detail("source", Unit::Text, "`file:line`"),
    Column::detail("system_us", Unit::Time, "In the operating system; null, since traces do not tell"),
    Column::detail("alloc_bytes", Unit::Bytes, "Host memory that it allocated; null for a framework's trace"),
    Column::detail("copy_bytes", Unit::Bytes, "Host memory that it copied; null for a framework's trace"),
    Column::detail("leak", Unit::Flag, "Whether what it allocates keeps growing; null for a framework's trace"),
    Column::detail("nrt_us", Unit::Time, "In AWS Neuron's runtime; null without Neuron data"),
    Column::detail("neuroncore_us", Unit::Time, "On NeuronCores; null without Neuron data"),
];

#[derive(Clone, Copy, Default)]
struct Times {
    device: Option<WidePs>,
    /// Python, native and waiting.
    host: Option<[WidePs; 3]>,
}

impl Merge for Times {
    fn merge(&mut self, other: Self) {
        self.device = sum(self.device, other.device);
        self.host =
            self.host.into_iter().chain(other.host).reduce(|a, b| std::array::from_fn(|part| a[part] + b[part]));
    }
}

fn of_rank(view: &View<'_>) -> Vec<(Option<Line>, Times)> {
    let (scene, catalog) = (Scene::new(view, &[]).with_all_sites(), &*view.trace.catalog);
    let part_of = |(label, id): (&Label, LabelId)| match (scene.sign(id), label.kind) {
        (Some(Sign::Wait | Sign::Sync), _) => 2,
        _ if view.rules.classify(label, catalog) == Some(Class::Communication) => 2,
        (_, Kind::Annotation) => 0,
        (_, Kind::Frame) if Frame::parse(&catalog[label.name]).is_some() || catalog[label.name].starts_with("nn.") => 0,
        _ => 1,
    };
    let parts: Vec<usize> = catalog.labels().iter().zip(0..).map(part_of).collect();
    let mut times: HashMap<Option<LabelId>, Times> = HashMap::default();
    for (line, track) in
        view.trace.tracks.iter().zip(0..).filter(|(line, _)| line.is_thread() || Track::is_device_work(line))
    {
        // A pool's own spans only wrap the ops that it runs.
        let is_pool = line.kinds.contains(Kind::HloOp) && !line.kinds.contains(Kind::Frame);
        let counts =
            |kind| if line.device.is_some() || is_pool { KindSet::DEVICE_WORK.contains(kind) } else { is_call(kind) };
        let spans = view
            .spans(line)
            .filter(|&(_, label, _)| counts(catalog[label].kind))
            .map(|(span, label, time)| ((span, label), time));
        let mut charge = |(span, label): (usize, LabelId), time: Interval| {
            let (times, time) = (
                times.entry(scene.site(SpanRef { track, span: span as u32 })).or_default(),
                WidePs::from(time.duration()),
            );
            match line.device {
                Some(_) => *times.device.get_or_insert(0) += time,
                None => times.host.get_or_insert_default()[parts[label as usize]] += time,
            }
        };
        match line.layout {
            Layout::Nested => share_out(spans, charge),
            _ => spans.for_each(|(span, time)| charge(span, time)),
        }
    }
    times.into_iter().map(|(site, times)| (site.and_then(|site| scene.line(site)), times)).collect()
}

fn rows(query: &Query<'_>, _: &Options, sink: &mut dyn RowSink) -> Result<(), Error> {
    let has_frames = |view: &View<'_>| view.trace.tracks.iter().any(|track| track.kinds.contains(Kind::Frame));
    let (ranks, has_frames): (Vec<_>, Vec<_>) =
        query.summarize(|view| (of_rank(view), has_frames(view)))?.into_iter().unzip();
    let (mut lines, has_frames) =
        (Vec::from_iter(merge_by_key(ranks.into_iter().flatten())), has_frames.contains(&true));
    let has_device = lines.iter().any(|(_, times)| times.device.is_some());
    let working = |times: &Times| times.host.map_or(0, |[python, native, _]| python + native);
    let weight = |times: &Times| if has_device { times.device.unwrap_or(0) } else { working(times) };
    lines.sort_by(|(a, first), (b, second)| {
        let order = |times: &Times| Reverse((times.device.unwrap_or(0) + working(times), times.host));
        (order(first), a).cmp(&(order(second), b))
    });
    let all: WidePs = lines.iter().map(|(_, times)| weight(times)).sum();
    let unplaced: WidePs = lines.iter().filter(|(line, _)| line.is_none()).map(|(_, times)| weight(times)).sum();
    let framework = query.files().find_map(|file| file.info.framework);
    if unplaced > 0 && unplaced * 100 >= all {
        let how = match framework {
            _ if has_frames => {
                "; it was launched before the recording, or ran in no function of yours that was traced".to_owned()
            }
            framework => framework.map(|it| format!("; {}", how_to_get_lines(it))).unwrap_or_default(),
        };
        let place = if has_device { "device" } else { "host" };
        query.remarks.note(format!("{}% of the {place} time has no line{how}", unplaced * 100 / all));
    }
    if unplaced < all && has_frames && framework == Some(Framework::PyTorch) {
        query
            .remarks
            .note("PyTorch's stacks place time by function, not by statement: a line is where its function begins");
    }
    let cells = lines.iter().map(|(line, times)| {
        let (line, part) = (line.as_ref(), |part: usize| Value::time(times.host.map(|host| host[part])));
        let mut row = vec![
            Value::text(line.map(|line| line.file.as_str())),
            Value::integer(line.map(|line| line.line)),
            Value::text(line.and_then(|line| line.function.as_deref())),
            Value::time(times.device),
            part(0),
            part(1),
            part(2),
            Value::fraction(Some(weight(times)), all),
            Value::time(times.host.map(|host| host.iter().sum::<WidePs>())),
            Value::text(line.map(|line| format!("{}:{}", line.file, line.line))),
        ];
        row.resize(COLUMNS.len(), Value::Null);
        row
    });
    send(cells, sink)
}
