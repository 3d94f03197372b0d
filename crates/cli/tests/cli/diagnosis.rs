//! Findings, lines and idle time, on GPU traces whose losses are known by construction.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::events::*;

const A100: &str = "NVIDIA A100-SXM4-80GB";

/// Steps of the given lengths in microseconds, each with the events that `body` makes from its start and position.
fn job(lengths: &[i64], body: impl Fn(i64, usize) -> Vec<Value>) -> Folder {
    let (mut events, mut start) = (Vec::new(), 1000);
    for (position, &length) in lengths.iter().enumerate() {
        events.push(step(position as i64, start, length));
        events.extend(body(start, position));
        start += length;
    }
    events.push(frame("train.py(50): main", 999, start));
    Folder::of(trace_on(A100, events))
}

/// A function of the user's that launches a kernel at once.
fn work(name: &str, start: i64, duration: i64) -> Vec<Value> {
    [
        vec![frame("model.py(10): forward", start, 8), op("aten::mm", start + 1, 6)],
        launched(name, start + 2, start + 5, duration).to_vec(),
    ]
    .concat()
}

/// The kind, the cost in percent, the function and the step of each finding.
fn findings(folder: &Folder) -> Value {
    let report = folder.json("report .");
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().map(|it| it["cost_fraction"].as_f64().unwrap()).sum::<f64>() <= 1.0);
    findings
        .iter()
        .map(|it| {
            json!([
                it["kind"],
                (it["cost_fraction"].as_f64().unwrap() * 100.0).round() as i64,
                it["function"],
                it["step"]
            ])
        })
        .collect()
}

#[test]
fn a_busy_device_has_no_findings() {
    let folder = job(&[10_000; 6], |start, _| work("gemm_bf16", start, 9990));
    assert_eq!(findings(&folder), json!([]));
    assert!(folder.run("report .").stdout.contains("No loss of 5% or more"));
}

#[test]
fn input_counts_only_as_far_as_the_device_waits() {
    let loading = |start| {
        let loader =
            host("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", start, 4000);
        vec![
            loader,
            frame("torch/utils/data/dataloader.py(9): _next_data", start + 1, 3998),
            frame("data.py(88): __getitem__", start + 2, 3990),
        ]
    };
    let starved = job(&[10_000; 5], |start, _| [loading(start), work("k", start + 4000, 5990)].concat());
    assert_eq!(findings(&starved), json!([["input", 40, "__getitem__", null]]));
    let finding = &starved.json("report .")["findings"][0];
    assert_eq!((&finding["file"], &finding["line"]), (&json!("data.py"), &json!(88)));
    assert!(
        finding["advice"].as_str().unwrap().contains("num_workers")
            && finding["link"].as_str().unwrap().starts_with("#page=timeline")
    );
    assert_eq!(starved.show("idle --limit 1", "cause idle_us source"), json!([["input", 20_000, "data.py:88"]]));
    let hidden = job(&[10_000; 5], |start, _| [work("k", start, 9990), loading(start + 100)].concat());
    assert_eq!(findings(&hidden), json!([]));
}

#[test]
fn a_function_before_the_model_is_input_unless_it_reads_results() {
    let with = |inner: &'static str| {
        job(&[10_000; 5], move |start, _| {
            [vec![frame("train.py(5): before", start, 3000), op(inner, start + 2900, 9)], work("k", start + 3000, 6990)]
                .concat()
        })
    };
    assert_eq!(findings(&with("aten::lift_fresh")), json!([["input", 30, "before", null]]));
    assert_eq!(findings(&with("aten::slice")), json!([["input", 30, "before", null]]));
    assert_eq!(findings(&with("aten::item")), json!([["host", 30, "before", null]]));
}

#[test]
fn a_function_after_the_model_is_no_input() {
    let folder = job(&[10_000; 5], |start, _| {
        [work("k", start, 6990), vec![frame("train.py(5): after", start + 7000, 2990)]].concat()
    });
    assert_eq!(findings(&folder), json!([["host", 30, "after", null]]));
}

#[test]
fn input_shows_without_markers_or_stacks() {
    let pass = |start| {
        [
            op("aten::lift_fresh", start, 9),
            op("aten::linear", start + 10, 3000),
            op("autograd::engine::evaluate_function: AddmmBackward0", start + 3010, 2000),
            host("user_annotation", "Optimizer.step#SGD.step", start + 5010, 990),
        ]
    };
    let folder = Folder::of(trace((0..10).flat_map(|n| pass(1 + n * 10_000))));
    assert_eq!(findings(&folder), json!([["input", 38, null, null]]));
}

#[test]
fn a_stage_that_waits_for_the_one_before_has_no_input() {
    let stage = |start| {
        [
            frame("train.py(3): receive", start, 3000),
            host("user_annotation", "gloo:recv", start + 1, 2998),
            op("aten::linear", start + 3000, 6990),
        ]
    };
    assert_eq!(
        findings(&job(&[10_000; 5], |start, _| stage(start).into())),
        json!([["communication", 30, "receive", null]])
    );
}

#[test]
fn workers_that_deliver_in_bursts_are_input_and_no_stall() {
    let folder = job(&[40_000, 10_000, 10_000, 10_000].repeat(3), |start, position| {
        let wait = if position % 4 == 0 { 30_000 } else { 0 };
        let loader = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__";
        [vec![host("user_annotation", loader, start, wait + 1)], work("k", start + wait + 1, 9990)].concat()
    });
    assert_eq!(findings(&folder), json!([["input", 43, "main", null]]));
}

#[test]
fn a_slow_first_step_is_warming_up_unless_it_runs_other_code() {
    let lengths = [40_000, 10_000, 10_000, 10_000, 10_000];
    let same = job(&lengths, |start, position| work("k", start, lengths[position] - 10));
    assert_eq!(findings(&same)[0][0], "warm-up");
    let saving = job(&lengths, |start, position| {
        let save = (position == 0).then(|| frame("train.py(20): save", start + 10_000, 29_990));
        work("k", start, 9990).into_iter().chain(save).collect()
    });
    assert_eq!(findings(&saving), json!([["stall", 38, "save", 0]]));
}

#[test]
fn a_sync_costs_what_the_host_could_have_run_ahead() {
    let with_wait = |waited: i64| {
        job(&[10_000; 5], move |start, _| {
            let read = [
                frame("train.py(30): log", start + 7000 - waited, waited + 9),
                op("aten::item", start + 7001 - waited, waited + 5),
            ];
            let sync = host("cuda_runtime", "cudaStreamSynchronize", start + 7005 - waited, waited);
            [work("k", start, 7000), read.to_vec(), vec![sync, frame("train.py(40): tidy", start + 7020, 2900)]]
                .concat()
        })
    };
    assert_eq!(findings(&with_wait(6000)), json!([["sync", 30, "log", null]]));
    assert_eq!(findings(&with_wait(1000)), json!([["host", 20, "tidy", null], ["sync", 10, "log", null]]));
    assert_eq!(with_wait(6000).json("report .")["findings"][0]["call"], "aten::item");
}

#[test]
fn small_kernels_are_bound_by_their_launches() {
    let folder = job(&[1000; 4], |start, _| (0..20).flat_map(|n| work("tiny", start + n * 50, 10)).collect());
    assert_eq!(findings(&folder)[0], json!(["launch", 80, "main", null]));
    assert_eq!(folder.show("launches", "count delay_median_us queue_max short_fraction"), json!([[80, 2, 0, 0]]));
    let gaps: i64 =
        folder.show("gaps", "duration_us").as_array().unwrap().iter().map(|gap| gap[0].as_i64().unwrap()).sum();
    assert_eq!(gaps, 3200);
}

#[test]
fn a_deep_queue_shows_in_the_launches() {
    let folder = Folder::of(trace((0..4).flat_map(|n| launched("k", 1 + n, 10 + n * 100, 100))));
    assert_eq!(folder.show("launches", "delay_max_us queue_mean queue_max"), json!([[305, 1.5, 3]]));
}

#[test]
fn a_stall_is_one_step_and_its_time_is_not_counted_again() {
    let saving = |position, start| (position == 3).then(|| frame("train.py(20): save", start + 10_000, 19_990));
    let folder = job(&[10_000, 10_000, 10_000, 30_000, 10_000, 10_000], |start, position| {
        work("k", start, 9990).into_iter().chain(saving(position, start)).collect()
    });
    assert_eq!(findings(&folder), json!([["stall", 25, "save", 3]]));
    // The same length in the same code is noise, until it is far out.
    let slow = |length| {
        job(&[10_000, 10_000, length, 10_000, 10_000], |start, at| {
            work("k", start, if at == 2 { length } else { 10_000 } - 10)
        })
    };
    assert_eq!((findings(&slow(20_000)), &findings(&slow(40_000))[0][0]), (json!([]), &json!("stall")));
}

#[test]
fn slow_steps_of_another_kind_are_no_stall() {
    let lengths = [10_000, 10_000, 10_000, 50_000, 10_000, 10_000];
    let folder = job(&lengths, |start, position| {
        let backward = op("autograd::engine::evaluate_function: MmBackward0", start + 20, 5);
        work("k", start, lengths[position] - 10).into_iter().chain((position != 3).then_some(backward)).collect()
    });
    assert_eq!(findings(&folder), json!([]));
}

#[test]
fn compiling_comes_before_the_stall_that_it_causes() {
    let folder = job(&[10_000, 10_000, 60_000, 10_000, 10_000], |start, position| match position {
        2 => [
            vec![host("user_annotation", "_compile.compile_inner (dynamo_timed)", start, 50_000)],
            work("k", start + 50_000, 9990),
        ]
        .concat(),
        _ => work("k", start, 9990),
    });
    assert_eq!(findings(&folder), json!([["compile", 50, "forward", 2]]));
}

#[test]
fn garbage_collection_is_named() {
    let collecting =
        |start| vec![frame("train.py(7): tidy", start, 2000), frame("<built-in function collect>", start, 1999)];
    let folder = job(&[10_000; 4], |start, _| [collecting(start), work("k", start + 2000, 7990)].concat());
    assert_eq!(findings(&folder), json!([["gc", 20, "tidy", null]]));
}

#[test]
fn wasteful_device_work_is_named_by_its_kind() {
    let cases = [
        ("kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", json!([["communication", 30, "extra", null]])),
        ("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", json!([["pageable", 30, "extra", null]])),
        ("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", json!([["copy", 30, "extra", null]])),
        ("kernel", "ampere_sgemm_128x64_nn", json!([["fp32", 20, "extra", null]])),
        ("kernel", "cutlass_80_tensorop_s1688gemm_128x128", json!([])),
        ("kernel", "void cudnn::nchwToNhwcKernel<float>()", json!([["layout", 30, "extra", null]])),
    ];
    for (category, name, want) in cases {
        let folder = job(&[10_000; 4], |start, _| {
            let [call, extra] = launched(name, start + 21, start + 6995, 3000);
            [
                work("k", start, 6990),
                vec![frame("model.py(30): extra", start + 20, 9), call, extra.set("cat", category)],
            ]
            .concat()
        });
        assert_eq!(findings(&folder), want, "{name}");
    }
}

#[test]
fn lines_skip_the_framework_and_say_what_has_none() {
    let events = [
        frame("train.py(3): step", 1, 100),
        frame("torch/nn/functional.py(9): relu", 10, 50),
        op("aten::relu", 20, 30),
        frame("<built-in function sleep>", 70, 20),
        kernel("launched_earlier", 1, 10),
    ];
    let folder = Folder::of(trace(events.into_iter().chain(launched("relu", 25, 30, 40))));
    let lines = folder.show("lines", "file line function device_us python_us native_us wait_us");
    assert_eq!(lines, json!([["train.py", 3, "step", 40, 50, 30, 20], [null, null, null, 10, null, null, null]]));
    let notes = folder.run("show lines .").stderr;
    assert!(
        notes.contains("20% of the device time has no line") && notes.contains("by function, not by statement"),
        "{notes}"
    );
    assert!(Folder::of(trace([op("aten::mm", 1, 5)])).run("show lines .").stderr.contains("with_stack=True"));
}

#[test]
fn a_blocked_thread_and_a_collective_wait() {
    let events = [
        frame("train.py(3): step", 1, 100),
        frame("threading.py(300): wait", 10, 50),
        host("user_annotation", "gloo:all_reduce", 70, 20),
    ];
    assert_eq!(Folder::of(trace(events)).show("lines", "line python_us native_us wait_us"), json!([[3, 30, 0, 70]]));
}

#[test]
fn a_compiled_kernel_has_the_line_that_the_compiler_recorded() {
    let traceback = "  File \"/job/net.py\", line 12, in forward\n    x = f(x)\n  File \"/env/site-packages/torch/nn/functional.py\", line 1, in f\n";
    let [call, fused] = launched("triton_poi_fused_0", 2, 10, 7);
    let folder = Folder::of(trace([frame("train.py(3): step", 1, 5), call, fused.arg("stack", [traceback])]));
    assert_eq!(folder.show("lines --limit 1", "source function device_us"), json!([["/job/net.py:12", "forward", 7]]));
}

#[test]
fn a_replayed_kernel_has_the_line_that_it_was_captured_in() {
    let runtime = |name, ts| host("cuda_runtime", name, ts, 1);
    let captured = [("net.py(5): first", "aten::mm", 10), ("net.py(9): second", "aten::relu", 20)];
    let capture = captured
        .into_iter()
        .flat_map(|(name, called, ts)| [frame(name, ts, 5), op(called, ts + 1, 3), launch(ts, ts + 2)]);
    let replay = [
        runtime("cudaStreamBeginCapture", 1),
        runtime("cudaStreamEndCapture", 30),
        runtime("cudaGraphLaunch", 100).arg("correlation", 99),
        kernel("gemm", 110, 60).arg("correlation", 99),
        kernel("relu", 170, 30).arg("correlation", 99),
    ];
    let folder = Folder::of(trace(capture.chain(replay)));
    assert_eq!(folder.show("lines --limit 2", "function device_us"), json!([["first", 60], ["second", 30]]));
    assert_eq!(folder.show("kernel-stats", "name op"), json!([["gemm", "aten::mm"], ["relu", "aten::relu"]]));
}

#[test]
fn a_graph_whose_kernels_were_not_recorded_is_not_blamed() {
    let folder = job(&[10_000; 4], |start, _| {
        let replay = host("cuda_runtime", "cudaGraphLaunch", start + 10, 5).arg("correlation", start + 10);
        [work("k", start, 1000), vec![replay], launched("after", start + 20, start + 9000, 990).to_vec()].concat()
    });
    assert_eq!((findings(&folder), folder.show("idle --limit 1", "cause")), (json!([]), json!([["unknown"]])));
    assert!(folder.run("report .").stdout.contains("replayed graphs were not recorded"));
}

#[test]
fn a_straggler_has_the_others_waiting_and_its_own_code() {
    let rank = |rank: i64| {
        let events = (0..6).flat_map(|n| {
            let (start, late) = (1000 + n * 10_000, if rank == 1 { 4000 } else { 0 });
            let reduce = launched(
                "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                start + late + 20,
                start + late + 5800,
                4190 - late,
            );
            let extra = (late > 0).then(|| frame("train.py(8): chores", start, late));
            let reduce = reduce.map(|event| if event["cat"] == "kernel" { event.stream(20) } else { event });
            [vec![step(n, start, 10_000)], work("k", start + late, 5795), reduce.to_vec(), Vec::from_iter(extra)]
                .concat()
        });
        rank_trace(rank, 4, events)
    };
    let folder = (0..4).fold(Folder::new(), |folder, n| folder.with(&format!("rank{n}.json"), rank(n)));
    assert_eq!(
        (findings(&folder), &folder.json("report .")["findings"][0]["rank"]),
        (json!([["straggler", 40, "chores", null]]), &json!(1))
    );
}

#[test]
fn ranks_that_take_turns_to_be_late_are_told_from_a_slow_network() {
    let advice = |late: i64| {
        let rank = |rank: i64| {
            let events = (0..6).flat_map(|n| {
                let (start, busy) = (1000 + n * 10_000, 5000 + if n % 2 == rank { late } else { 0 });
                let reduce = launched(
                    "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
                    start + 20,
                    start + busy + 5,
                    4990 + 5000 - busy,
                );
                let reduce = reduce.map(|event| if event["cat"] == "kernel" { event.stream(20) } else { event });
                [vec![step(n, start, 10_000)], work("k", start, busy), reduce.to_vec()].concat()
            });
            rank_trace(rank, 2, events)
        };
        let report = Folder::new().with("0.json", rank(0)).with("1.json", rank(1)).json("report .");
        assert_eq!(report["findings"][0]["kind"], "communication");
        report["findings"][0]["advice"].to_string()
    };
    assert!(advice(4500).contains("arrive at different times") && advice(0).contains("fewer bytes"));
}
