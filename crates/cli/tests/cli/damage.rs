//! Invalid input: repaired and counted where there is hope, refused by name where there is none.

use serde_json::json;

use crate::support::events::*;
use crate::support::{Folder, gzip, zstd};

/// Three kernels, with `damage` in place of the name of the second.
fn three_kernels(damage: &[u8]) -> Vec<u8> {
    let text = trace([kernel("first", 0, 10), kernel("NAME", 10, 10), kernel("last", 20, 10)]);
    let (before, after) = text.split_once("\"NAME\"").unwrap();
    [before.as_bytes(), damage, after.as_bytes()].concat()
}

#[test]
fn a_repaired_event_keeps_its_text_and_is_counted() {
    for (damage, name, kind) in [
        (&br#""C:\Users\net.py""#[..], "C:\\Users\\net.py", "bare backslashes"),
        (br#""D:\data\""#, "D:\\data\\", "bare backslashes"),
        (br#""<method "mm", "x" of type>""#, "<method \"mm\", \"x\" of type>", "bare quotes"),
        (br#""{"odd"}""#, "{\"odd\"}", "bare quotes"),
        (b"\"two\nlines\x01\"", "two\nlines\u{1}", "control bytes"),
        (b"\"caf\xe9\"", "caf\u{fffd}", "broken UTF-8"),
        (b"N/A", "N/A", "unquoted"),
        (br#""k", "occupancy": nan, "description": "#, "k", "unquoted"),
        (br#""k","#, "k", "comma"),
    ] {
        let folder = Folder::of(three_kernels(damage));
        assert_eq!(folder.show("events", "name"), json!([["first"], [name], ["last"]]));
        assert_eq!(folder.show("inputs", "records repaired dropped"), json!([[3, 1, 0]]), "{name}");
        folder.warns(kind);
    }
}

#[test]
fn damage_in_the_header_is_repaired_too() {
    let folder = Folder::of(rank_trace(3, 4, [kernel("k", 0, 1)]).replacen(
        '{',
        r#"{"traceName": "C:\Users\t.json", "x": N/A,"#,
        1,
    ));
    assert_eq!(folder.show("inputs", "rank repaired"), json!([[3, 2]]));
}

#[test]
fn reading_resumes_after_what_is_beyond_repair() {
    for damage in [b"\"x\"}}} \0\0\0 garbage".to_vec(), [&b"[".repeat(500)[..], b"1", &b"]".repeat(500)].concat()] {
        let text = String::from_utf8(three_kernels(&damage)).unwrap();
        let folder = Folder::of(format!(r#"{},"distributedInfo":{{"rank":5}}}}"#, text.strip_suffix('}').unwrap()));
        assert_eq!(folder.show("events", "rank name"), json!([[5, "first"], [5, "last"]]));
        assert!(folder.warnings().iter().any(|warning| warning.contains("beyond repair in 1 place")));
    }
}

#[test]
fn entries_that_are_no_events_are_counted_as_dropped() {
    let folder = Folder::of(trace([
        kernel("k", 0, 1),
        json!(null),
        json!({"ph": "X", "name": "no time"}),
        json!({"ph": "?", "ts": 1}),
    ]));
    assert_eq!(folder.show("inputs", "records dropped"), json!([[4, 3]]));
}

#[test]
fn a_file_cut_anywhere_gives_its_whole_events() {
    let whole = String::from_utf8(three_kernels(b"\"middle\"")).unwrap();
    let ends: Vec<_> = whole.match_indices("\n    }").map(|(at, end)| at + end.len()).collect();
    for len in (ends[0]..whole.len()).step_by(13) {
        let folder = Folder::of(&whole[..len]);
        assert_eq!(
            folder.show("inputs", "records"),
            json!([[ends.iter().filter(|&&end| end <= len).count()]]),
            "{len}"
        );
        folder.warns("cut short");
    }
}

#[test]
fn broken_compression_gives_what_came_before() {
    let whole = gzip(three_kernels(b"\"middle\""));
    Folder::of(&whole[..whole.len() - 4]).warns("the gzip data is cut short");
    let mut wrong_sum = whole.clone();
    wrong_sum[whole.len() - 6] ^= 1;
    Folder::of(wrong_sum).warns("the gzip data is damaged");

    let long = zstd(trace((0..20_000).map(|index| kernel("k", index * 3, 1))));
    let records = Folder::of(&long[..long.len() / 2]).show("inputs", "records")[0][0].as_u64().unwrap();
    assert!((5_000..15_000).contains(&records), "{records}");
}

#[test]
fn hopeless_input_is_refused_with_its_name_and_the_cause() {
    let noise: Vec<u8> = (1..100_000_u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let bomb = |head: &str, filler: &str| [zstd(head), zstd(filler.repeat(1 << 20)).repeat(4000)].concat();
    for (bytes, cause) in [
        (Vec::new(), "empty"),
        (noise, "not a trace"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n".to_vec(), "Git LFS pointer"),
        (br#"{"learning_rate": 0.1}"#.to_vec(), "without a `traceEvents`"),
        (b"[1, 2, 3]".to_vec(), "no trace events"),
        (b"[".repeat(1_000_000), "nests without end"),
        ([&br#"{"traceEvents":[{"args":"#[..], &b"[".repeat(1_000_000)].concat(), "nested more than 128 deep"),
        (b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7f".to_vec(), "not a trace"),
        (gzip("{")[..12].to_vec(), "gzip data is cut short"),
        (bomb("", "\0"), "zero bytes"),
        (bomb(r#"{"traceEvents":["#, " "), "compression bomb"),
        (bomb(r#"{"traceEvents":["#, "{},"), "no trace events"),
        (bomb(r#"{"traceEvents":[{"name":""#, "x"), "256 MiB"),
        (bomb("\x0a\x0b\x12\x09/host:CPU", "\0"), "compression bomb"),
    ] {
        let outcome = Folder::new().with("input.bin", bytes).run("report input.bin");
        outcome.fails(1, "input.bin: ");
        outcome.fails(1, cause);
    }
}

#[test]
fn a_trace_without_events_is_no_error() {
    let report = Folder::of(trace([])).json("report .");
    assert_eq!((&report["breakdown"], &report["warnings"]), (&json!(null), &json!([])));
    assert!(report["notes"][0].as_str().unwrap().contains("no events"));
}

#[test]
fn a_header_beyond_repair_does_not_hide_the_events() {
    for member in [r#""config": "{"model": "bert", "lr": 0.1}""#, r#""config": {'lr': 0.1}"#, r#""name": "a", "b""#] {
        let folder = Folder::of(rank_trace(3, 4, [kernel("k", 0, 1)]).replacen('{', &format!("{{{member},"), 1));
        assert_eq!(folder.show("inputs", "rank records dropped"), json!([[3, 1, 1]]), "{member}");
    }
}
