//! Scalene's JSON: one real profile, and small ones whose answers are known.

use serde_json::{Value, json};

use crate::support::viewer::{Viewer, fields};
use crate::support::{Folder, gzip, repository};

const MIB: u64 = 1 << 20;

fn line(number: u32, text: &str, function: u32, figures: Value) -> Value {
    let mut line = json!({
        "lineno": number, "line": format!("{text}\n"), "start_function_line": function,
        "n_cpu_percent_python": 0, "n_cpu_percent_c": 0, "n_sys_percent": 0, "n_malloc_mb": 0, "n_copy_mb_s": 0,
        "n_gpu_percent": 0, "n_gpu_peak_memory_mb": 0, "n_async_await_percent": 0,
    });
    line.as_object_mut().unwrap().extend(figures.as_object().unwrap().clone());
    line
}

/// Two seconds, most of them in `work`, which leaks.
pub fn profile() -> Value {
    let work = json!({
        "n_cpu_percent_python": 50, "n_cpu_percent_c": 20, "n_sys_percent": 5, "cpu_samples_list": [100.5],
        "n_malloc_mb": 8, "n_python_fraction": 0.25, "n_peak_mb": 2, "n_growth_mb": 2, "n_copy_mb_s": 3,
        "memory_samples": [[1_500_000_000, 8.0], [500_000_000, 2.0]],
    });
    let frame =
        |name, line| json!({"kind": "py", "display_name": name, "filename_or_module": "/my job/a.py", "line": line});
    let native = json!({"kind": "native", "display_name": "Py_RunMain", "filename_or_module": "libpython.so"});
    json!({
        "program": "/my job/a.py", "args": ["a.py", "-v"], "elapsed_time_sec": 2.0, "memory": true, "gpu": false,
        "alloc_samples": 4, "max_footprint_mb": 9, "samples": [[1_000_000_000, 4.0]],
        "start_time_absolute": 1_700_000_000.0, "start_time_perf": 100.0, "main_thread_id": 7,
        "stacks": [
            [["/my job/a.py <module>:3;", "/my job/a.py work:2;"], {"cpu_samples": 0.75}],
            [["/my job/a.py <module>:3;"], {"cpu_samples": 0.25}],
        ],
        "memory_stacks": [[[frame("<module>", 3), frame("work", 2)], 8.0]],
        "combined_stacks": [[[frame("<module>", 3), frame("work", 2), native], 75], [[frame("<module>", 3)], 25]],
        "combined_stacks_timeline": [
            {"t_sec": 0.0, "stack_index": 0, "count": 75, "thread_id": 7},
            {"t_sec": 1.0, "stack_index": 1, "count": 25, "thread_id": 7},
        ],
        "files": {"/my job/a.py": {
            "leaks": {"2": {"likelihood": 0.99, "velocity_mb_s": 0.5}},
            "functions": [{"line": "work", "lineno": 1, "n_cpu_percent_python": 40}],
            "lines": [
                line(1, "def work():", 1, json!({})),
                line(2, r"    keep(1 \u003c\u003c 2 \u0026 3 \u003e 0)", 1, work),
                line(3, "work()", 0, json!({"n_cpu_percent_python": 25})),
            ],
        }},
    })
}

fn edited(edit: impl FnOnce(&mut Value)) -> Folder {
    let mut document = profile();
    edit(&mut document);
    Folder::of(document.to_string())
}

fn lines_of(document: &mut Value) -> &mut Vec<Value> {
    document["files"]["/my job/a.py"]["lines"].as_array_mut().unwrap()
}

fn notes(folder: &Folder) -> String {
    folder.json("report .")["notes"].to_string()
}

#[test]
fn shares_become_times_and_mebibytes_become_bytes() {
    let folder = edited(|_| {});
    assert_eq!(
        folder.show("lines", "line function python_us native_us system_us wait_us code"),
        json!([
            [2, "work", 1_000_000, 400_000, 100_000, null, "keep(1 << 2 & 3 > 0)"],
            [3, "<module>", 500_000, 0, 0, null, "work()"],
        ])
    );
    assert_eq!(
        folder.show("lines", "alloc_bytes python_alloc_bytes peak_bytes growth_bytes copy_bytes leak leak_bytes_per_s")
            [0],
        json!([8 * MIB, 2 * MIB, 2 * MIB, null, 6 * MIB, true, MIB / 2])
    );
    assert_eq!(
        folder.show("functions", "function line python_us total_us"),
        json!([["work", 1, 1_000_000, 1_500_000], ["<module>", 1, 500_000, 2_000_000]])
    );
    assert_eq!(
        folder.show("footprint", "time_us live_bytes"),
        json!([[500_000, 2 * MIB], [1_000_000, 4 * MIB], [1_500_000, 9 * MIB]])
    );
    assert!(notes(&folder).contains("system time mixes kernel work with waiting"));
    folder.is_quiet();
}

#[test]
fn what_was_not_measured_is_null_though_scalene_writes_zeros() {
    let columns = "alloc_bytes copy_bytes leak gpu_fraction gpu_peak_bytes nrt_us neuroncore_us await_fraction";
    let folder = edited(|document| document["memory"] = false.into());
    assert_eq!(folder.show("lines", columns)[1], Value::from(vec![Value::Null; 8]));
    let shown = folder.run("show lines .").stdout.to_lowercase();
    assert!(shown.contains("python") && !shown.contains("nrt") && !shown.contains("gpu"), "{shown}");
}

#[test]
fn gpu_neuron_and_await_fields_are_kept() {
    let folder = edited(|document| {
        (document["gpu"], document["gpu_device"]) = (true.into(), "Neuron".into());
        let device = json!({"n_gpu_percent": 80, "n_gpu_peak_memory_mb": 3, "nrt_time_ms": 60.0, "nc_time_ms": 48.5});
        lines_of(document).push(line(4, "run()", 0, device));
        lines_of(document).push(line(
            5,
            "await x",
            0,
            json!({"n_async_await_percent": 100, "n_async_concurrency_mean": 2.5}),
        ));
    });
    let rows = folder.show("lines", "line gpu_fraction gpu_peak_bytes nrt_us neuroncore_us await_fraction await_tasks");
    assert_eq!(rows[2], json!([4, 0.8, 3 * MIB, 60_000, 48_500, 0, null]));
    assert_eq!(rows[3], json!([5, 0, 0, null, null, 1, 2.5]));
    assert!(notes(&folder).contains("NeuronCores"));
}

#[test]
fn key_order_layout_and_unknown_fields_change_nothing() {
    let mut document = profile();
    lines_of(&mut document).extend((4..200).map(|number| line(number, "pass", 0, json!({"new": [{"lineno": 1}]}))));
    document["later"] = json!({"files": null});
    let want = Folder::of(document.to_string()).json("show lines .")["rows"].clone();
    let members: Vec<_> = document.as_object().unwrap().clone().into_iter().collect();
    for first in 0..members.len() {
        let turned: Value = members[first..].iter().chain(&members[..first]).cloned().collect();
        let text = format!("\u{feff}{turned:#}").replace('\n', "\r\n");
        let folder = if first % 2 == 0 { Folder::of(text) } else { Folder::of(gzip(text)) };
        assert_eq!(folder.json("show lines .")["rows"], want, "{}", members[first].0);
    }
}

#[test]
fn an_older_profile_has_its_own_functions_and_its_lines_for_stacks() {
    let older = |lacks: &str| {
        edited(|document| {
            document.as_object_mut().unwrap().retain(|key, _| !key.contains(lacks) && key != "memory");
            for line in lines_of(document) {
                line.as_object_mut().unwrap().remove("start_function_line");
            }
        })
    };
    assert_eq!(
        older("_stacks").show("functions", "function python_us total_us")[0],
        json!(["work", 800_000, 1_500_000])
    );
    let folder = older("stacks");
    assert_eq!(folder.show("functions", "function python_us"), json!([["work", 800_000]]));
    assert_eq!(folder.show("lines", "line function alloc_bytes"), json!([[2, null, 8 * MIB], [3, null, 0]]));
    assert_eq!(Viewer::of(folder).api("flame?by=wall")["nodes"][0]["total_us"], 2e6);
}

#[test]
fn lines_that_are_left_out_are_blank() {
    let folder = edited(|document| lines_of(document)[2]["lineno"] = 5.into());
    assert!(notes(&folder).contains("only some lines"));
    let text = Viewer::of(folder).api("source?file=/my%20job/a.py")["text"].clone();
    assert_eq!(text, "def work():\n    keep(1 << 2 & 3 > 0)\n\n\nwork()\n");
}

#[test]
fn stacks_make_flame_graphs_and_a_timeline() {
    let viewer = Viewer::of(edited(|_| {}));
    assert_eq!(
        fields(&viewer.api("flame?by=wall")["nodes"], "name total_us self_us"),
        json!([["all", 2e6, 0.0], ["a.py(3): <module>", 2e6, 5e5], ["a.py(2): work", 1.5e6, 1.5e6]])
    );
    assert_eq!(viewer.api("flame?by=memory&direction=bottom-up")["nodes"][1]["total_bytes"], 8 * MIB);
    assert_eq!(fields(&viewer.tracks().into(), "name"), json!([["main thread"], ["live bytes"]]));
    assert_eq!(
        viewer.folder.show("events", "name start_us duration_us"),
        json!([["a.py(3): <module>", 500_000, 1_250_000], ["a.py(2): work", 500_000, 1_000_000]])
    );
    assert_eq!(viewer.folder.show("threads", "thread"), json!([]));
}

#[test]
fn damage_is_named_and_false_values_do_no_harm() {
    let text = profile().to_string();
    Folder::of(&text[..text.len() / 2]).run("report trace").fails(1, "Scalene profile, but is cut short");
    Folder::of(r#"{"files": {"a": 1}}"#).run("report trace").fails(1, "not a trace");
    edited(|document| document["elapsed_time_sec"] = Value::Null).warns("elapsed_time_sec");
    edited(|document| lines_of(document).push(json!({"lineno": -1}))).warns("without a number");
    assert!(notes(&edited(|document| lines_of(document)[2]["lineno"] = u32::MAX.into())).contains("too many lines"));

    fn replace_numbers(value: &mut Value, with: &Value) {
        match value {
            Value::Number(_) => *value = with.clone(),
            Value::Array(items) => items.iter_mut().for_each(|item| replace_numbers(item, with)),
            Value::Object(members) => {
                let others = members.iter_mut().filter(|(key, _)| *key != "lineno" && *key != "stack_index");
                others.for_each(|(_, member)| replace_numbers(member, with));
            }
            _ => {}
        }
    }
    for with in [json!(1e308), json!(-1), json!(0), json!("NaN"), json!([]), json!(1_u64 << 53)] {
        let folder = edited(|document| replace_numbers(document, &with));
        // It holds every table, and every flame graph.
        assert_eq!(folder.run("convert trace --to html -o page.html").status, 0, "{with}");
        assert_eq!(folder.run("report trace").status, 0, "{with}");
    }
}

#[test]
fn a_real_profile_has_its_program_and_its_leak() {
    let folder = Folder::new().with_copy("profile.json.gz", "tests/fixtures/scalene/profile.json.gz");
    let rows = folder.show("lines", "line function leak alloc_bytes await_fraction");
    let row = |line: u32| rows.as_array().unwrap().iter().find(|row| row[0] == line).unwrap();
    assert_eq!((&row(22)[1], &row(22)[2], row(22)[3].as_u64().unwrap() / MIB), (&json!("hoard"), &json!(true), 300));
    assert_eq!(*row(27), json!([27, "fetch", false, 0, 1]));
    assert!(
        fields(&folder.json("report .")["findings"], "kind line").as_array().unwrap().contains(&json!(["leak", 22]))
    );
    folder.is_quiet();
    let program = std::fs::read_to_string(repository().join("tests/fixtures/scalene/job.py")).unwrap();
    assert_eq!(Viewer::of(folder).api("source?file=/job/job.py")["text"], program);
}
