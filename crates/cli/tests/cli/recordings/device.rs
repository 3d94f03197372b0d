//! NVTX, CUDA and the GPUs' counters within a recording.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use steplens_activity::{StreamBuilder, split_frame};
use steplens_recording::{DeviceFrame, GpuReading, GpuUser, Launches};

use super::damage::everything;
use super::findings;
use crate::support::recording::State::*;
use crate::support::recording::{EPOCH_SECONDS, FETCH, LOADER, MAIN, Recording};

const MS: u64 = 1_000_000;

fn unix(ms: u64) -> u64 {
    EPOCH_SECONDS as u64 * 1000 * MS + ms * MS
}

/// Ten steps, each of 60 ms in a loader and then 40 ms on the GPU, which NVML reads every 20 ms.
fn starved() -> Recording {
    let (mut it, mut stream) = (Recording::new(), StreamBuilder::default());
    stream.on_thread(MAIN, MAIN);
    for step in 0..10 {
        let (at, id) = (u64::from(step) * 100, step + 1);
        it.main(60, Python, &format!("12:main {LOADER} {FETCH} 31:get")).main(40, Blocked, "14:main");
        stream.call("cudaLaunchKernel_v7000", id, unix(at + 60) - 5000, unix(at + 60));
        stream.kernel("forward", id, unix(at + 60), unix(at + 100));
        let stacks = vec![it.stack("13:main")];
        it.batch.launches.push(Launches { process: MAIN, correlations: vec![id], stacks });
        for (ms, percent) in [(20, 0), (40, 0), (60, 0), (80, 100), (100, 80)] {
            let users = vec![GpuUser { process: MAIN, used_bytes: Some(if ms == 80 { 900 } else { 100 }) }];
            let (time_ns, busy_percent) = ((at + ms) * MS, Some(percent));
            it.batch.gpu_readings.push(GpuReading { time_ns, busy_percent, users, ..GpuReading::default() });
        }
    }
    let frame = split_frame(&stream.finish()).unwrap().1.to_vec();
    it.batch.device_frames.push(DeviceFrame { process: MAIN, frame });
    it
}

#[test]
fn lines_have_their_kernels_and_the_counters_meanwhile() {
    let rows = starved().folder().show("lines", "line device_us gpu_fraction gpu_peak_bytes");
    let row = |line: u32| rows.as_array().unwrap().iter().find(|row| row[0] == line).unwrap().clone();
    assert_eq!(row(13), json!([13, 400_000, null, null]));
    assert_eq!(row(14), json!([14, null, 0.9, 900]));
    assert_eq!(row(31), json!([31, null, 0, 100]));
}

#[test]
fn a_loader_that_starves_the_gpu_is_found_by_its_samples() {
    assert_eq!(findings(&starved().folder(), "kind line"), json!([["input", 31]]));
}

#[test]
fn a_frame_that_is_cut_costs_only_itself() {
    let mut it = starved();
    let frame = it.batch.device_frames[0].frame[..40].to_vec();
    it.batch.device_frames.insert(0, DeviceFrame { process: MAIN, frame });
    assert_eq!(it.folder().show("kernels", "count"), json!([[10]]));
    assert_eq!(it.folder().show("inputs", "dropped"), json!([[1]]));
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_id_or_time_of_a_device_is_trusted(edits in prop::collection::vec((0..8, 0..5000_usize, 0..6_usize), 1..12)) {
        let mut it = starved();
        for (field, position, value) in edits {
            let wide = [0, 1, 41, 1 << 31, 2_305_843_009_213_693, u64::MAX][value];
            let (batch, narrow) = (&mut it.batch, wide as u32);
            let (reading, frame) = (&mut batch.gpu_readings[position % 50], &mut batch.device_frames[0]);
            let byte = position % frame.frame.len();
            match field {
                0 => frame.frame[byte] = wide as u8,
                1 => frame.process = narrow,
                2 => batch.launches[position % 10].stacks = vec![narrow; value],
                3 => reading.time_ns = wide,
                4 => (reading.gpu, reading.busy_percent) = (narrow, Some(narrow)),
                5 => reading.users = vec![GpuUser { process: narrow, used_bytes: Some(wide) }; value],
                6 => batch.processes[0].pid = narrow,
                _ => batch.header.iter_mut().for_each(|header| header.start_unix_ns = wide),
            }
        }
        everything(&it.folder());
    }
}
