//! Times at the ends of the integer range, in each format that has times. Those of Nsight are in `tests/inputs`.

use serde_json::{Value, json};
use steplens_activity::StreamBuilder;
use steplens_recording as wire;

use super::protobuf::{packets, pprof, slice, track};
use super::{show, survives};
use crate::memory::snapshot::{pickle, snapshot};
use crate::support::Folder;
use crate::support::events::{self, Edit};
use crate::support::recording::{MAIN, Recording, State};
use crate::support::space::{self, message};
use crate::tfprof::build::{EPOCH, context, node};

/// Where a format has no sign, -1 is the greatest number.
const ENDS: [i64; 4] = [i64::MIN, -1, 0, i64::MAX];
const SOUND_US: i64 = 1_000_000;

/// Starts and durations, in the format's own unit.
type Times = [(i64, i64)];

/// Files with one end of the range each, and one with all of them among sound spans, which is returned.
/// `write` gets the times and how many sound spans to add.
#[track_caller]
fn at_the_ends(write: impl Fn(&Times, i64) -> Vec<u8>) -> Folder {
    for end in [i64::MIN, -1, i64::MAX] {
        survives(&Folder::of(write(&[(end, 1), (end, end), (end.wrapping_sub(2), 1)], 0)));
    }
    let all: Vec<_> = ENDS.iter().flat_map(|&start| [i64::MIN, -1, 1, i64::MAX].map(|it| (start, it))).collect();
    let folder = Folder::of(write(&all, 200));
    assert!(survives(&folder));
    folder
}

/// The starts of the sound spans, in microseconds. Each lasts for 5.
fn sound(count: i64) -> impl Iterator<Item = i64> {
    (0..count).map(|number| SOUND_US + number * 10)
}

#[track_caller]
fn keeps_the_sound_spans(folder: &Folder) {
    let events = show(folder, "events", "name duration_us suspect");
    let is_sound = |row: &&Value| row[0].as_str().unwrap().starts_with("sound") && row[1] == 5 && row[2].is_null();
    assert_eq!(events.as_array().unwrap().iter().filter(is_sound).count(), 200);
}

#[test]
fn chrome() {
    let write = |times: &Times, count| {
        let of_time = |&(ts, dur): &(i64, i64)| {
            let edge = |phase, ts: i64| events::op("edge", ts, 0).set("ph", phase).set("id", 1).arg("value", dur);
            let whole =
                [events::step(1, ts, dur), events::op("odd", ts, dur), events::op("odd", 0, 0).set("ts", ts as u64)];
            let edges = [("B", ts), ("E", dur), ("b", ts), ("e", dur), ("s", ts), ("f", dur), ("C", ts), ("i", ts)];
            let launched = [events::launch(1, dur), events::kernel("odd", ts, dur).arg("correlation", 1).stream(8)];
            whole.into_iter().chain(edges.map(|(phase, ts)| edge(phase, ts))).chain(launched)
        };
        let all = times.iter().flat_map(of_time).chain(sound(count).map(|start| events::kernel("sound", start, 5)));
        json!({"baseTimeNanoseconds": times[0].0, "traceEvents": Value::from_iter(all)}).to_string().into()
    };
    keeps_the_sound_spans(&at_the_ends(write));
}

#[test]
fn xspace() {
    let write = |times: &Times, count| {
        let mut gpu =
            space::plane("/device:GPU:0").line(7, "Stream #7", sound(count).map(|it| space::kernel("sound", it, 5)));
        let (mut host, mut tpu) = (space::plane("/host:CPU"), space::plane("/device:TPU:0"));
        for (&(start, duration), id) in times.iter().zip(8..) {
            let event = |name| space::event(name, 0, 0).in_picoseconds(start, duration);
            (gpu.timestamp_ns, host.timestamp_ns, tpu.timestamp_ns) = (duration, start, start);
            gpu = gpu.line(id, "Stream", [event("odd").int("correlation_id", id)]);
            host = host.line(
                id,
                "python",
                [event("train").int("_r", 1), event("cuLaunchKernel").int("correlation_id", id)],
            );
            tpu = tpu.line(
                id,
                "XLA Ops",
                [event("odd").int("device_offset_ps", duration).int("device_duration_ps", start)],
            );
        }
        let date = space::plane("Task Environment").stat("profile_start_time", space::Stat::Int(times[0].0));
        space::space([gpu, host, tpu, date]).0
    };
    keeps_the_sound_spans(&at_the_ends(write));
}

#[test]
fn perfetto() {
    let write = |times: &Times, count| {
        let odd = times.iter().zip(2..).flat_map(|(&(start, it), id)| slice(id, "odd", start, start.wrapping_add(it)));
        let clock = |id, time| message().number(1, id).always(2, time);
        let date = message().bytes(6, message().bytes(1, clock(6, 0)).bytes(1, clock(1, times[0].0)));
        let sound = sound(count).flat_map(|start| slice(1, "sound", start * 1000, start * 1000 + 5000));
        packets([track(1, 0, "t"), date].into_iter().chain(odd).chain(sound)).0
    };
    keeps_the_sound_spans(&at_the_ends(write));
}

fn stream(times: &Times, count: i64) -> Vec<u8> {
    let mut stream = StreamBuilder::default();
    for (&(start, duration), id) in times.iter().zip(1..) {
        let (start, end) = (start as u64, start.wrapping_add(duration) as u64);
        stream.call("cudaLaunchKernel_v7000", id as u32, start, end).kernel("odd", id as u32, start, end);
        stream.start(id, "odd", start).end(id, end).mark(0, "odd", end);
    }
    for start in sound(count).map(|start| start as u64 * 1000) {
        stream.kernel("sound", 0, start, start + 5000);
    }
    stream.finish()
}

#[test]
fn spark_rapids() {
    keeps_the_sound_spans(&at_the_ends(stream));
}

#[test]
fn tfprof() {
    let write = |times: &Times, count| {
        let odd = times.iter().zip(1..).fold(node("odd", "Add"), |it, (&(start, duration), step)| {
            it.ran(step, start.wrapping_sub(EPOCH), duration)
        });
        let sound = sound(count).map(|start| node(&format!("sound{start}"), "Add").ran(0, start, 5));
        context(&Vec::from_iter(sound.chain([odd]))).0
    };
    keeps_the_sound_spans(&at_the_ends(write));
}

#[test]
fn neurons_profile() {
    let write = |times: &Times, count| {
        let event = |name, start: u64, duration: u64| json!({"name": name, "timestamp": start, "duration": duration, "exec_id": 1});
        let odd = times.iter().flat_map(|&(start, duration)| {
            ["nrt_execute", "nc_exec_running"].map(|name| event(name, start as u64, duration as u64))
        });
        let all: Value = sound(count).map(|start| event("sound", start as u64 * 1000, 5000)).chain(odd).collect();
        json!({"trace_event": all}).to_string().into()
    };
    keeps_the_sound_spans(&at_the_ends(write));
}

#[test]
fn neurons_monitor() {
    let write = |times: &Times, _| {
        let report = |&(period, _): &(i64, i64)| {
            let mut report = crate::neuron::monitor_report(50.0, "");
            report["neuron_runtime_data"][0]["report"]["memory_used"]["period"] = json!(period);
            report.to_string()
        };
        times.iter().map(report).collect::<Vec<_>>().join("\n").into()
    };
    assert_eq!(show(&at_the_ends(write), "inputs", "records"), json!([[16]]));
}

#[test]
fn recording() {
    let write = |times: &Times, count| {
        let mut it = Recording::new();
        for _ in 0..count {
            it.main(5, State::Python, "11:main");
        }
        let (stack, process) = (it.stack("22:odd"), MAIN);
        it.thread(MAIN, 41, "odd");
        for &(start, duration) in times {
            let (start_ns, duration_ns, batch) = (start as u64, duration as u64, &mut it.batch);
            batch.samples.push(wire::Sample { thread: 41, stack, state: 0, start_ns, duration_ns });
            batch.awaits.push(wire::Await { process, stack, tasks: 1, start_ns, duration_ns });
            batch.pauses.push(wire::Pause { start_ns, end_ns: duration_ns });
            batch.footprints.push(wire::Footprint {
                process,
                time_ns: start_ns,
                resident_bytes: Some(1),
                live_bytes: None,
            });
            batch.neuron_calls.push(wire::NeuronCall { process, start_ns, duration_ns, ..Default::default() });
            batch.progress = Some(wire::Progress { time_ns: start_ns, cpu_ns: duration_ns, ..Default::default() });
        }
        let frame = steplens_activity::split_frame(&stream(times, 0)).unwrap().1.to_vec();
        it.batch.device_frames.push(wire::DeviceFrame { process, frame });
        it.batch.header.as_mut().unwrap().start_unix_ns = times[0].0 as u64;
        it.bytes()
    };
    assert_eq!(show(&at_the_ends(write), "lines", "line host_us")[0], json!([11, 1_000_000]));
}

#[test]
fn memory_snapshot() {
    let write = |times: &Times, _| {
        let mut snapshot = snapshot();
        let history = snapshot["device_traces"][1].as_array_mut().unwrap();
        history.iter_mut().zip(times).for_each(|(entry, (_, time))| entry["time_us"] = json!(time));
        pickle(&snapshot)
    };
    assert_eq!(show(&at_the_ends(write), "allocators", "peak_bytes"), json!([[11240]]));
}

#[test]
fn scalene() {
    let write = |times: &Times, _| {
        let (mut profile, last) = (crate::scalene::profile(), times[times.len() - 1].0);
        for key in ["elapsed_time_sec", "start_time_absolute", "start_time_perf"] {
            profile[key] = json!(last);
        }
        profile["samples"] = times.iter().map(|&(time, size)| json!([time, size])).collect();
        let run = |&(start, count): &(i64, i64)| json!({"t_sec": start, "stack_index": 0, "count": count});
        profile["combined_stacks_timeline"] = times.iter().map(run).collect();
        profile.to_string().into()
    };
    assert_eq!(show(&at_the_ends(write), "lines", "line"), json!([[2], [3]]));
}

#[test]
fn pprof_and_folded_stacks() {
    let write = |times: &Times, _| {
        let samples = times.iter().map(|&(_, value)| message().always(2, value.saturating_abs()));
        pprof(1, 1, samples).always(9, times[0].0).always(10, times[1].1).0
    };
    assert_eq!(show(&at_the_ends(write), "frames", "function self_fraction"), json!([["m0", 1]]));
    let folded = Folder::of(format!("a;b {0}\na;b {0}\na;c 1e999\na;d {0}0\n", u64::MAX));
    assert!(survives(&folded));
    assert_eq!(show(&folded, "frames", "function self_fraction")[0], json!(["b", 0.5]));
}
