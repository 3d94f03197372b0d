"""Traces that the `perfetto` package's own messages encode."""

import gzip
import zlib

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

BEGIN, END, INSTANT, COUNTER, STATE = range(1, 6)
CLEARED, NEEDS_STATE = 1, 2
THREAD = 2
OPENING = [
    {"track_descriptor": {"uuid": 1, "process": {"pid": 7, "process_name": "job"}}},
    {"track_descriptor": {"uuid": THREAD, "thread": {"pid": 7, "tid": 8, "thread_name": "main"}}},
]


def encode(packets):
    return Trace(packet=[{"trusted_packet_sequence_id": 1} | packet for packet in packets]).SerializeToString()


def event(us, kind, name=None, track=THREAD, packet=(), **fields):
    fields = {"type": kind, "name": name, "track_uuid": track} | fields
    return {"timestamp": us and us * 1000, "track_event": fields} | dict(packet)


def whole(name, start, end, track=THREAD, **fields):
    return [event(start, BEGIN, name, track, **fields), event(end, END, None, track)]


def interned(**tables):
    return {"interned_data": {key: [{"iid": 1, "name": name}] for key, name in tables.items()}}


@pytest.fixture
def write(tmp_path):
    def write(*packets):
        (tmp_path / "trace").write_bytes(encode([*OPENING, *packets]))
        return tmp_path / "trace"

    return write


@pytest.fixture
def spans(pick):
    return lambda path: sorted(pick("events", "start_us duration_us name", path))


def test_slices_nest_on_named_tracks(write, pick, answer):
    group, lane = {"uuid": 3, "name": "queues", "parent_uuid": 1}, {"uuid": 4, "name": "first", "parent_uuid": 3}
    inner, located = whole("inner", 20, 50), {"file_name": "a.py", "function_name": "f", "line_number": 3}
    outer = whole("outer", 10, 110, source_location=located)
    later = [{"track_descriptor": group}, {"track_descriptor": lane}]
    path = write(outer[0], *inner, event(60, INSTANT, "tick"), outer[1], *whole("wait", 30, 40, 4), *later)
    assert pick("ops", "name self_us total_us", path) == [("outer", 70, 100), ("inner", 30, 30), ("wait", 10, 10)]
    assert set(pick("events", "process track", path)) == {("job", "main"), ("job", "queues / first")}
    assert answer("report", path)["warnings"] == []


def test_begins_and_ends_pair_by_time_across_sequences(write, spans, answer):
    other = {"trusted_packet_sequence_id": 2}
    ends = [event(90, END, packet=other), event(50, END, packet=other), event(5, END, packet=other)]
    path = write(*ends, event(10, BEGIN, "outer"), event(20, BEGIN, "inner"), *whole("next", 100, 130))
    assert spans(path) == [(0, 80, "outer"), (10, 30, "inner"), (90, 30, "next")]
    assert "1 slice began before" in answer("report", path)["notes"][0]
    assert spans(write(*whole("b", 20, 30), *whole("a", 10, 20))) == [(0, 10, "a"), (10, 10, "b")]


def test_each_sequence_interns_until_it_is_cleared_or_loses_packets(write, spans, answer, chrome):
    def tick(us, sequence, **packet):
        packet = {"trusted_packet_sequence_id": sequence, "sequence_flags": NEEDS_STATE} | packet
        return event(us, INSTANT, None, None, packet, name_iid=1, debug_annotations=[{"name_iid": 1, "int_value": us}])

    def fresh(name):
        defaults = {"trace_packet_defaults": {"track_event_defaults": {"track_uuid": THREAD}}}
        return interned(event_names=name, debug_annotation_names=f"of {name}") | defaults | {"sequence_flags": CLEARED}

    lost = tick(14, 2, previous_packet_dropped=1)
    kept = [tick(10, 1, **fresh("a")), tick(11, 2, **fresh("b")), tick(12, 1), tick(13, 1, **fresh("c"))]
    path = write(*kept, lost, tick(15, 2), tick(16, 3), tick(17, 2, **fresh("d")))
    assert [name for *_, name in spans(path)] == list("abacd")
    assert "dropped 3 events" in str(answer("report", path)["warnings"])
    arguments = [it["args"] for it in chrome(path) if it["ph"] == "i"]
    assert arguments == [{"of a": 10}, {"of b": 11}, {"of a": 12}, {"of c": 13}, {"of d": 17}]


def test_clocks_of_all_kinds_come_together(write, spans, answer):
    date = 1_700_000_000 * 10**9
    shared = [{"clock_id": 6, "timestamp": 10**6}, {"clock_id": 3, "timestamp": 0}, {"clock_id": 1, "timestamp": date}]
    own = [{"clock_id": 3, "timestamp": 0}, {"clock_id": 64, "timestamp": 7, "is_incremental": True}]
    own[1]["unit_multiplier_ns"] = 1000
    by_default = {"clock_snapshot": {"clocks": own}, "trace_packet_defaults": {"timestamp_clock_id": 64}}
    path = write(
        {"clock_snapshot": {"clocks": shared}},
        *whole("boot", 1010, 1020),
        by_default,
        event(30, BEGIN, "delta") | {"timestamp": 30},
        event(35, INSTANT, "monotonic", packet={"timestamp_clock_id": 3}),
        event(15, END) | {"timestamp": 15},
    )
    assert spans(path) == [(0, 10, "boot"), (20, 15, "delta"), (25, 0, "monotonic")]
    assert answer("report", path)["start_epoch_ns"] == str(date + 10_000)


def test_counters_and_states(write, pick, spans):
    heap = {"uuid": 5, "name": "heap", "parent_uuid": 1, "counter": {"unit": 3, "unit_multiplier": 1024}}
    items = {"uuid": 6, "name": "items", "parent_uuid": 1, "counter": {"is_incremental": True}}
    path = write(
        {"track_descriptor": heap},
        {"track_descriptor": items},
        event(10, COUNTER, None, 5, counter_value=2),
        event(20, COUNTER, None, 5, double_counter_value=0.5),
        event(10, COUNTER, None, 6, counter_value=3),
        event(20, STATE, "busy", 9, extra_counter_track_uuids=[6], extra_counter_values=[4]),
        event(25, STATE, "idle", 9),
        event(45, STATE, None, 9),
    )
    assert pick("counters", "name max last", path) == [("heap (bytes)", 2048, 512), ("items", 7, 7)]
    assert spans(path) == [(0, 5, "busy"), (5, 20, "idle")]


def test_flows_begin_pass_and_end(write, chrome):
    first = [*whole("a", 10, 20, flow_ids=[9]), *whole("c", 50, 60, terminating_flow_ids=[9])]
    path = write(*first, *whole("b", 30, 40, 3, flow_ids=[9]), *whole("again", 70, 80, flow_ids=[9]))
    points = sorted((it["ts"], it["ph"]) for it in chrome(path) if it["ph"] in "stf")
    assert points == [(10, "s"), (30, "t"), (50, "f"), (70, "s")]


def test_legacy_events(tmp_path, pick):
    def legacy(delta, phase, name=None, annotations=(), **fields):
        fields = {"legacy_event": {"phase": ord(phase), **fields}, "debug_annotations": annotations}
        return {"track_event": {"timestamp_delta_us": delta, "name": name, **fields}}

    packets = [
        {"thread_descriptor": {"pid": 1, "tid": 2, "reference_timestamp_us": 1000}},
        legacy(0, "M", "thread_name", [{"name": "name", "string_value": "io"}], tid_override=3),
        legacy(0, "B", "paired"),
        legacy(5, "X", "whole", duration_us=7, tid_override=3),
        legacy(1, "b", "first", unscoped_id=1),
        legacy(1, "b", "second", unscoped_id=2),
        legacy(1, "e", unscoped_id=1),
        legacy(2, "E"),
        legacy(1, "e", unscoped_id=2),
        legacy(0, "C", "queue", [{"name": "depth", "int_value": 4}]),
    ]
    (tmp_path / "x").write_bytes(encode(packets))
    assert sorted(pick("events", "start_us duration_us name track", tmp_path)) == [
        (0, 10, "paired", "thread 2"),
        (5, 7, "whole", "io"),
        (6, 2, "first", "async"),
        (7, 4, "second", "async"),
    ]
    assert pick("counters", "name last", tmp_path) == [("queue depth", 4)]


def test_arguments_are_found_in_compressed_packets_and_files(tmp_path, chrome):
    def told(number):
        values = [{"name": "n", "dict_entries": [{"name": "list", "array_values": [{"uint_value": number}]}]}]
        end = event(number * 10 + 5, END, debug_annotations=[{"name": "ok", "bool_value": True}])
        return [event(number * 10, BEGIN, "op", debug_annotations=values), end]

    packed = [{"compressed_packets": zlib.compress(encode(told(number)))} for number in (1, 3)]
    data = encode([packed[0], *OPENING, *told(2), packed[1], *told(4)])
    for name, content in [("plain", data), ("packed", gzip.compress(data))]:
        (tmp_path / name).write_bytes(content)
        arguments = [it["args"] for it in chrome(tmp_path / name) if it["name"] == "op"]
        assert arguments == [{"n": {"list": [number]}, "ok": True} for number in (1, 2, 3, 4)]


def test_kinetos_categories_give_kernels_and_steps(write, pick):
    packets = [{"track_descriptor": {"uuid": 3, "name": "GPU 0"}}, {"track_descriptor": {"uuid": 4, "parent_uuid": 3}}]
    for step in (1, 2):
        at, link = step * 100, [{"name": "correlation", "uint_value": step}]
        packets += whole(f"ProfilerStep#{step}", at, at + 100, categories=["user_annotation"])
        packets += whole("aten::mm", at + 1, at + 9, categories=["cpu_op"])
        packets += whole("cudaLaunchKernel", at + 2, at + 8, categories=["cuda_runtime"], debug_annotations=link)
        packets += whole("gemm", at + 10, at + 70, 4, categories=["kernel"], debug_annotations=link)
    path = write(*packets)
    assert pick("steps", "compute_us", path) == [(60,), (60,)]
    assert pick("kernel-stats", "name op count", path) == [("gemm", "aten::mm", 2)]


def test_damage(tmp_path, answer, pick, survives, refusal):
    packets = [packet for n in range(1, 30_001) for packet in whole("op", n * 10, n * 10 + 5)]
    first, rest, path = encode(OPENING + packets[:200]), encode(packets[200:]), tmp_path / "x"
    path.write_bytes(first + bytes(600_000) + rest[:-3])
    warnings = str(answer("report", path)["warnings"])
    assert "no packets in 1 place" in warnings and "cut short" in warnings
    assert pick("ops", "count total_us", path) == [(30_000, 29_999 * 5)]
    cycle = [{"track_descriptor": {"uuid": uuid, "parent_uuid": 7 - uuid, "name": "t"}} for uuid in (3, 4)]
    path.write_bytes(encode([*cycle, *whole("op", 1, 2, 3), event(2**54, INSTANT, "far")]))
    assert ("op", 1) in pick("ops", "name total_us", path)
    path.write_bytes(encode([{"compressed_packets": b"no zlib"}]))
    assert "no event could be read" in refusal(path)
    survives(first)


def test_other_protobuf_is_a_stranger(tmp_path, refusal):
    # Like a graph of TensorFlow's, it is a repeated field 1 of messages.
    (tmp_path / "x").write_bytes(FileDescriptorSet(file=[{"name": "a.proto", "dependency": ["b"]}]).SerializeToString())
    assert "not a trace" in refusal(tmp_path / "x")
