//! Collectives between TPU slices: how much time the program leaves each, and how long it waits for it.

use std::cmp::Reverse;
use std::io;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::{Interval, LabelId, Ps, Track, WidePs};

use super::transfer_ops::{self, Part, TransferOp};
use crate::merge::{Merge, merge_by_key};
use crate::table::send;
use crate::view::View;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "dcn-collectives",
    about: "Each Megascale collective between TPU slices, as means over all cores, by total stall",
    columns: &COLUMNS,
    settings: &[],
    needs_arguments: true,
    when_empty: "no TPU both began and ended a Megascale transfer; those occur only in a job on several slices",
    rows: |query, _, sink| {
        let mut rows = Vec::from_iter(merge_by_key(query.try_summarize(summarize)?.into_iter().flatten()));
        rows.sort_unstable_by(|a, b| (Reverse(a.1.stall()), &a.0).cmp(&(Reverse(b.1.stall()), &b.0)));
        send(rows.iter().map(|(name, collective)| collective.cells(name)), sink)
    },
};

const COLUMNS: [Column; 20] = [
    Column::new("name", Unit::Symbol, "Its rendezvous"),
    Column::new("type", Unit::Text, "Such as `ALL_REDUCE` or `ONE_TO_ONE`"),
    Column::new("count", Unit::Count, "How often it ran, on all cores together"),
    Column::new(
        "slack_us",
        Unit::Time,
        "From its send to the start of its recv-done, without all transfer ops between",
    ),
    Column::new("stall_us", Unit::Time, "Time in its send, send-done, recv and recv-done"),
    Column::new("observed_us", Unit::Time, "From the start of its send to the end of its recv-done"),
    Column::new("size_bytes", Unit::Bytes, "What one core sends over the network, by its type, shape and group"),
    Column::new(
        "required_bytes_per_s",
        Unit::ByteRate,
        "Its size over its slack: what would hide it behind other work",
    ),
    Column::new(
        "actual_bytes_per_s",
        Unit::ByteRate,
        "Its size over its observed time; the network was at least this fast",
    ),
    Column::detail("send", Unit::Text, "The name of its send"),
    Column::detail("recv", Unit::Text, "The name of its recv-done"),
    Column::detail("total_stall_us", Unit::Time, "The sum of its stalls"),
    Column::detail("send_us", Unit::Time, "Time in its send"),
    Column::detail("send_done_us", Unit::Time, "Time in its send-done"),
    Column::detail("recv_us", Unit::Time, "Time in its recv"),
    Column::detail("recv_done_us", Unit::Time, "Time in its recv-done"),
    Column::detail("hlo_op", Unit::Text, "The same as `recv`"),
    Column::detail("program_id", Unit::Id, "Its program"),
    Column::detail("start_us", Unit::Time, "The start of the run of it that stalled longest"),
    Column::detail("duration_us", Unit::Time, "The observed time of that run"),
];

/// Sums over runs of a collective.
#[derive(Serialize, Deserialize)]
struct Collective<Text> {
    count: u64,
    slack: WidePs,
    observed: WidePs,
    /// For each [`Part`].
    stalls: [WidePs; 4],
    bytes: Option<u128>,
    /// The stall, start and length of the run that stalled longest.
    worst: (WidePs, Reverse<WidePs>, Ps),
    program: Option<u64>,
    /// Its type, send and recv-done.
    names: [Text; 3],
}

impl<Text> Merge for Collective<Text> {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.slack += other.slack;
        self.observed += other.observed;
        self.stalls = std::array::from_fn(|part| self.stalls[part] + other.stalls[part]);
        self.bytes = self.bytes.zip(other.bytes).map(|(a, b)| a.saturating_add(b));
        self.worst = self.worst.max(other.worst);
    }
}

/// One run of a collective on one core.
struct Run {
    /// Its position on the track, label and start.
    send: (usize, LabelId, Ps),
    /// The core's time in transfer ops before the send.
    stalled_before: WidePs,
    stalls: [Option<Ps>; 4],
    /// Its label and times, and the slack.
    recv_done: Option<(LabelId, Interval, WidePs)>,
}

fn summarize(view: &View<'_>) -> io::Result<Vec<(String, Collective<String>)>> {
    let (trace, ops) = (view.trace, transfer_ops::read(view)?);
    let mut found = Vec::new();
    for track in trace.tracks.iter().filter(|track| !ops.is_empty() && transfer_ops::is_op_line(trace, track)) {
        let selected = runs(track, &ops).into_iter().filter(|run| view.has_span(track, run.send.0));
        found.extend(selected.filter_map(|run| {
            let ((_, send_label, start), (recv_label, done, slack)) = (run.send, run.recv_done?);
            let (send, recv) = (&ops[&send_label], &ops[&recv_label]);
            // A callback into Python also sends and receives, but has no type.
            let kind = send.kind.as_deref()?;
            let stalls = run.stalls.map(|stall| stall.unwrap_or(0).into());
            let collective = Collective {
                count: 1,
                slack,
                observed: (done.end - start).into(),
                stalls,
                bytes: recv.bytes.and_then(|received| sent_bytes(kind, received.into(), send.group)),
                worst: (stalls.iter().sum(), Reverse(view.since_start(start)), done.end - start),
                program: send.program,
                names: [kind, trace.catalog.name(send_label), trace.catalog.name(recv_label)],
            };
            Some((send.rendezvous.as_deref()?, collective))
        }));
    }
    let owned = |(name, c): (&str, Collective<&str>)| {
        let Collective { count, slack, observed, stalls, bytes, worst, program, names } = c;
        let names = names.map(str::to_owned);
        (name.to_owned(), Collective { count, slack, observed, stalls, bytes, worst, program, names })
    };
    Ok(merge_by_key(found).into_iter().map(owned).collect())
}

fn runs(track: &Track, ops: &HashMap<LabelId, TransferOp>) -> Vec<Run> {
    // For each rendezvous, its last run and the length of a recv that no recv-done has ended yet.
    let mut states: HashMap<_, (Option<usize>, Option<Ps>)> = HashMap::default();
    let (mut runs, mut stalled) = (Vec::<Run>::new(), 0);
    for (span, label, interval) in track.spans.sound() {
        let Some(op) = ops.get(&label) else { continue };
        if let Some(rendezvous) = &op.rendezvous {
            let (last, receiving) = states.entry((op.program, rendezvous)).or_default();
            if op.part == Part::Send {
                *last = Some(runs.len());
                let send = (span, label, interval.start);
                runs.push(Run { send, stalled_before: stalled, stalls: [None; 4], recv_done: None });
            }
            let run = last.map(|run| &mut runs[run]).filter(|run| run.stalls[op.part as usize].is_none());
            match (op.part, run) {
                (Part::Recv, _) => *receiving = Some(interval.duration()),
                (part, Some(run)) => {
                    run.stalls[part as usize] = Some(interval.duration());
                    if part == Part::RecvDone {
                        let slack = WidePs::from(interval.start - run.send.2) - (stalled - run.stalled_before);
                        run.stalls[Part::Recv as usize] = receiving.take();
                        run.recv_done = Some((label, interval, slack.max(0)));
                    }
                }
                _ => {}
            }
        }
        stalled += WidePs::from(interval.duration());
    }
    runs
}

fn sent_bytes(kind: &str, received: u128, group: Option<u64>) -> Option<u128> {
    let group = group.map(u128::from).filter(|&group| group > 0);
    let to_peers = group.map(|group| received * (group - 1));
    match kind {
        "ONE_TO_ONE" => Some(received),
        "REDUCE_SCATTER" => to_peers,
        "ALL_GATHER" | "ALL_TO_ALL" => Some(to_peers? / group?),
        "ALL_REDUCE" => Some(2 * to_peers? / group?),
        _ => None,
    }
}

impl Collective<String> {
    fn stall(&self) -> WidePs {
        self.stalls.iter().sum()
    }

    fn cells<'a>(&'a self, name: &'a str) -> [Value<'a>; COLUMNS.len()] {
        let count = i128::from(self.count);
        let bytes = self.bytes.and_then(|bytes| i128::try_from(bytes).ok());
        let [kind, send, recv] = self.names.each_ref().map(|name| Value::Text(name.into()));
        let [in_send, in_send_done, in_recv, in_recv_done] = self.stalls.map(|stall| Value::Time(stall / count));
        let (_, Reverse(start), duration) = self.worst;
        [
            Value::Text(name.into()),
            kind,
            Value::Integer(count),
            Value::Time(self.slack / count),
            Value::Time(self.stall() / count),
            Value::Time(self.observed / count),
            Value::integer(bytes.map(|bytes| bytes / count)),
            Value::rate(bytes, Some(self.slack)),
            Value::rate(bytes, Some(self.observed)),
            send,
            recv.clone(),
            Value::Time(self.stall()),
            in_send,
            in_send_done,
            in_recv,
            in_recv_done,
            recv,
            Value::id(self.program),
            Value::Time(start),
            Value::Time(duration.into()),
        ]
    }
}
