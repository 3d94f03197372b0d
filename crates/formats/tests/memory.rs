//! The budgets of a run rest on what a trace says of its memory. This has a process to itself, to count allocations.

use std::alloc::System;
use std::path::Path;

use cap::Cap;
use steplens_formats::{ReadOptions, read_file};
use steplens_model::Trace;

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

const FILES: [&str; 6] = [
    "examples/loader/trace.json.gz",
    "tests/fixtures/jax/host.xplane.pb",
    "tests/fixtures/steplens/version-1.steplens",
    "tests/fixtures/tensorflow/host.xplane.pb",
    "tests/fixtures/tfprof/gpu/profile_4.gz",
    "tests/fixtures/torch/trace.json.gz",
];

#[test]
fn a_trace_knows_its_memory_with_its_programs_decoded() {
    let options = ReadOptions { arguments: true, ..ReadOptions::default() };
    for name in FILES {
        let traces =
            read_file(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name), &options).unwrap().traces;
        let told: usize = traces.iter().map(Trace::heap_bytes).sum();
        traces.iter().flat_map(|trace| &trace.programs).for_each(|program| assert!(program.module().is_ok()));
        let before = ALLOCATOR.allocated();
        drop(traces);
        let held = before - ALLOCATOR.allocated();
        assert!((held * 4 / 5..held * 5 / 4).contains(&told), "{name} holds {held} bytes and tells of {told}");
    }
}
