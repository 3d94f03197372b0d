//! PyTorch's memory snapshots. `tests/peers` has those that Python itself pickles.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::events::{op, rank_trace, trace};
use crate::support::viewer::Viewer;
use crate::support::{Folder, gzip, pick, zstd};

const NOW: i64 = 1_700_000_000_000_000;

fn encode(value: &Value) -> Vec<u8> {
    let within = |open: &[u8], items: Vec<Vec<u8>>, close: u8| [open, &items.concat(), &[close]].concat();
    match value {
        Value::Number(number) => [&b"\x8a\x08"[..], &number.as_i64().unwrap().to_le_bytes()].concat(),
        Value::String(text) => [b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat(),
        Value::Array(items) => within(b"](", items.iter().map(encode).collect(), b'e'),
        Value::Object(map) => {
            within(b"}(", map.iter().flat_map(|(key, value)| [encode(&json!(key)), encode(value)]).collect(), b'u')
        }
        _ => b"N".to_vec(),
    }
}

pub fn pickle(value: &Value) -> Vec<u8> {
    [b"\x80\x02", &encode(value)[..], b"."].concat()
}

fn frames(line: i64) -> Value {
    json!([
        {"filename": "??", "line": 0, "name": "at::_ops::empty_memory_format::call(c10::ArrayRef<c10::SymInt>)"},
        {"filename": "??", "line": 0, "name": "at::_ops::addmm::call(at::Tensor const&)"},
        {"filename": "/e/site-packages/torch/nn/modules/linear.py", "line": 125, "name": "forward"},
        {"filename": "/job/model.py", "line": line, "name": "forward"},
        {"filename": "/job/train.py", "line": 1, "name": "<module>"},
    ])
}

/// One segment of 8 KiB has two blocks that are older than the history. A second segment comes and goes.
pub fn snapshot() -> Value {
    let entry = |time: i64, action: &str, address: i64, size: i64| json!({"action": action, "addr": address, "size": size, "time_us": NOW + time, "frames": frames(time)});
    let used = |size: i64, requested: i64, frames: Value| json!({"size": size, "requested_size": requested, "state": "active_allocated", "frames": frames});
    let free = |size: i64| json!({"size": size, "state": "inactive"});
    let weights = json!([{"filename": "/job/model.py", "line": 3, "name": "__init__"}]);
    json!({
        "segments": [{
            "device": 1, "address": 0x10000, "total_size": 8192,
            "blocks": [used(1024, 1000, weights), free(1024), used(2048, 2048, frames(10)), free(4096)],
        }],
        "device_traces": [[], [
            entry(10, "alloc", 0x10800, 2048),
            entry(20, "segment_alloc", 0x12000, 8192),
            entry(21, "alloc", 0x12000, 7168),
            {"action": "oom", "size": 1 << 20, "device_free": 5, "time_us": NOW + 25},
            entry(30, "free_requested", 0x12000, 7168),
            entry(31, "free_completed", 0x12000, 7168),
            entry(40, "free_completed", 0x10400, 1024),
            entry(50, "segment_free", 0x12000, 8192),
        ]],
    })
}

fn edited(edit: impl Fn(&mut Value)) -> Vec<u8> {
    let mut snapshot = snapshot();
    snapshot["device_traces"][1].as_array_mut().unwrap().iter_mut().for_each(edit);
    pickle(&snapshot)
}

#[test]
fn the_history_is_undone_from_the_dump() {
    let want = json!([
        [0, "begin", 2024, 8192, 0],
        [0, "allocate", 4072, 8192, 0],
        [10, "reserve", 4072, 16384, 4096.0 / 12288.0],
        [11, "allocate", 11240, 16384, 0.2],
        [15, "out-of-memory", 11240, 16384, 0.2],
        [21, "free", 4072, 16384, 4096.0 / 12288.0],
        [30, "free", 3048, 16384, 5120.0 / 13312.0],
        [40, "release", 3048, 8192, 0.2],
    ]);
    let bytes = pickle(&snapshot());
    for folder in [Folder::of(&bytes), Folder::of(gzip(&bytes)), Folder::of(zstd(&bytes))] {
        assert_eq!(
            folder.show("memory-timeline", "time_us action used_bytes reserved_bytes fragmentation_fraction"),
            want
        );
    }
}

#[test]
fn blocks_older_than_the_history_keep_their_lines() {
    let folder = Folder::of(pickle(&snapshot()));
    assert_eq!(
        folder.show("allocators", "allocator peak_bytes allocations frees failures"),
        json!([["GPU 1", 11240, 2, 2, 1]])
    );
    assert_eq!(
        folder.show("memory-peak", "op source size_bytes start_us"),
        json!([
            ["aten::addmm", "/job/model.py:21", 7168, 11],
            ["aten::addmm", "/job/model.py:10", 2048, 0],
            ["(not recorded)", null, 1024, null],
            ["__init__", "/job/model.py:3", 1000, null],
        ])
    );
    assert_eq!(folder.show("allocators --from 25us", "peak_bytes"), json!([[3048]]));
}

#[test]
fn times_and_the_whole_history_may_be_missing() {
    let untimed = Folder::of(edited(|entry| entry["time_us"] = Value::Null));
    assert_eq!(untimed.show("allocators", "peak_bytes peak_at_us"), json!([[11240, null]]));
    let table = Folder::of(pickle(&snapshot()["segments"])).json("show memory-peak .");
    assert_eq!(pick(&table, "source size_bytes"), json!([["/job/model.py:10", 2048], ["/job/model.py:3", 1000]]));
    assert!(table["notes"].to_string().contains("no history"));
}

#[test]
fn every_command_takes_a_snapshot() {
    let folder = Folder::of(pickle(&snapshot()));
    assert!(folder.run("report .").stdout.contains("`memory-peak`"));
    let tables = folder.json("tables .")["tables"]
        .as_array()
        .unwrap()
        .iter()
        .map(|table| table["name"].clone())
        .collect::<Vec<_>>();
    assert!(
        ["inputs", "allocators", "memory-timeline", "memory-peak"].iter().all(|&name| tables.contains(&json!(name)))
    );
    assert_eq!(folder.show("inputs", "format records duration_us"), json!([["snapshot", 12, 40]]));
    assert_eq!(folder.run("convert . --to html -o out.html").status, 0);
    let names: Vec<_> = Viewer::of(folder).tracks().iter().map(|track| track["name"].clone()).collect();
    assert_eq!(names, ["GPU 1 bytes in use", "GPU 1 bytes reserved"]);
}

#[test]
fn a_snapshot_joins_the_trace_with_its_rank_and_time() {
    let rank = |rank| rank_trace(rank, 2, [op("aten::mm", NOW - 100, 200)]);
    let folder =
        Folder::new().with("a.json", rank(0)).with("b.json", rank(1)).with("rank1.pickle", pickle(&snapshot()));
    assert_eq!(folder.show("allocators", "rank allocator peak_at_us"), json!([[1, "GPU 1 (rank1.pickle)", 125]]));
    assert_eq!(folder.show("inputs", "format rank"), json!([["chrome", 0], ["chrome", 1], ["snapshot", 1]]));
    assert_eq!(folder.json("report .")["ranks"], json!([0, 1]));
    assert_eq!(Viewer::of(folder).runs().as_array().unwrap().len(), 1);
}

#[test]
fn a_snapshot_that_does_not_belong_never_displaces_a_trace() {
    let older = Folder::new().with("job/trace.json", trace([op("aten::mm", NOW - 900, 200)]));
    let unranked = Folder::new().with("job/trace.json", rank_trace(0, 2, [op("aten::mm", NOW, 200)]));
    for folder in [older, unranked].map(|folder| folder.with("job/dump.pickle", pickle(&snapshot()))) {
        assert_eq!(folder.show("inputs", "format"), json!([["chrome"]]));
        assert!(
            folder.run("report job").stderr.contains("newest run, job; --run chooses among 1 other: job/dump.pickle")
        );
        assert_eq!(folder.show("allocators --run dump", "peak_bytes"), json!([[11240]]));
    }
}

#[test]
fn other_pickles_are_passed_over() {
    let transcript = pickle(&json!({"segments": [{"text": "hello"}]}));
    let folder = Folder::of(trace([op("aten::mm", 0, 5)])).with("words.pkl", transcript);
    folder.is_quiet();
    folder.run("report words.pkl").fails(1, "words.pkl: not a trace: it is a pickle, but no PyTorch memory snapshot");
}

#[test]
fn calls_in_a_pickle_are_not_made() {
    let whole = pickle(&snapshot());
    let with_call = [&whole[..whole.len() - 1], b"Vextra\ncos\nmkdir\n(Vmade\ntRs."].concat();
    let folder = Folder::of(with_call);
    assert_eq!(folder.show("allocators", "peak_bytes"), json!([[11240]]));
    assert!(!folder.path("made").exists());
}

#[test]
fn damage_and_bombs_name_the_file() {
    let whole = pickle(&snapshot());
    let after_snapshot = |rest: &[u8]| [&whole[..whole.len() - 1], b"Vpad\nV", &[b'x'; 4096], b"\ns", rest].concat();
    let fails = |bytes: &[u8], words: &str| {
        Folder::of(bytes)
            .run("report trace")
            .fails(1, &format!("trace: no event could be read: the memory snapshot {words}"))
    };
    fails(&whole[..whole.len() / 2], "is cut short at byte");
    fails(&after_snapshot(b"\xff"), "is damaged at byte");
    fails(&after_snapshot(b"\x8d\xff\xff\xff\xff\xff\xff\xff\xff"), "is cut short");
    fails(&after_snapshot(b"r\xff\xff\xff\xff."), "takes far more memory");
    let many = b"2".repeat(30_000);
    let entry = encode(&json!({"action": "alloc", "addr": 1, "size": 1}));
    fails(
        &after_snapshot(&[b"Vdevice_traces\n((", &entry[..], &many, b"l", &many, b"ls."].concat()),
        "refers to the same",
    );

    let deep = after_snapshot(&[&b"Vdeep\n]"[..], &b"\x85".repeat(200_000), b"s."].concat());
    assert_eq!(Folder::of(deep).show("allocators", "peak_bytes"), json!([[11240]]));
    Folder::of(edited(|entry| entry["size"] = json!(-1))).warns("dropped 7 records without an address or a size");
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_numbers_make_the_replay_fail(
        numbers in prop::collection::vec(prop::sample::select(&[0, 1, 512, 0x10000, 0x10400, -1, i64::MAX, i64::MIN][..]), 24),
    ) {
        let numbers = std::cell::RefCell::new(numbers);
        let folder = Folder::of(edited(|entry| {
            ["addr", "size", "time_us"].into_iter().for_each(|key| entry[key] = json!(numbers.borrow_mut().pop()))
        }));
        for table in ["memory-timeline", "memory-peak"] {
            prop_assert_eq!(folder.run(&format!("show {table} .")).status, 0);
        }
    }
}
