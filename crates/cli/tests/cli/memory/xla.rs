//! The allocators of XLA and TensorFlow.

use serde_json::json;

use crate::support::Folder;
use crate::support::events::{named, trace};
use crate::support::space::{Event, Stat, event, plane, space};

fn change(name: &str, time: i64, address: i64, allocated: i64, reserved: i64) -> Event {
    let level = event(name, time, 0).int("bytes_allocated", allocated).int("bytes_reserved", reserved);
    level.int("bytes_available", 10_000 - allocated - reserved).int("addr", address).int("index_on_host", 2)
}

fn allocate(time: i64, address: i64, bytes: i64, allocated: i64, reserved: i64) -> Event {
    let event = change("MemoryAllocation", time, address, allocated, reserved);
    event.int("allocation_bytes", bytes).int("requested_bytes", bytes - 1)
}

/// 1,000 bytes are older than the capture. As on a TPU, a free does not say its size.
fn capture() -> Folder {
    let typed = |event: Event| {
        let event = event.stat("tf_op", Stat::Ref("dense/MatMul")).stat("shape", Stat::Text("[8,4]"));
        event.int("data_type", 19).stat("region_type", Stat::Text("output"))
    };
    let main = [
        event("$train.py:7 step", 0, 100),
        event("$pjit.py:250 cache_miss", 5, 50),
        event("PjitFunction(f)", 6, 40),
        allocate(10, 1, 300, 1300, 0).stat("tf_op", Stat::Text("(null)")),
        change("MemoryDeallocation", 90, 2, 1500, 0),
    ];
    let worker = [
        typed(allocate(20, 2, 200, 1500, 0)),
        typed(allocate(30, 3, 200, 1700, 500)).stat("fragmentation", Stat::Text("0.25")),
        allocate(40, 9, 64, 64, 0).stat("allocator_name", Stat::Text("host_bfc")),
    ];
    Folder::of(space([plane("/host:CPU").line(1, "main", main).line(2, "worker", worker)]))
}

#[test]
fn the_peak_counts_what_is_reserved() {
    let columns = "allocator peak_bytes peak_at_us allocated_at_peak_bytes reserved_at_peak_bytes capacity_bytes \
                   fragmentation_fraction allocations frees";
    assert_eq!(
        capture().show("allocators", columns),
        json!([["2", 2200, 30, 1700, 500, 10_000, 0.25, 3, 1], ["host_bfc", 64, 40, 64, 0, 10_000, null, 1, 0]])
    );
}

#[test]
fn the_rows_at_the_peak_add_up_to_it() {
    assert_eq!(
        capture()
            .show("memory-peak --set allocator=2", "op shape source count size_bytes requested_bytes start_us region"),
        json!([
            ["(not recorded)", null, null, null, 1000, null, null, null],
            ["(reserved)", null, null, null, 500, null, null, null],
            ["dense/MatMul", "f16[8,4]", null, 2, 400, 398, 20, "output"],
            ["PjitFunction(f)", null, "train.py:7", 1, 300, 299, 10, null],
        ])
    );
    capture().run("show memory-peak . --set allocator=3").fails(2, "no allocator `3`; there are: 2, host_bfc");
}

#[test]
fn a_free_has_the_size_and_the_op_of_its_block() {
    let (folder, columns) = (capture(), "time_us used_bytes change_bytes op");
    let all = folder.show("memory-timeline --set allocator=2", columns);
    assert_eq!(
        (&all[0], &all[3]),
        (&json!([10, 1300, 300, "PjitFunction(f)"]), &json!([90, 1500, -200, "dense/MatMul"]))
    );
    assert_eq!(folder.show("memory-timeline --set allocator=2 --set points=2", columns), json!([all[1], all[2]]));
    assert_eq!(folder.show("memory-timeline --set points=0", columns), json!([]));
}

#[test]
fn a_selection_has_its_own_peak_and_keeps_older_blocks() {
    assert_eq!(capture().show("allocators --from 50us", "allocator peak_bytes allocations"), json!([["2", 1500, 0]]));
    assert_eq!(
        capture().show("memory-peak --from 50us", "op size_bytes"),
        json!([["(not recorded)", 1000], ["PjitFunction(f)", 300], ["dense/MatMul", 200]])
    );
}

#[test]
fn the_json_export_has_its_numbers_as_text() {
    let change = |phase: &str, name: &str, ts: i64, allocated: &str| {
        let args = json!({"allocator_name": "GPU_0_bfc", "bytes_allocated": allocated, "bytes_reserved": "0",
                          "bytes_available": "88", "addr": "140535490686976", "allocation_bytes": "512", "tf_op": "add"});
        json!({"ph": phase, "name": name, "pid": 701, "tid": 1, "ts": ts, "dur": 0, "args": args})
    };
    let folder = Folder::of(trace([
        named("process", 701, 0, "/host:CPU"),
        change("X", "MemoryAllocation", 10, "512"),
        change("i", "MemoryDeallocation", 20, "0"),
    ]));
    assert_eq!(
        folder.show("allocators", "allocator peak_bytes capacity_bytes frees"),
        json!([["GPU_0_bfc", 512, 600, 1]])
    );
    assert_eq!(folder.show("memory-peak", "op size_bytes"), json!([["add", 512]]));
}

/// Enough for several tasks, on threads that take turns, with gaps in the file and events too long for one read.
#[test]
fn events_that_are_scattered_through_the_file_come_in_time_order() {
    const EVENTS: i64 = 9000;
    let of_thread = |thread: i64| {
        (0..EVENTS).filter(move |n| n % 2 == thread).flat_map(|n| {
            let padded = |event: Event, every, bytes| {
                if n % every < 2 { event.stat("padding", Stat::Bytes(vec![0; bytes])) } else { event }
            };
            let own = padded(event("MemoryAllocation", n + 1, 0), 70, 900).int("bytes_allocated", n + 1);
            [own.int("index_on_host", 2), padded(event("other", n + 1, 0), 300, 9000)]
        })
    };
    let folder = Folder::of(space([plane("/host:CPU").line(1, "a", of_thread(0)).line(2, "b", of_thread(1))]));
    let levels = folder.show(&format!("memory-timeline --set points={EVENTS}"), "used_bytes");
    assert_eq!(levels, (1..=EVENTS).map(|used| json!([used])).collect::<serde_json::Value>());
}
