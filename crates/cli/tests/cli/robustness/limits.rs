//! Input at each limit of `docs/inputs.md`, and just past it. `damage.rs` has the expansion of compressed input and the
//! size of one Chrome event. The limits on stacks and on JSON's values take a gigabyte to reach, so they are tested
//! beside their code.

use std::fs::File;

use serde_json::{Value, json};
use steplens_activity::StreamBuilder;
use steplens_recording as wire;

use super::protobuf::{packets, pprof, slice, track};
use super::{answer, capped, show};
use crate::memory::snapshot::{pickle, snapshot};
use crate::support::events::*;
use crate::support::recording::{MAIN, Recording, State};
use crate::support::space::{Message, message};
use crate::support::viewer::Viewer;
use crate::support::{Folder, gzip, zstd};
use crate::tfprof::build::{context, node};

const MIB: usize = 1 << 20;

#[track_caller]
fn is_refused(folder: &Folder, words: &str) {
    let outcome = capped(folder, "report trace");
    outcome.fails(1, "trace: ");
    outcome.fails(1, words);
}

#[track_caller]
fn tells(folder: &Folder, words: &str) {
    let report = answer(folder, "report trace");
    let messages = json!([report["warnings"], report["notes"]]).to_string();
    assert!(messages.contains(words), "want `{words}`: {messages}");
}

fn count(rows: &Value) -> usize {
    rows.as_array().unwrap().len()
}

/// A file that takes no room: `head`, and then zeros.
fn sparse(head: impl AsRef<[u8]>, len: usize) -> Folder {
    let folder = Folder::of(head);
    File::options().write(true).open(folder.path("trace")).unwrap().set_len(len as u64).unwrap();
    folder
}

/// `head`, so many mebibytes of `filler`, and `tail`, in zstd.
fn packed(head: &str, filler: &str, mebibytes: usize, tail: &str) -> Folder {
    Folder::of([zstd(head), zstd(filler.repeat(MIB / filler.len())).repeat(mebibytes), zstd(tail)].concat())
}

#[test]
fn layers_of_compression() {
    let thrice = gzip(zstd(gzip(trace([kernel("k", 0, 1)]))));
    assert_eq!(show(&Folder::of(&thrice), "events", "name"), json!([["k"]]));
    is_refused(&Folder::of(gzip(thrice)), "compressed over and over");
}

#[test]
fn nesting_in_json() {
    for (depth, names) in [(128, json!([["first"], ["deep"]])), (129, json!([["first"]]))] {
        let deep = kernel("deep", 5, 1).arg("value", (0..depth).fold(json!(1), |inner, _| json!([inner])));
        let folder = Folder::of(rank_trace(0, 1, [kernel("first", 0, 1), deep]));
        assert_eq!(show(&folder, "events --set args=true", "name"), names);
    }
}

#[test]
fn entries_before_the_first_event() {
    let list = |entries: usize| format!("[{}{}{}]", "{},".repeat(entries), " ".repeat(MIB), kernel("k", 0, 1));
    assert_eq!(show(&Folder::of(list(9_999)), "events", "name"), json!([["k"]]));
    is_refused(&Folder::of(list(10_001)), "of no trace events");
}

#[test]
fn the_length_of_a_span_and_of_a_trace() {
    const LIMIT_US: i64 = (1 << 61) / 1_000_000;
    let spans = [(0, 5), (10, 5), (20, LIMIT_US), (30, LIMIT_US + 1), (LIMIT_US / 2, 5), (LIMIT_US + 1, 5)];
    let folder = Folder::of(trace(spans.into_iter().zip(1..).map(|((ts, dur), tid)| op("a", ts, dur).set("tid", tid))));
    assert_eq!(
        show(&folder, "events", "suspect"),
        json!([[null], [null], [null], ["left-open"], [null], ["no-start"]])
    );

    let mut it = Recording::new();
    it.main(5, State::Python, "11:main").skip(MAIN, LIMIT_US as u64 / 1000 - 6);
    it.main(1, State::Python, "12:main").main(1, State::Python, "13:main");
    assert_eq!(show(&it.folder(), "lines", "line"), json!([[11], [12]]));
    tells(&it.folder(), "dropped 1 record with an impossible time");
}

#[test]
fn more_events_than_a_line_can_hold() {
    // The limit of 2³² − 1 is in the same condition, but takes a file of 17 GB.
    let line = [0x22, 0].repeat(2 * MIB + 2);
    is_refused(
        &Folder::of(message().bytes(1, message().bytes(2, "/host:CPU").bytes(3, line))),
        "more than it can hold",
    );
}

#[test]
fn a_frame_of_a_stream() {
    let whole = StreamBuilder::default().kernel("k", 0, 1000, 2000).finish();
    let claims = |size: u32| Folder::of([&whole[..], &(size - 4).to_le_bytes(), &[0; 60]].concat());
    tells(&claims(1 << 30), "cut short inside its last frame");
    tells(&claims((1 << 30) + 1), "skipped 64 damaged bytes");
}

#[test]
fn a_packet_of_perfetto() {
    let whole = packets([track(1, 0, "t")].into_iter().chain(slice(1, "k", 1000, 2000))).0;
    let claims =
        |size: usize| Folder::of([&whole[..], &[0x0a], &message().always(1, size as i64).0[1..], &[0; 60]].concat());
    tells(&claims(256 * MIB), "cut short inside a packet");
    tells(&claims(256 * MIB + 1), "skipped bytes that are no packets in 1 place");

    let content = [zstd(vec![0; MIB]).repeat(256), zstd([0])].concat();
    tells(&Folder::of([whole, packets([message().bytes(133, content)]).0].concat()), "no packets in 1 place");
}

#[test]
fn measures_parts_and_inlined_calls_of_pprof() {
    let has =
        |folder: &Folder, measure: &str| capped(folder, &format!("show frames trace --set 'by={measure}'")).status == 0;
    let many = Folder::of(pprof(33, 65, [(0..33).fold(message(), |sample, _| sample.number(2, 1))]));
    assert_eq!((has(&many, "m31"), has(&many, "m32")), (true, false));
    assert_eq!(count(&show(&many, "frames", "function")), 64);

    let labelled = |n: i64| message().number(2, n + 1).bytes(3, message().number(1, n / 11 + 3).number(2, n % 11 + 10));
    let parts = Folder::of(pprof(1, 1, (0..33).map(labelled)));
    assert_eq!((has(&parts, "m0 (m3=m17)"), has(&parts, "m0 (m3=m18)")), (true, false));
}

#[test]
fn a_line_of_folded_stacks() {
    let first = "a;b 1\n".repeat(1000);
    is_refused(&sparse(&first, first.len() + 64 * MIB + 1), "has a line of more than 64 MiB");
    assert_eq!(show(&sparse(&first, first.len() + 64 * MIB), "inputs", "records dropped"), json!([[1001, 1]]));
}

#[test]
fn values_and_texts_of_a_pickle() {
    // Each place in the memo is a value.
    let remembers = |place: u32| {
        let rest = [b"(Vsegments\n]Vdevice_traces\n]u", &[b'.'][..]].concat();
        Folder::of([&b"}Vdevice_traces\n0V"[..], &[b'x'; 4096], b"\n0r", &place.to_le_bytes(), &rest].concat())
    };
    let most = (1 << 20) + 4121 - 5;
    assert_eq!(show(&remembers(most - 4), "inputs", "format"), json!([["snapshot"]]));
    is_refused(&remembers(most + 1), "takes far more memory");

    for (len, is_kept) in [(4096, true), (4097, false)] {
        let (mut snapshot, path) = (snapshot(), format!("{}.py", "a".repeat(len - 3)));
        snapshot["device_traces"][1][2]["frames"] = json!([{"filename": path, "line": 1, "name": "f"}]);
        assert_eq!(
            answer(&Folder::of(pickle(&snapshot)), "show memory-peak trace").to_string().contains(&path),
            is_kept
        );
    }
}

#[test]
fn texts_and_messages_of_a_recording() {
    let (mut it, name) = (Recording::new(), "f".repeat(4095));
    it.main(6, State::Python, &format!("11:{name}gh")).main(5, State::Python, &format!("21:{name}é"));
    it.batch.warnings = (0..101).map(|number| format!("warning {number}")).collect();
    assert_eq!(show(&it.folder(), "functions", "function"), json!([[format!("{name}g")], [name]]));
    assert_eq!(count(&answer(&it.folder(), "report trace")["warnings"]), 100);
}

/// Samples of 1 ms that take turns in two stacks of `depth` frames, which share none.
fn two_stacks(depth: u32, samples: u64) -> Folder {
    let mut it = Recording::new();
    it.stack("11:a");
    it.stack("21:b");
    it.batch.stacks.extend((3..=2 * depth).map(|id| wire::Stack { id, parent: id - 2, code: 2 - id % 2, line: 11 }));
    let sample = |n: u64| wire::Sample {
        thread: MAIN,
        stack: 2 * depth - n as u32 % 2,
        state: 0,
        start_ns: n * 1_000_000,
        duration_ns: 1_000_000,
    };
    it.batch.samples.extend((0..samples).map(sample));
    it.folder()
}

#[test]
fn sampled_frames_on_the_timeline_and_in_a_flame_graph() {
    let viewer = Viewer::of(two_stacks(513, 2));
    assert_eq!(viewer.tracks().iter().filter_map(|track| track["rows"].as_u64()).max(), Some(256));
    let flame = viewer.api("flame?by=wall");
    assert_eq!(flame["nodes"].as_array().unwrap().iter().filter_map(|node| node["depth"].as_u64()).max(), Some(512));
    tells(&two_stacks(250, 48_100), "the timeline shows one sample in 2");
}

/// A context of nodes that ran once, each with its stack.
fn with_stacks(stacks: impl Iterator<Item = Message>, path: &str) -> Folder {
    let nodes = stacks.zip(0..).map(|(stack, n)| node(&format!("n{n}"), "Add").field(10, stack).ran(0, n, 1));
    Folder::of(context(&Vec::from_iter(nodes)).bytes(4, message().number(1, 9).bytes(2, path)))
}

fn frames(lines: std::ops::Range<i64>) -> Message {
    lines.fold(message(), |stack, line| stack.bytes(1, message().number(2, line).number(6, 9).number(7, 1)))
}

#[test]
fn stacks_of_a_profile_context() {
    let deep = with_stacks([frames(1..1026)].into_iter(), "model.py");
    assert_eq!(
        show(&deep, "tfprof-code --set max_depth=2000", "depth").as_array().unwrap().last(),
        Some(&json!([1024]))
    );
    let long = with_stacks([frames(1..2)].into_iter(), &"a".repeat(4097));
    assert_eq!(show(&long, "lines", "file"), json!([["a".repeat(4096)]]));

    // Each has just over 4 MiB as text, so one is past the limit.
    let huge = with_stacks((1..=64).map(|first| frames(first..first + 1024)), &"a".repeat(4096));
    let lines = show(&huge, "lines", "line");
    assert_eq!(lines.as_array().unwrap().iter().filter(|row| row[0].is_number()).count(), 63);
}

#[test]
fn shapes_and_scopes_of_a_profile_context() {
    for (rank, is_known) in [(254, true), (255, false)] {
        let shape = message().bytes(2, (0..rank).fold(message(), |shape, _| shape.number(1, 7)));
        let taker = node("b", "Add").inputs(&[0]).field(14, message()).ran(0, 1, 1);
        let folder = Folder::of(context(&[node("a", "Const").field(15, shape), taker]));
        assert_eq!(show(&folder, "events --set args=true", "args").to_string().contains("7"), is_known);
    }
    let folder = Folder::of(context(&[node(&format!("{}op", "s/".repeat(257)), "Add").ran(0, 0, 1)]));
    assert_eq!(count(&show(&folder, "tfprof-scope --set max_depth=999", "depth")), 1 + 256 + 1);
}

#[test]
fn the_size_and_the_blank_lines_of_a_scalene_profile() {
    is_refused(&sparse(r#"{"alloc_samples": 1"#, 256 * MIB + 1), "larger than 256 MiB");
    for (last, note) in [(3, "the others are blank"), (4, "lacks too many lines")] {
        let mut profile = crate::scalene::profile();
        profile["files"]["/my job/a.py"]["lines"][2]["lineno"] = json!((1 << 22) + last);
        tells(&Folder::of(profile.to_string()), note);
    }
}

#[test]
fn a_value_of_neurons_profile_and_a_report_of_its_monitor() {
    is_refused(&packed(r#"{"trace_event": [{"name": ""#, "x", 256, r#""}]}"#), "a JSON value is larger than 256 MiB");
    let report = crate::neuron::monitor_report(50.0, "").to_string();
    let (head, tail) = (format!("{report}\n{{"), format!("{}\n{report}", &report[1..]));
    assert_eq!(show(&packed(&head, " ", 16, &tail), "inputs", "records dropped"), json!([[2, 1]]));
}
