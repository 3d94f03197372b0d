//! Exports read arguments in bulk. `show events` reads them one span at a time, and must agree.

use serde_json::{Value, json};

use super::{TRACE_FORMATS, chrome_events, converted};
use crate::support::Folder;
use crate::support::events::{Edit, op, trace};
use crate::support::space::{Stat, event, plane, space};

#[track_caller]
fn arguments_survive(folder: &Folder) {
    let arguments = |folder: &Folder| {
        let rows = folder.show("events --set args=true", "args");
        let parsed = |row: &Value| serde_json::from_str(row[0].as_str().unwrap_or("{}")).unwrap();
        rows.as_array().unwrap().iter().map(parsed).collect::<Vec<Value>>()
    };
    let want = arguments(folder);
    assert!(want.iter().any(|arguments| *arguments != json!({})));
    for form in TRACE_FORMATS {
        let got = arguments(&converted(folder, form));
        assert_eq!(got.len(), want.len(), "{form}");
        assert_eq!(got.iter().zip(&want).find(|(got, want)| got != want), None, "{form}");
    }
    // Our own reader would repair what is not JSON.
    assert!(chrome_events(&converted(folder, "chrome")).len() > want.len());
}

#[test]
fn every_form_of_json_survives() {
    let values = [
        r#""a \"b\"\n\u00e9 é \ud83d""#,
        "[ [1, 2],\n {\"k\": \"a b\\\\\"}, true, -0.5 ]",
        r#"[007]"#,
        r#"["\ud83d"]"#,
        "[1e999, 1.5e3]",
        "[18446744073709551615]",
        "18446744073709551615",
        "-9007199254740993",
        "1e999",
        "-007",
        "2.50",
        "null",
        "false",
        "nan",
        r#""C:\dir\net.py""#,
        &format!("\"{}\"", "long ".repeat(3000)),
    ];
    let event = |(value, ts)| {
        format!(r#"{{"ph":"X","name":"a","pid":1,"tid":1,"ts":{ts},"dur":1,"args":{{"k\t":{value},"z":1}}}}"#)
    };
    let pair = r#"{"ph":"B","name":"b","pid":1,"tid":1,"ts":90,"args":{"a":1}},{"ph":"E","pid":1,"tid":1,"ts":91,"args":{"b":2}}"#;
    let events: Vec<String> = values.iter().zip(1..).map(event).collect();
    arguments_survive(&Folder::of(format!("[{},{pair}]", events.join(","))));
}

#[test]
fn each_of_many_blocks_gets_its_own_spans_arguments() {
    // Later spans come first in the file, and threads take turns.
    let event = |n: i64| op("a", 100_000 - n, 1).set("tid", n % 2).arg("n", n).arg("text", format!("t{}", n % 3000));
    arguments_survive(&Folder::of(trace((0..20_000).map(event))));
}

#[test]
fn stats_survive_whether_shared_own_or_both() {
    let shared =
        |start| event("long name", start, 1).shown_as("short").shared("a", Stat::Ref("r")).shared("b", Stat::Int(-1));
    let events = [
        shared(1).int("c", 1),
        shared(2).int("c", 2).int("c", 3),
        shared(3).int("b", 4),
        event("plain", 4, 1).stat("raw", Stat::Bytes(vec![0; 3])).stat("text", Stat::Text("\"")).int("id", i64::MIN),
        shared(5),
    ];
    let other = event("long name", 9, 1).shared("a", Stat::Text("of another plane"));
    let planes = [plane("/host:CPU").line(1, "main", events), plane("/host:CPU [2]").line(2, "main", [other])];
    arguments_survive(&Folder::of(space(planes)));
}
