//! Graphs and tables of stacks that lead back to themselves. pprof and folded stacks list each stack whole, so they cannot.

use serde_json::json;
use steplens_recording as wire;

use super::protobuf::{packets, slice, track};
use super::{answer, show, survives};
use crate::memory::snapshot::{pickle, snapshot};
use crate::programs::build::*;
use crate::programs::memory::planned;
use crate::support::Folder;
use crate::support::recording::{MAIN, Recording, Role, State};
use crate::support::space::{event, message, plane, space};
use crate::tfprof::build::{context, node};

#[test]
fn an_hlo_module_with_a_cycle_keeps_its_kernels() {
    let call = |name: &str, called| vec![op(&format!("{name} call"), floats(&[])).calls(called)];

    for (computations, fault) in [
        (vec![("main", vec![op("a negate a", floats(&[]))])], "an instruction depends on itself"),
        (vec![("f", call("b", "g")), ("g", call("c", "f")), ("main", call("a", "f"))], "a computation calls itself"),
    ] {
        let folder = job(&[program("loop", &computations)], [ran("a", 1, 5, 5)]);
        assert!(survives(&folder));
        assert_eq!(show(&folder, "hlo-ops", "name total_us"), json!([["a", 5]]));
        let warnings = answer(&folder, "show programs trace")["warnings"].to_string();
        assert!(warnings.contains(fault), "want `{fault}`: {warnings}");
    }
}

#[test]
fn an_hlo_instruction_may_be_ordered_after_itself() {
    let ops = vec![op("a iota", floats(&[])).with(|it| it.number(37, 1 << 32))];
    let folder = job(&[program("loop", &[("main", ops)])], [ran("a", 1, 5, 5)]);
    assert!(survives(&folder));
    assert_eq!(show(&folder, "programs", "instructions"), json!([[1]]));
}

#[test]
fn an_hlo_buffer_that_shares_itself_counts_once() {
    let folder = job(&[planned(&[(2, 2, "t"), (2, 2, "u"), (1, 2, "v")])], []);
    assert!(survives(&folder));
    assert_eq!(show(&folder, "programs", "instructions peak_bytes"), json!([[5, 100 + 20 + 4096]]));
}

#[test]
fn an_hlo_stack_ends_where_it_loops() {
    let frame = |place, caller| message().number(1, place).number(2, caller);
    let place = |line| message().number(1, 1).number(2, 1).number(3, line);
    let stacks = message().bytes(1, "model.py").bytes(2, "f").bytes(3, place(7)).bytes(3, place(8));
    let stacks = stacks.bytes(4, frame(1, 2)).bytes(4, frame(2, 1));
    let ops = vec![op("a iota", floats(&[])).with(|it| it.bytes(7, message().number(15, 2)))];
    let folder = job(&[message().bytes(1, module("loop", &[("main", ops)]).bytes(17, stacks))], [ran("a", 1, 5, 5)]);
    assert!(survives(&folder));
    assert_eq!(show(&folder, "hlo-ops", "name source"), json!([["a", "model.py:8"]]));
}

#[test]
fn threads_that_cause_each_other_are_one_step() {
    let root = event("train", 0, 10).int("_r", 1).produces(1, 1).consumes(1, 2);
    let other = event("helper", 2, 3).consumes(1, 1).produces(1, 2);
    let folder = Folder::of(space([plane("/host:CPU").line(1, "a", [root]).line(2, "b", [other])]));
    assert!(survives(&folder));
    assert_eq!(show(&folder, "steps", "duration_us"), json!([[10]]));
}

#[test]
fn a_tensorflow_graph_may_loop() {
    let folder = Folder::of(context(&[
        node("a", "MatMul").inputs(&[1, 0]).line(1).ran(0, 0, 5),
        node("b", "Add").inputs(&[0]).line(2).ran(0, 5, 7),
        node("c", "Exit").inputs(&[1]).line(3).ran(0, 12, 1),
    ]));
    assert!(survives(&folder));
    assert_eq!(show(&folder, "tfprof-graph", "total_micros")[0], json!([13]));
}

#[test]
fn a_recordings_stacks_and_processes_come_after_their_parents_or_have_none() {
    let mut it = Recording::new();
    it.main(10, State::Python, "11:main 22:work").process(41, 42, Role::Child, None).process(42, 41, Role::Child, None);
    it.on(41, 5, State::Native, "11:main").on(42, 5, State::Native, "11:main");
    (it.batch.stacks[0].parent, it.batch.processes[0].parent) = (2, MAIN);
    it.batch.stacks.push(wire::Stack { id: 2, parent: 2, code: 2, line: 23 });
    assert!(survives(&it.folder()));
    assert_eq!(show(&it.folder(), "lines", "line host_us"), json!([[11, 10_000], [23, 10_000]]));
}

#[test]
fn perfettos_tracks_may_be_their_own_ancestors() {
    let tracks = [track(1, 2, "a"), track(2, 1, "b"), track(3, 3, "c")];
    let slices = (1..=3).flat_map(|track| slice(track, "work", 1000, 3000));
    let folder = Folder::of(packets(tracks.into_iter().chain(slices)));
    assert!(survives(&folder));
    assert_eq!(show(&folder, "events", "duration_us"), json!([[2], [2], [2]]));
}

#[test]
fn a_pickle_may_hold_itself() {
    let whole = pickle(&snapshot());
    // The history of device 0 is a list that holds itself, and an entry whose only frame is that entry.
    let entry = b"}q\x02(Vaction\nValloc\nVaddr\nK\x01Vsize\nK\x01Vframes\n]h\x02au";
    let folder = Folder::of([&whole[..whole.len() - 1], b"Vdevice_traces\n]]q\x01h\x01a", entry, b"aas."].concat());
    assert!(survives(&folder));
    assert_eq!(show(&folder, "memory-timeline", "action"), json!([["begin"], ["allocate"], ["begin"]]));
}
