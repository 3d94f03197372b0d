//! Neuron's system profiles, the logs of its monitor, and its fields in Scalene's profiles.

use serde_json::{Value, json};

use crate::support::{Folder, gzip, zstd};

const EPOCH_NS: u64 = 1_800_000_000_000_000_001;

fn event(name: &str, [start_us, duration_us]: [u64; 2], more: Value) -> Value {
    let mut event = json!({
        "name": name, "timestamp": EPOCH_NS + start_us * 1000, "duration": duration_us * 1000,
        "process_id": "42", "thread_id": 42, "instance_id": "i-0secret",
    });
    more.as_object().unwrap().iter().for_each(|(key, value)| event[key] = value.clone());
    event
}

/// A call of 100 µs, of which core 0 runs for 60 and core 1 for 50, and either for 70.
fn execution(id: u64, start: u64) -> [Value; 4] {
    [
        event("nrt_execute", [start, 100], json!({})),
        event("kbl_exec_pre", [start + 1, 2], json!({"args": {"exec_id": id.to_string()}})),
        event("nc_exec_running", [start + 10, 60], json!({"exec_id": id, "device_core_idx": 0, "model_name": "net"})),
        event("nc_exec_running", [start + 30, 50], json!({"exec_id": id, "device_core_idx": "1", "model_name": null})),
    ]
}

pub fn events() -> Vec<Value> {
    let write = event("nrt_tensor_write", [150, 20], json!({"size": "4096", "tensor_name": "input0"}));
    let inner = event("nrt_dma_copy", [155, 5], json!({}));
    let collective = event("cc_running", [420, 10], json!({"exec_id": 2, "device_core_idx": 0}));
    execution(2, 400).into_iter().chain(execution(1, 0)).chain([write, inner, collective]).collect()
}

fn profile(events: &[Value]) -> String {
    json!({"trace_event": events}).to_string()
}

#[test]
fn a_system_profile_gives_cores_calls_and_transfers() {
    let folder = Folder::of(profile(&events()));
    folder.is_quiet();
    assert_eq!(folder.show("inputs", "format records dropped"), json!([["neuron-profile", 11, 0]]));
    let devices = folder.show("devices", "device busy_us span_us comm_us");
    assert_eq!(devices, json!([["NeuronCore 0", 120, 460, 10], ["NeuronCore 1", 100, 450, 0]]));
    assert_eq!(folder.show("kernels", "name count"), json!([["net", 2], ["nc_exec_running", 2], ["cc_running", 1]]));
    let report = folder.json("report .");
    assert_eq!(report["start_epoch_ns"], EPOCH_NS.to_string());
    let figures = ["nrt_us", "nrt_fraction", "neuroncore_us", "neuroncore_sum_us", "device_unused_fraction"];
    assert_eq!(json!(figures.map(|name| &report["neuron"][name])), json!([220.0, 0.44, 140.0, 220.0, 0.72]));
    assert_eq!(folder.json("report . --from 0us --to 40us")["neuron"]["neuroncore_sum_us"], 40.0);

    let text = folder.run("report .").stdout;
    assert!(
        ["NRT %          44.0%", "NC time        28.0%", "device unused  72.0%"].iter().all(|it| text.contains(it))
    );
    let chrome = folder.run("convert trace --to chrome -o out.json");
    let chrome = std::fs::read_to_string(folder.path("out.json")).expect(&chrome.stderr);
    assert!(["host to device", "input0", "4096"].iter().all(|it| chrome.contains(it)) && !chrome.contains("secret"));
}

#[test]
fn its_layout_and_wrapping_do_not_matter() {
    let want = Folder::of(profile(&events())).show("devices", "device busy_us");
    // Longer than the first bytes that tell the format, and than a block.
    let usage = vec![json!({"timestamp": 1, "util": [0.5, "]"]}); 40_000];
    let other = json!({"cpu_util": usage, "version": {"a": [1]}, "trace_events": events(), "mem_usage": []});
    for bytes in [format!("\u{feff}{other:#}").into_bytes(), gzip(other.to_string()), zstd(profile(&events()))] {
        assert_eq!(Folder::of(bytes).show("devices", "device busy_us"), want);
    }
}

#[test]
fn executions_are_joined_by_thread_time_and_id() {
    let on_thread = |thread: u64| {
        move |mut event: Value| {
            event["thread_id"] = thread.into();
            event
        }
    };
    let mut overlapping: Vec<_> = execution(1, 0).into_iter().chain(execution(2, 0).map(on_thread(43))).collect();
    Folder::of(profile(&overlapping)).is_quiet();
    // Its call is now one at the right time on another thread.
    overlapping.remove(4);
    Folder::of(profile(&overlapping)).warns("no call for 2 executions");

    let mut lost: Vec<_> = [0, 1, 2].into_iter().flat_map(|id| execution(id, id * 200)).collect();
    lost.drain(2..4);
    Folder::of(profile(&lost)).warns("no time on a NeuronCore for 1 call");
}

#[test]
fn a_damaged_profile_keeps_its_whole_events() {
    let text = profile(&events());
    let cut = Folder::of(&text[..text.len() - 20]);
    cut.warns("cut short");
    assert_eq!(cut.show("inputs", "records"), json!([[10]]));
    let broken = Folder::of(text.replace("\"nrt_dma_copy\"", "nrt_dma_copy"));
    broken.warns("invalid JSON in 1 place");
    assert_eq!(broken.show("inputs", "records dropped"), json!([[10, 1]]));

    let false_times =
        [json!({"timestamp": 0}), json!({"duration": -1}), json!({"timestamp": 1e300}), json!({"name": null})];
    let all: Vec<_> = events().into_iter().chain(false_times.map(|it| event("nrt_execute", [5, 5], it))).collect();
    Folder::of(profile(&all)).warns("dropped 4 events");
    for length in (0..text.len()).step_by(97) {
        assert!(Folder::of(&text[..length]).run("report trace").status <= 1);
    }
}

#[test]
fn other_json_is_not_taken_for_neurons() {
    Folder::of(r#"{"cpu_util": [1, 2]}"#).run("report trace").fails(1, "not a trace");
    let span = json!({"ph": "X", "name": "trace_event", "ts": 1, "dur": 1, "args": {"neuron_runtime_data": []}});
    let chrome = Folder::of(json!({"mem_usage": [], "traceEvents": [span]}).to_string());
    assert_eq!(chrome.show("inputs", "format"), json!([["chrome"]]));
    assert_eq!(chrome.json("report .")["neuron"], Value::Null);
    assert!(!chrome.run("report .").stdout.contains("Neuron"));
}

pub fn monitor_report(percent: f64, error: &str) -> Value {
    let cores = json!({"0": {"neuroncore_utilization": percent}, "1": {"neuroncore_utilization": 0}});
    let memory = json!({"neuroncore_memory_usage": {"0": {"constants": 100, "tensors": 28}}});
    let groups = json!({
        "neuroncore_counters": {"period": 2.0, "neuroncores_in_use": cores, "error": error},
        "memory_used": {"period": 1.9, "neuron_runtime_used_bytes": {"neuron_device": 512, "usage_breakdown": memory}},
        "execution_stats": {"execution_summary": {"completed": 9, "timed_out": 1}, "latency_stats": {"total_latency": null}},
    });
    json!({
        "instance_info": {"instance_id": "i-0secret"},
        "neuron_runtime_data": [{"pid": 7, "error": "", "report": groups}],
    })
}

#[test]
fn a_monitor_log_gives_counters() {
    let reports = [monitor_report(30.0, ""), monitor_report(50.0, "")];
    let want = json!([
        ["Neuron device bytes", 2, 512],
        ["Neuron executions", 2, 9],
        ["Neuron failed executions", 2, 1],
        ["NeuronCore 0 bytes", 2, 128],
        ["NeuronCore 0 utilization %", 2, 40],
        ["NeuronCore 1 utilization %", 2, 0],
    ]);
    for text in [format!("{}\n{}\n", reports[0], reports[1]), format!("{:#}\r\n{:#}", reports[0], reports[1])] {
        let folder = Folder::of(gzip(text));
        folder.is_quiet();
        assert_eq!(folder.show("inputs", "format records"), json!([["neuron-monitor", 2]]));
        assert_eq!(folder.show("counters", "name samples mean"), want);
        let report = folder.json("report .");
        assert_eq!(json!([report["duration_us"], report["neuron"]["utilization_fraction"]]), json!([4e6, 0.2]));
        assert_eq!(report["neuron"]["nrt_us"], Value::Null);
        assert!(!report.to_string().contains("secret") && !folder.run("report .").stdout.contains("NRT"));
    }
}

#[test]
fn a_monitors_errors_and_silence_are_not_zeros() {
    let (good, failed) = (monitor_report(30.0, "").to_string(), monitor_report(0.0, "timed out"));
    let folder = Folder::of(format!("{good}\n{failed}\n{}\n{good}", &good[..100]));
    let counters = folder.show("counters", "name samples min");
    assert_eq!(counters[4], json!(["NeuronCore 0 utilization %", 2, 30]));
    assert_eq!(folder.show("inputs", "records dropped"), json!([[3, 2]]));
    assert!(folder.warnings()[2].contains("timed out"));

    let idle = Folder::of(r#"{"neuron_runtime_data": [], "neuron_hardware_info": {"error": "no driver"}}"#);
    idle.warns("no driver");
    let report = idle.json("report .");
    assert!(report["neuron"].is_null() && report["notes"].to_string().contains("no data"));
}

#[test]
fn scalenes_fields_give_the_same_columns() {
    let line = |number: u32, [nrt, on_cores]: [f64; 2], [overlapping, samples]: [u32; 2]| {
        json!({
            "lineno": number, "line": "run()", "n_cpu_percent_c": 50, "nrt_time_ms": nrt, "nc_time_ms": on_cores,
            "cpu_samples_nc_overlap_count": overlapping, "cpu_samples_total_count": samples,
        })
    };
    let lines = [line(1, [300.0, 200.0], [3, 4]), line(2, [100.0, 50.0], [0, 6])];
    let folder =
        Folder::of(json!({"alloc_samples": 0, "elapsed_time_sec": 2, "files": {"a.py": {"lines": lines}}}).to_string());
    let rows = folder.show("lines", "line nrt_fraction neuroncore_us device_unused_fraction");
    assert_eq!(rows, json!([[1, 0.75, 200_000, 0.25], [2, 0.25, 50_000, 1]]));
    let neuron = &folder.json("report .")["neuron"];
    assert_eq!(json!([neuron["nrt_fraction"], neuron["device_unused_fraction"]]), json!([0.2, 0.7]));
    for text in ["report .", "show lines ."].map(|command| folder.run(command).stdout) {
        assert!(["NRT %", "NC time", "device unused %"].iter().all(|heading| text.contains(heading)), "{text}");
    }
}
