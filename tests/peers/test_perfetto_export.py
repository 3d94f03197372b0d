"""`convert --to perfetto`, as Perfetto's own messages decode it."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pytest
import synthetic
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as pb


@dataclass
class Slice:
    name: str
    category: str
    track: int
    start: int
    arguments: dict
    flows: list
    last_of: list
    duration: int = 0


@dataclass
class Export:
    """What Perfetto makes of a file: events in time order, each end closing the innermost slice of its track."""

    tracks: dict = field(default_factory=dict)
    slices: list = field(default_factory=list)
    counters: dict = field(default_factory=lambda: defaultdict(list))
    date_ns: int = 0

    def process(self, uuid):
        track = self.tracks[uuid]
        if track.HasField("thread"):
            return next(it.process for it in self.tracks.values() if it.process.pid == track.thread.pid)
        return track.process if track.HasField("process") else self.process(track.parent_uuid)

    def arrows(self):
        last, found = {}, []
        for it in self.slices:
            for flow in it.flows:
                found += [(last[flow], it)] if flow in last else []
                last[flow] = it
            found += [(last.pop(flow), it) for flow in it.last_of]
        return found


def decode(data):
    export, interned, events = Export(), {}, []
    for packet in pb.Trace.FromString(data).packet:
        if packet.sequence_flags & packet.SEQ_INCREMENTAL_STATE_CLEARED:
            interned[packet.trusted_packet_sequence_id] = defaultdict(dict)
        texts = interned.get(packet.trusted_packet_sequence_id)
        for table, entries in packet.interned_data.ListFields():
            for entry in entries:
                assert entry.iid and entry.iid not in texts[table.name]
                texts[table.name][entry.iid] = entry.name if hasattr(entry, "name") else entry.str.decode()
        if packet.HasField("clock_snapshot"):
            clocks = {clock.clock_id: clock.timestamp for clock in packet.clock_snapshot.clocks}
            export.date_ns = clocks.get(pb.BUILTIN_CLOCK_REALTIME, 0) - clocks[pb.BUILTIN_CLOCK_BOOTTIME]
        if packet.HasField("track_descriptor"):
            assert (
                export.tracks.setdefault(packet.track_descriptor.uuid, packet.track_descriptor)
                == packet.track_descriptor
            )
        if packet.HasField("track_event"):
            event = packet.track_event
            assert event.track_uuid in export.tracks
            is_named = event.type in (event.TYPE_SLICE_BEGIN, event.TYPE_INSTANT)
            assert not is_named or packet.sequence_flags & packet.SEQ_NEEDS_INCREMENTAL_STATE
            events.append((packet.timestamp, event, to_slice(packet, texts) if is_named else None))
    stacks = defaultdict(list)
    for time, event, begun in sorted(events, key=lambda it: it[0]):
        export.slices += [begun] if begun else []
        if event.type == event.TYPE_SLICE_BEGIN:
            stacks[event.track_uuid].append(begun)
        elif event.type == event.TYPE_SLICE_END:
            ended = stacks[event.track_uuid].pop()
            ended.duration = time - ended.start
        elif event.type == event.TYPE_COUNTER:
            assert export.tracks[event.track_uuid].HasField("counter")
            export.counters[export.tracks[event.track_uuid].name].append((time, event.double_counter_value))
    assert not any(stacks.values())
    return export


def to_slice(packet, texts):
    def value(annotation):
        form = annotation.WhichOneof("value")
        stored = getattr(annotation, form)
        if form == "string_value_iid":
            return texts["debug_annotation_string_values"][stored]
        return json.loads(stored) if form == "legacy_json_value" else stored

    event = packet.track_event
    arguments = {it.name or texts["debug_annotation_names"][it.name_iid]: value(it) for it in event.debug_annotations}
    name, category = texts["event_names"][event.name_iid], texts["event_categories"][event.category_iids[0]]
    flows = list(event.flow_ids), list(event.terminating_flow_ids)
    return Slice(name, category, event.track_uuid, packet.timestamp, arguments, *flows)


@pytest.fixture
def exported(steplens, tmp_path):
    def export(events, **header):
        (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": events} | header))
        return decode(steplens("convert", tmp_path / "trace.json", "--to", "perfetto", "-o", "-"))

    return export


def host(category, name, ts, dur, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": 40, "tid": 41, "ts": ts, "dur": dur, "args": args}


def kernel(name, ts, dur, **args):
    return host("kernel", name, ts, dur, device=0, stream=7, **args) | {"pid": 0, "tid": 7}


def test_spans_that_overlap_in_any_way_keep_their_times(exported):
    chance = random.Random(1)
    times = [(n, chance.randrange(1000, 9000), chance.choice([0, 1, 2, 5, 20, 300])) for n in range(9000)]
    events = [
        (kernel if n % 3 == 0 else lambda *it, **args: host("cpu_op", *it, **args))(f"k{n % 7}", ts, dur, n=n)
        for n, ts, dur in times
    ]
    found = {(it.arguments["n"], it.start, it.duration, it.name) for it in exported(events).slices}
    assert found == {(n, ts * 1000, dur * 1000, f"k{n % 7}") for n, ts, dur in times}


def test_launches_and_flows_are_arrows_between_their_slices(exported):
    def flow(phase, ts, tid):
        return {"ph": phase, "cat": "fwdbwd", "id": 1, "pid": 40, "tid": tid, "ts": ts, "bp": "e"}

    export = exported(
        [
            host("cpu_op", "forward", 1000, 20),
            host("cuda_runtime", "cudaGraphLaunch", 1001, 5, correlation=1),
            host("cuda_runtime", "cudaLaunchKernel", 1007, 1, correlation=2),
            host("cpu_op", "backward", 1030, 9) | {"tid": 42},
            *(kernel(name, ts, 2, correlation=id) for name, ts, id in [("a", 1010, 1), ("b", 1012, 1), ("c", 1014, 2)]),
            kernel("unlaunched", 1016, 2, correlation=3),
            flow("s", 1015, 41),
            flow("f", 1031, 42),
        ]
    )
    assert [(cause.name, effect.name) for cause, effect in export.arrows()] == [
        ("cudaGraphLaunch", "a"),
        ("cudaGraphLaunch", "b"),
        ("cudaLaunchKernel", "c"),
        ("forward", "backward"),
    ]


def test_names_arguments_dates_and_counters(exported):
    arguments = {"Input Dims": [[2, 3]], "ratio": 0.5, "on": True, "id": 2**64 - 1, "offset": -4, "note": "é"}
    memory = {"Device Type": 1, "Device Id": 0, "Addr": 8, "Bytes": 512, "Total Allocated": 512}
    export = exported(
        [
            {"ph": "M", "name": "thread_name", "pid": 40, "tid": 41, "args": {"name": "loader"}},
            host("cpu_op", "aten::mm", 1000.001, 20, **arguments),
            host("cpu_instant_event", "[memory]", 1002, 0, **memory) | {"ph": "i"},
            kernel("_Z4gemmPf", 1010, 5),
            {"ph": "C", "name": "queue", "pid": 40, "ts": 1003, "args": {"depth": 2.5}},
        ],
        baseTimeNanoseconds=1_700_000_000 * 10**9,
    )
    op, instant, work = export.slices
    assert (op.name, op.category, op.arguments) == ("aten::mm", "cpu_op", arguments)
    assert export.date_ns + op.start == 1_700_000_000 * 10**9 + 1_000_001
    thread = export.tracks[op.track].thread
    assert (thread.pid, thread.tid, thread.thread_name, instant.track) == (40, 41, "loader", op.track)
    assert (work.name, export.tracks[work.track].name) == ("gemm(float*)", "stream 7")
    assert export.process(work.track).pid != 0
    assert export.counters == {
        "queue depth": [(op.start + 2999, 2.5)],
        "GPU 0 bytes in use": [(instant.start, 512)],
    }


def test_a_span_without_a_start_is_set_apart_and_negative_times_are_moved(exported):
    export = exported([kernel("lost", 0, 7), kernel("a", 5_000_000, 10), kernel("b", 5_000_020, 10)])
    [lost] = [it for it in export.slices if it.name == "lost"]
    assert (lost.duration, lost.arguments["steplens_suspect"]) == (7000, "no-start")
    assert export.tracks[lost.track].name == "stream 7 (start unknown)"
    first, second = exported([host("a", "a", -50, 10), host("a", "b", -20, 30)]).slices
    assert (second.start - first.start, first.duration, second.duration) == (30_000, 10_000, 30_000)


def test_merged_ranks_have_their_own_processes_and_arrows(steplens, show, tmp_path):
    for name in "ab":
        synthetic.gpu_space(tmp_path / f"{name}.xplane.pb", ord(name))
    export = decode(steplens("convert", tmp_path, "--to", "perfetto", "-o", "-"))

    def rank(it):
        return int(export.process(it.track).process_name.split(":")[0].removeprefix("rank "))

    events = show("events", tmp_path)
    assert Counter((rank(it), it.name) for it in export.slices) == Counter((it["rank"], it["name"]) for it in events)
    pids = [track.process.pid for track in export.tracks.values() if track.HasField("process")]
    assert len(set(pids)) == len(pids)
    arrows = export.arrows()
    assert arrows and all(rank(cause) == rank(effect) for cause, effect in arrows)
