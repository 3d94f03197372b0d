//! XSpace files of GPUs and TPUs, which cannot be recorded here, built from the format's rules.

use serde_json::json;

use crate::support::space::Stat::{Bytes, Int, Ref, Text};
use crate::support::space::*;
use crate::support::{Folder, gzip, zstd};

const STREAM: &str = "Stream #7(Compute)";
const DERIVED: i64 = -559_038_737;

fn module(id: &str) -> Plane {
    let origin = message().bytes(2, "jit(f)/add").number(15, 1);
    let fusion = message().bytes(1, "fusion.1").bytes(2, "fusion").bytes(7, origin).bytes(11, "kLoop");
    let computation = message().bytes(2, fusion).bytes(2, message().bytes(1, "conv.2").bytes(2, "custom-call"));
    let stacks =
        message().bytes(1, "model.py").bytes(3, message().number(1, 1).number(3, 42)).bytes(4, message().number(1, 1));
    let proto = message().bytes(1, message().bytes(1, "jit_f").bytes(3, computation).bytes(17, stacks));
    plane("/host:metadata").describe(event(&format!("jit_f({id})"), 0, 0).shared("Hlo Proto", Bytes(proto.0)))
}

fn gpu_job() -> Message {
    let of = |op, name, start| {
        kernel(name, start, 10).stat("hlo_op", Ref(op)).int("program_id", -2).stat("tf_op", Text("XlaModule:"))
    };
    let work = [
        of("fusion.1", "fusion_1", 0),
        of("conv.2", "im2col", 10),
        of("conv.2", "gemm", 20),
        of("conv.2", "im2col", 30),
        of("conv.2", "gemm", 40),
    ];
    let copy = event("MemcpyH2D", 60, 5).stat("memcpy_details", Text("size:4"));
    let gpu = plane("/device:GPU:1").stat("gpu_device_name", Text("Some GPU")).line(7, STREAM, work).line(
        8,
        "Stream #8(MemcpyH2D)",
        [copy],
    );
    space([module("18446744073709551614"), plane("/device:GPU:0"), gpu])
}

#[test]
fn gpu_kernels_find_their_instruction_in_the_embedded_module() {
    let folder = Folder::of(gpu_job());
    assert_eq!(
        folder.show("hlo-ops", "name program_id module category count kernels total_us flops source op"),
        json!([
            ["conv.2", "18446744073709551614", "jit_f", "custom-call", 2, 4, 40, null, null, null],
            ["fusion.1", "18446744073709551614", "jit_f", "loop fusion", 1, 1, 10, null, "model.py:42", "jit(f)/add"]
        ])
    );
    assert_eq!(
        folder.show("devices", "device model span_us compute_us copy_us"),
        json!([["GPU 1", "Some GPU", 65, 50, 5]])
    );
    folder.is_quiet();
}

#[test]
fn compressed_and_piped_files_read_the_same() {
    let want = Folder::of(gpu_job()).show("events --set args=true", "name start_us args");
    assert_eq!(want[5], json!(["MemcpyH2D", 60, r#"{"memcpy_details":"size:4"}"#]));
    for bytes in [gzip(gpu_job()), zstd(gpu_job())] {
        assert_eq!(Folder::of(bytes).show("events --set args=true", "name start_us args"), want);
    }
    assert!(Folder::new().run_with_input("show kernels -", &gpu_job().0).stdout.contains("im2col"));
}

#[test]
fn a_malformed_module_costs_only_its_categories() {
    let broken = plane("/host:metadata").describe(event("jit_f(1)", 0, 0).shared("Hlo Proto", Bytes(vec![0x0a, 0x7f])));
    let folder = Folder::of(space([
        broken,
        plane("/device:GPU:0").line(7, STREAM, [kernel("k", 0, 5).stat("hlo_op", Text("a.1")).int("program_id", 1)]),
    ]));
    folder.warns("jit_f(1) is malformed");
    assert_eq!(folder.show("hlo-ops", "name category total_us"), json!([["a.1", null, 5]]));
}

#[test]
fn a_step_claims_what_it_causes_across_threads() {
    let marker = |number, start| event("train", start, 10).int("_r", 1).int("step_num", number);
    let main = [
        marker(5, 0),
        event("FunctionRun", 1, 2).int("_r", 1).produces(1, 100),
        marker(6, 10),
        event("Execute", 11, 2).produces(1, 101),
    ];
    // Both launches come after both markers have ended.
    let worker = [
        event("Run", 30, 5).consumes(1, 100),
        event("cuLaunchKernel", 31, 1).int("correlation_id", 1),
        event("Run", 40, 5).consumes(1, 101),
        event("cuLaunchKernel", 41, 1).int("correlation_id", 2),
    ];
    let work = [kernel("a", 35, 65).int("correlation_id", 1), kernel("b", 100, 50).int("correlation_id", 2)];
    let folder = Folder::of(space([
        plane("/host:CPU").line(1, "main", main).line(2, "worker", worker),
        plane("/device:GPU:0").line(7, STREAM, work),
    ]));
    assert_eq!(
        folder.show("steps", "name start_us duration_us host_us device_us compute_us"),
        json!([["train 5", 0, 100, 10, 65, 65], ["train 6", 100, 50, 10, 50, 50]])
    );
}

#[test]
fn the_iterations_of_a_graph_loop_are_the_steps_and_tf_data_calls_are_not() {
    let (mut executor, mut work) = (Vec::new(), Vec::new());
    for (id, (call, iteration)) in (1..).zip([(7, 0), (7, 1), (8, 1), (7, 2)]) {
        executor.push(event("ExecutorState::Process", id * 100, 10).int("id", call).int("iter_num", iteration));
        executor.push(event("k", id * 100 + 1, 1).int("correlation_id", id));
        work.push(kernel("k", id * 100 + 5, 20).int("correlation_id", id));
    }
    let main = [
        event("FunctionRun", 0, 5).int("_r", 1).int("id", 7),
        event("InstantiatedCapturedFunction::Run", 290, 30).int("id", 8),
    ];
    let folder = Folder::of(space([
        plane("/host:CPU").line(1, "main", main).line(2, "pool", executor),
        plane("/device:GPU:0").line(7, STREAM, work),
    ]));
    assert_eq!(
        folder.show("steps", "name start_us duration_us host_us"),
        json!([["0", 105, 20, null], ["1", 205, 20, null], ["2", 405, 20, null]])
    );
}

#[test]
fn an_old_tensorflow_file_keeps_its_groups_and_its_derived_lines_are_no_work() {
    let mut gpu = plane("/device:GPU:0");
    gpu.timestamp_ns = 1_600_000_000_000_000_000;
    let gpu = gpu
        .line(7, STREAM, [kernel("k", 10, 20).int("group_id", 0).stat("level 0", Ref("dense/MatMul:MatMul"))])
        .line(8, "Stream #8(MemcpyH2D)", [event("MemcpyH2D", 40, 1).int("group_id", 1)])
        .line(DERIVED, "Steps", [event("0", 10, 20).int("group_id", 0).stat("step_name", Text("train 12"))])
        .line(DERIVED + 3, "", [event("k", 10, 20)]);
    let folder = Folder::of(space([gpu]));
    assert_eq!(folder.show("steps", "name duration_us"), json!([["train 12", 20]]));
    assert_eq!(folder.show("kernels", "count total_us"), json!([[1, 20]]));
    assert_eq!(folder.show("events", "op")[0], json!(["dense/MatMul:MatMul"]));
    assert_eq!(folder.json("report .")["start_epoch_ns"], "1600000000000010000");
}

/// An op that the host's clock places at `start`, with a slightly wrong length, and the device's at `on_device`.
fn tpu_op(name: &str, category: &'static str, start: i64, on_device: i64, duration: i64) -> Event {
    event(&format!("%{name} = f32[] op()"), start, duration + 1)
        .shared("hlo_category", Ref(category))
        .shared("program_id", Int(9))
        .shared("flops", Int(1000))
        .shared("bytes_accessed", Int(64))
        .int("device_offset_ps", on_device * 1_000_000)
        .int("device_duration_ps", duration * 1_000_000)
}

fn tpu(core: i64) -> Plane {
    let ops = [0_i64, 200].into_iter().flat_map(|at| {
        let op = move |name, category, offset: i64, duration| {
            tpu_op(name, category, at + offset + offset / 20, 5000 + at + offset, duration)
        };
        [
            op("while.1", "while", 0, 100),
            op("fusion.2", "loop fusion", 0, 50),
            op("all-reduce.3", "all-reduce", 60, 40),
            op("infeed.4", "infeed", 100, 20),
        ]
    });
    plane(&format!("/device:TPU:{core}"))
        .line(1, "Steps", [event("17", 0, 150), event("18", 200, 150)])
        .line(
            2,
            "XLA Modules",
            [event("jit_f(9)", 0, 120).consumes(12, core), event("jit_f(9)", 200, 120).consumes(12, 10 + core)],
        )
        .line(3, "XLA Ops", ops)
        .line(4, "Async XLA Ops", [tpu_op("fusion.2", "loop fusion", 0, 5000, 300)])
}

#[test]
fn tpu_ops_nest_by_the_devices_clock_and_async_ones_are_not_added() {
    let folder = Folder::of(space([tpu(0), tpu(1)]));
    assert_eq!(
        folder.show("hlo-ops", "name count total_us self_us flops bytes"),
        json!([
            ["fusion.2", 4, 200, 200, 4000, 256],
            ["all-reduce.3", 4, 160, 160, 4000, 256],
            ["infeed.4", 4, 80, 80, 4000, 256],
            ["while.1", 4, 400, 40, 4000, 256]
        ])
    );
    assert_eq!(
        folder.show("devices", "device span_us busy_us compute_us comm_us copy_us")[1],
        json!(["TPU 1", 320, 240, 120, 80, 40])
    );
    assert_eq!(
        folder.show("steps", "name duration_us compute_us idle_us"),
        json!([["17", 150, 60, 30], ["18", 150, 60, 30]])
    );
}

#[test]
fn a_host_marker_takes_the_tpu_programs_that_it_enqueued() {
    let main = [
        event("train", -20, 10).int("_r", 1).int("step_num", 3),
        event("DoEnqueueProgram", -19, 1).produces(12, 0),
        event("DoEnqueueProgram", -15, 1).produces(12, 10),
    ];
    let folder = Folder::of(space([tpu(0), plane("/host:CPU").line(1, "main", main)]));
    assert_eq!(folder.show("steps", "name duration_us device_us"), json!([["train 3", 340, 320]]));
}

#[test]
fn host_events_are_told_apart_and_async_ones_do_not_nest() {
    let names = ["$train.py:3 main", "dense/MatMul:MatMul", "Iterator::Batch", "Client::Execute", "MemoryAllocation"];
    let events = names.into_iter().zip(0..).map(|(name, index)| event(name, index * 10, 10));
    let folder =
        Folder::of(space([plane("/host:CPU").line(-5, "", events.chain([event("transfer", 11, 5).int("_a", 1)]))]));
    assert_eq!(folder.show("events", "kind"), json!([["python"], ["op"], ["input"], ["other"], ["memory"], ["other"]]));
    assert_eq!(
        folder.show("ops", "name self_us").as_array().unwrap()[2..],
        [json!(["dense/MatMul:MatMul", 10]), json!(["transfer", null])]
    );
}

#[test]
fn the_producers_errors_are_shown_even_without_events() {
    Folder::of(gpu_job().bytes(2, "CUPTI_ERROR_NOT_INITIALIZED"))
        .warns("recorded an error: CUPTI_ERROR_NOT_INITIALIZED");
    Folder::of(message().bytes(2, "no permission").bytes(4, "host")).warns("no permission");
}

#[test]
fn a_cut_file_gives_its_whole_events_wherever_it_is_cut() {
    let whole = gpu_job().0;
    let first_event =
        whole.windows(STREAM.len()).position(|window| window == STREAM.as_bytes()).unwrap() + STREAM.len();
    let mut before = 0;
    for len in (first_event + 80..whole.len()).step_by(23) {
        let folder = Folder::of(&whole[..len]);
        folder.warns("cut short");
        let records = folder.show("inputs", "records")[0][0].as_u64().unwrap();
        assert!(records >= before.max(1), "{records} events in {len} bytes");
        before = records;
    }
    assert_eq!(before, 6);
    Folder::of(&whole[..first_event]).run("report trace").fails(1, "trace: no event could be read");
}

#[test]
fn a_broken_event_is_dropped_alone() {
    let line = message()
        .bytes(4, message().number(1, 1).number(3, 5))
        .bytes(4, [0x08, 0x80])
        .bytes(4, message().number(1, 1).number(3, 7));
    let folder = Folder::of(message().bytes(1, message().bytes(2, "/host:CPU").bytes(3, line)));
    folder.warns("1 event could not be decoded");
    assert_eq!(folder.show("ops", "count total_us"), json!([[2, 0.000012]]));
}

#[cfg(unix)]
#[test]
fn events_past_4_gib_are_read() {
    use std::os::unix::fs::FileExt;
    // An unknown field of 5 GiB, which is a hole in the file.
    let head = [&space([plane("/host:CPU")]).0[..], &[15 << 3 | 2, 0x80, 0x80, 0x80, 0x80, 0x14]].concat();
    let folder = Folder::of(&head);
    std::fs::File::options()
        .write(true)
        .open(folder.path("trace"))
        .unwrap()
        .write_all_at(&gpu_job().0, head.len() as u64 + (5 << 30))
        .unwrap();
    assert_eq!(
        folder.show("events --set args=true", "name args")[5],
        json!(["MemcpyH2D", r#"{"memcpy_details":"size:4"}"#])
    );
}

#[test]
fn events_zeroed_to_the_start_of_their_line_are_caught() {
    let calls = [1, 2, 3].map(|id| event("cuLaunchKernel", 900_000 + id * 100, 1).int("correlation_id", id));
    let mut gpu = plane("/device:GPU:0");
    gpu.timestamp_ns = 5_000;
    let work = [(1, 0), (2, 900_300), (3, 900_400)].map(|(id, start)| kernel("k", start, 10).int("correlation_id", id));
    let folder = Folder::of(space([plane("/host:CPU").line(1, "main", calls), gpu.line(7, STREAM, work)]));
    folder.warns("1 span at time 0");
    assert_eq!(folder.show("devices", "span_us"), json!([[110]]));
}

#[test]
fn a_tpus_ops_can_lie_as_well() {
    let op =
        |name: &str, category, start, duration| event(name, start, duration).shared("hlo_category", Text(category));
    let with = |first: Event| {
        let ops = [first, op("fusion.2", "loop fusion", 1_000_010, 10), op("fusion.2", "loop fusion", 1_000_030, 10)];
        Folder::of(space([plane("/device:TPU:0")
            .line(2, "XLA Modules", [event("jit_f", 1_000_000, 50)])
            .line(3, "XLA Ops", ops)]))
    };
    with(op("while.1", "while", 1_000_000, 9_000_000)).is_quiet();
    for (first, words) in [
        (op("fusion.1", "loop fusion", 1_000_000, 9_000_000), "lasting across"),
        (op("fusion.1", "loop fusion", 7, 5), "at time 0"),
    ] {
        let folder = with(first);
        folder.warns(words);
        assert_eq!(folder.show("devices", "span_us"), json!([[30]]));
    }
}
