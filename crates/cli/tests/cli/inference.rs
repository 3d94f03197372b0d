//! Requests to a server, and their batches.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::Folder;
use crate::support::space::Stat::Text;
use crate::support::space::*;

const PHASES: &str = "duration_us preprocessing_us batching_us runtime_us to_device_us device_us from_device_us \
    postprocessing_us idle_us";

const EXECUTOR: i64 = 2;
const SCHEDULER: i64 = 4;
const RUNTIME: i64 = 7;
const LAUNCH: i64 = 12;

fn host(threads: impl IntoIterator<Item = Vec<Event>>) -> Plane {
    threads.into_iter().zip(1..).fold(plane("/host:CPU"), |plane, (events, id)| plane.line(id, "thread", events))
}

/// A request that is queued 10 µs after its start.
fn request(name: &str, start: i64, duration: i64, batches: &[i64]) -> Vec<Event> {
    let queued = batches.iter().map(|&batch| event("ScheduleOutputTask", start + 11, 1).produces(SCHEDULER, batch));
    let schedule = event("ScheduleWithSplit", start + 10, 5).int("batching_input_task_size", 3);
    [event(name, start, duration), schedule].into_iter().chain(queued).collect()
}

fn batch(id: i64, start: i64, duration: i64, padding: i64) -> Vec<Event> {
    vec![
        event("ProcessBatch", start, duration).consumes(SCHEDULER, id),
        event("MergeInputTensors", start + 5, 5).int("batch_size_after_padding", 8).int("padding_amount", padding),
        event("SessionRun", start + 10, duration - 15).int("_r", 1).stat("model_id", Text("ranker:2")),
    ]
}

#[test]
fn requests_share_the_work_of_their_batch_on_a_tpu() {
    let mut scheduler = batch(1, 100, 400, 2);
    scheduler.extend([
        event("tpu::System::TransferToDevice", 115, 1).produces(RUNTIME, 1),
        event("tpu::System::Execute", 150, 5).produces(RUNTIME, 2),
        event("TransferD2HRequest", 420, 30),
    ]);
    let runtime = vec![
        event("tpu::System::TransferToDevice=>IssueEvent", 120, 1).consumes(RUNTIME, 1),
        event("tpu::System::TransferToDevice=>IssueEvent=>Done", 139, 1).consumes(RUNTIME, 1),
        event("tpu::System::Execute=>IssueSequencedEvent", 160, 20).consumes(RUNTIME, 2),
        event("DoEnqueueProgram", 170, 5).produces(LAUNCH, 9),
        event("CompleteCallbacks", 410, 5).consumes(LAUNCH, 9),
    ];
    let requests = [request("BatchingSessionRun", 0, 520, &[1]), request("BatchingSessionRun", 60, 440, &[1])];
    let programs = [event("jit_f(1)", 200, 200).consumes(LAUNCH, 9), event("jit_other(2)", 180, 10)];
    let folder = Folder::of(space([
        host(requests.into_iter().chain([scheduler, runtime])),
        plane("/device:TPU:0").line(1, "XLA Modules", programs),
    ]));
    assert_eq!(
        folder.show("inference-requests", &format!("model request {PHASES} batches size")),
        json!([
            ["ranker:2", 0, 520, 35, 95, 20, 20, 200, 30, 80, 40, 1, 3],
            ["ranker:2", 1, 440, 35, 35, 20, 20, 200, 30, 60, 40, 1, 3]
        ])
    );
    assert_eq!(
        folder.show(
            "inference-batches",
            "model batch duration_us device_us requests size padding efficiency_fraction delay_us"
        ),
        json!([["ranker:2", 0, 400, 200, 2, 8, 2, 0.75, 100]])
    );
    assert_eq!(folder.show("inference-requests --to 50us", "request duration_us"), json!([[0, 520]]));
}

#[test]
fn a_request_that_is_split_has_the_work_of_both_batches() {
    let with_op =
        |id, start, padding| [batch(id, start, 100, padding), vec![event("dense:MatMul", start + 20, 50)]].concat();
    let mut client = request("BatchingSessionRun", 0, 400, &[1, 2]);
    client.push(event("parse:ParseExample", 2, 6));
    let folder = Folder::of(space([host([client, [with_op(1, 50, 0), with_op(2, 200, 4)].concat()])]));
    assert_eq!(
        folder.show("inference-requests", &format!("{PHASES} batch_numbers")),
        json!([[400, 25, 45, 0, 0, 100, 0, 130, 100, "0 1"]])
    );
    assert_eq!(
        folder.show("inference-models", "requests batches mean_batch_size padding_fraction"),
        json!([[1, 2, 8, 0.25]])
    );
}

#[test]
fn a_batch_does_not_own_the_request_that_its_thread_goes_on_with() {
    let client = vec![event("SessionRun", 0, 300).produces(EXECUTOR, 5).stat("model_id", Text("m"))];
    let mut executor = request("ExecutorState::Process", 5, 20, &[1]);
    executor[0] = executor[0].clone().consumes(EXECUTOR, 5);
    let scheduler = vec![
        event("ProcessBatch", 50, 200).consumes(SCHEDULER, 1),
        event("dense:MatMul", 60, 40),
        event("ExecutorState::Process", 150, 90).consumes(EXECUTOR, 5),
        event("top:TopKV2", 160, 70),
    ];
    let folder = Folder::of(space([host([client, executor, scheduler])]));
    assert_eq!(folder.show("inference-batches", "model requests device_us size"), json!([["m", 1, 40, null]]));
}

#[test]
fn a_marked_request_lasts_until_the_gpu_is_done() {
    let call = |name, id, start| event(name, start, 4).int("correlation_id", id);
    let client = vec![
        event("handle", 0, 50).int("_r", -1).stat("model_id", Text("llm")),
        call("cuMemcpyHtoDAsync", 1, 5),
        call("cuLaunchKernel", 2, 20),
        // It begins before the first has ended, and is no part of it.
        event("handle", 40, 30).int("_r", -1),
    ];
    let stream = [event("MemcpyH2D", 10, 5).int("correlation_id", 1), kernel("gemm", 30, 70).int("correlation_id", 2)];
    let folder = Folder::of(space([host([client]), plane("/device:GPU:0").line(1, "Stream #1", stream)]));
    assert_eq!(
        folder.show("inference-requests", &format!("model {PHASES}")),
        json!([[null, 30, 0, 0, 0, 0, 0, 0, 0, 30], ["llm", 100, 15, 0, 4, 5, 70, 0, 0, 6]])
    );
}

#[test]
fn percentiles_are_of_all_ranks() {
    let server = |first: i64| {
        let latencies = (first..=200).step_by(2);
        space([host([latencies
            .map(|us| event("TfrtModelRun", (us - 1) * 200, us).stat("model_id", Text("m")))
            .collect()])])
    };
    let folder = Folder::new().with("a.xplane.pb", server(1)).with("b.xplane.pb", server(2));
    assert_eq!(
        folder.show("inference-models", "requests mean_us p50_us p75_us p90_us p99_us p999_us p9999_us requests_per_s"),
        json!([[200, 100.5, 100, 150, 180, 198, 200, 200, 5000]])
    );
    assert_eq!(
        folder.show("inference-requests --set percentiles=true", "percentile duration_us"),
        json!([[100, 200], [99, 198], [90, 180], [75, 150], [50, 100]])
    );
}

fn any_event() -> impl Strategy<Value = Event> {
    let names = prop::sample::select(
        &[
            "SessionRun",
            "ProcessBatch",
            "ScheduleWithSplit",
            "ConcatInputTensors",
            "tpu::System::Execute",
            "DoEnqueueProgram",
            "CompleteCallbacks",
            "ReadHbm",
            "a:MatMul",
            "ThreadpoolListener::StartRegion",
            "ThreadpoolListener::StopRegion",
        ][..],
    );
    (names, 0..60_i64, 0..40_i64, 1..6_i64, 1..12_i64).prop_map(|(name, start, duration, cause, effect)| {
        event(name, start, duration).produces(1, cause).consumes(1, effect)
    })
}

fn seeded() -> Config {
    Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn phases_add_up_however_events_overlap_and_link(threads in vec(vec(any_event(), 0..12), 3)) {
        let alone = vec![event("SessionRun", 0, 9)];
        let folder = Folder::of(space([host(threads.into_iter().chain([alone]))]));
        let requests: Vec<[u64; 9]> = serde_json::from_value(folder.show("inference-requests", PHASES)).unwrap();
        prop_assert!(!requests.is_empty());
        for [duration, phases @ ..] in requests {
            prop_assert_eq!(phases.iter().sum::<u64>(), duration);
        }
    }
}
