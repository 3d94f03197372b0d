//! A file gives the same report and tables however an editor or a script has saved it.

use std::io::Read;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use steplens_analysis::{Query, Rules, Selection, TABLES};
use steplens_formats::{ReadOptions, open_runs};

use super::{answer, show};
use crate::support::events::*;
use crate::support::{Folder, repository};

/// The report of the binary, and the rows of each table that does not describe the file itself.
fn results(bytes: &[u8]) -> Vec<String> {
    let (folder, selection, rules) = (Folder::of(bytes), Selection::default(), Rules::new("").unwrap());
    let mut results = vec![answer(&folder, "report trace").to_string()];
    let runs = open_runs(&[folder.path("trace")], &ReadOptions { arguments: true, ..ReadOptions::default() }).unwrap();
    let query = Query::new(&runs[0], &selection, &rules).unwrap();
    for table in TABLES.iter().filter(|table| table.name != "inputs") {
        let (first, home) = (results.len(), folder.path("").display().to_string());
        let mut keep = |row: &[steplens_analysis::Value<'_>]| {
            results.push(format!("{}: {row:?}", table.name).replace(&home, ""));
            Ok(ControlFlow::Continue(()))
        };
        table.rows(&query, &table.options(&[]).unwrap(), &mut keep).unwrap();
        if table.name == "environment" {
            // It lists the header's members as they come.
            results[first..].sort();
        }
    }
    results
}

#[track_caller]
fn are_alike(original: &str, forms: impl IntoIterator<Item = (&'static str, Vec<u8>)>) {
    let want = results(original.as_bytes());
    for (form, bytes) in forms {
        let got = results(&bytes);
        assert_eq!(got.iter().zip(&want).find(|(got, want)| got != want), None, "{form}");
        assert_eq!(got.len(), want.len(), "{form}");
    }
}

fn by_editors(text: &str) -> [(&'static str, Vec<u8>); 4] {
    let (marked, with_returns) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
    [
        ("UTF-16, little end first", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16, big end first", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("byte-order mark", marked.into()),
        ("CRLF", with_returns.into()),
    ]
}

fn quoted(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.to_string()),
        Value::Array(items) => items.iter().map(quoted).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), quoted(value))).collect(),
        other => other.clone(),
    }
}

fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

/// `documents` follow each other, each from a new line.
#[track_caller]
fn read_alike(documents: &[Value]) {
    let write = |each: &dyn Fn(&Value) -> String| documents.iter().map(|it| each(it) + "\n").collect::<String>();
    let indented = write(&|it| format!("{it:#}"));
    let relaid = |indent: &str, end: &str| {
        let line = |line: &str| indent.repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start() + end;
        indented.lines().map(line).collect::<String>().into_bytes()
    };
    let by_scripts = [
        ("sorted keys", write(&|it| sorted(it).to_string()).into()),
        ("numbers as strings", write(&|it| quoted(it).to_string()).into()),
        ("tabs", relaid("\t", "\n")),
        ("no indentation", relaid("", "\n")),
        ("one line with spaces", relaid("", " ")),
    ];
    are_alike(&write(&Value::to_string), by_editors(&indented).into_iter().chain(by_scripts));
}

#[track_caller]
fn chrome_reads_alike(trace: Value) {
    let events = trace["traceEvents"].as_array().unwrap();
    let lines =
        |each: fn(&Value) -> Value| events.iter().map(|it| format!("{}\n", each(it))).collect::<String>().into();
    are_alike(&json!(events).to_string(), [("an event a line", lines(Value::clone)), ("and sorted", lines(sorted))]);
    read_alike(&[trace]);
}

fn fixture(name: &str) -> Value {
    let (packed, mut text) =
        (std::fs::File::open(repository().join("tests/fixtures").join(name)).unwrap(), String::new());
    flate2::read::GzDecoder::new(packed).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[test]
fn pytorchs_trace() {
    chrome_reads_alike(fixture("torch/trace.json.gz"));
}

#[test]
fn pytorchs_trace_of_a_gpu() {
    let of_step = |number: i64| {
        let at = 1000 * (number + 1);
        let [launch, gemm] = launched("gemm", at + 20, at + 100, 300);
        let [send, reduce] = launched("ncclDevKernel_AllReduce_Sum_f32", at + 60, at + 400, 200);
        let memory = host("cpu_instant_event", "[memory]", at + 15, 0).set("ph", "i").arg("Device Type", 1);
        [
            step(number, at, 1000),
            shaped("aten::mm", at + 10, 30, "float", json!([[64, 32], [32, 16]])).arg("Sequence number", number),
            memory.arg("Device Id", 0).arg("Bytes", 4096).arg("Addr", 512).arg("Total Allocated", 4096 * (number + 1)),
            launch,
            gemm.arg("grid", json!([4, 2, 1])).arg("block", json!([128, 1, 1])).arg("registers per thread", 32),
            send,
            reduce
                .arg("Collective name", "allreduce")
                .arg("In msg nelems", 1024)
                .arg("dtype", "Float")
                .arg("Group size", 2),
            device("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", at + 700, 50).arg("bytes", 1 << 20),
        ]
    };
    chrome_reads_alike(json!({
        "schemaVersion": 1,
        "deviceProperties": [{"id": 0, "name": "NVIDIA A100-SXM4-40GB", "numSms": 108, "computeMajor": 8}],
        "distributedInfo": {"rank": 1, "world_size": 2, "backend": "nccl"},
        "traceEvents": Value::from_iter((0..4).flat_map(of_step)),
        "baseTimeNanoseconds": 1_700_000_000_000_000_001_i64,
    }));
}

#[test]
fn xlas_trace() {
    chrome_reads_alike(fixture("jax/host.trace.json.gz"));
}

#[test]
fn scalenes_profile() {
    read_alike(&[fixture("scalene/profile.json.gz")]);
}

#[test]
fn neurons_profile_and_log() {
    read_alike(&[json!({"trace_event": crate::neuron::events()})]);
    read_alike(&[30.5, 50.0].map(|percent| crate::neuron::monitor_report(percent, "")));
}

#[test]
fn folded_stacks() {
    let text = std::fs::read_to_string(repository().join("tests/fixtures/stacks/py-spy.folded")).unwrap();
    let returns = ("CR", text.replace('\n', "\r").into());
    are_alike(&text, by_editors(&format!("# py-spy\n{text}")).into_iter().chain([returns]));
}

#[test]
fn json_on_one_line_is_never_taken_for_folded_stacks() {
    let head = r#"{"traceEvents": [{"ph": "X", "name": "a;b", "ts": 1, "dur": "#;
    // The first 4 KiB, which tell the format, end within the duration.
    let text = format!("{head:4093}12345}}]}}");
    for mark in ["", "\u{feff}"] {
        assert_eq!(show(&Folder::of(format!("{mark}{text}")), "events", "duration_us"), json!([[12345]]));
    }
}
