"""Memory against Python's own pickler, PyTorch's profiler and its visualiser, and XProf."""

import collections
import json
import pickle
import random
import re

import pytest
import synthetic
import torch
from torch.cuda import _memory_viz
from torch.profiler import profile
from xprof.convert.raw_to_tool_data import xspace_to_tool_data

SEGMENT = 1 << 21


class CachingAllocator:
    """Hands out the first free piece that fits, and keeps the true level after each entry of its history."""

    def __init__(self):
        self.segments, self.live, self.history, self.levels = [], {}, [], []

    def gaps(self, segment):
        inside = sorted(address for address in self.live if segment <= address < segment + SEGMENT)
        starts = [segment] + [address + self.live[address]["size"] for address in inside]
        return [(start, end - start) for start, end in zip(starts, [*inside, segment + SEGMENT], strict=True)]

    def record(self, action, address, size, frames):
        time = 1_700_000_000_000_000 + len(self.history)
        self.history.append({"action": action, "addr": address, "size": size, "time_us": time, "frames": frames})
        free = [size for segment in self.segments for _, size in self.gaps(segment)]
        used = sum(block["requested_size"] for block in self.live.values())
        self.levels.append((used, len(self.segments) * SEGMENT, 1 - max(free) / sum(free)))

    def allocate(self, requested, frames):
        size = -(-requested // 512) * 512
        fitting = [start for segment in self.segments for start, room in self.gaps(segment) if room > size]
        if not fitting:
            fitting = [0x7F00_0000_0000 + len(self.segments) * SEGMENT]
            self.segments += fitting
            self.record("segment_alloc", fitting[0], SEGMENT, frames)
        block = {"size": size, "requested_size": requested, "state": "active_allocated", "frames": frames}
        self.live[fitting[0]] = block
        self.record("alloc", fitting[0], requested, frames)

    def free(self, address):
        self.record("free_completed", address, self.live.pop(address)["requested_size"], [])

    def dump(self, kept):
        def blocks(segment):
            for start, room in self.gaps(segment):
                yield from [{"size": room, "state": "inactive"}] * (room > 0)
                yield from [self.live[start + room]] if start + room < segment + SEGMENT else []

        segments = [
            {"device": 0, "address": at, "total_size": SEGMENT, "stream": 0, "blocks": list(blocks(at))}
            for at in self.segments
        ]
        settings = collections.OrderedDict(threshold=0.5, pool=(0, 0), flags={True}, key=b"\xff", none=None)
        return {"segments": segments, "device_traces": [self.history[-kept:]], "allocator_settings": settings}


@pytest.mark.parametrize("protocol", range(6))
def test_snapshots_of_every_protocol(show, tmp_path, protocol):
    chance, allocator, kept = random.Random(protocol), CachingAllocator(), 300
    stacks = [[{"filename": "C:\\né\\模型.py", "line": line, "name": "forward"}] for line in range(9)]
    for _ in range(400):
        if allocator.live and chance.random() < 0.4:
            allocator.free(chance.choice(list(allocator.live)))
        else:
            allocator.allocate(chance.randint(1, 900_000), chance.choice(stacks))
    snapshot, path = allocator.dump(kept), tmp_path / "dump.pickle"
    path.write_bytes(pickle.dumps(snapshot, protocol))

    rows = show("memory-timeline", path)[1:]
    got = [(row["used_bytes"], row["reserved_bytes"], row["fragmentation_fraction"]) for row in rows]
    assert got == [pytest.approx(level, rel=1e-12) for level in allocator.levels[-kept:]]
    totals = dict(re.findall(r"total_(allocated|reserved): (.*)", _memory_viz.segsum(snapshot)))
    assert totals == {"allocated": str(_memory_viz.Bytes(got[-1][0])), "reserved": str(_memory_viz.Bytes(got[-1][1]))}
    peak = show("memory-peak", path)
    assert sum(row["size_bytes"] for row in peak) == max(used for used, _, _ in allocator.levels[-kept - 1 :])
    assert {row["source"] for row in peak} - {None} == {f"C:\\né\\模型.py:{line}" for line in range(9)}


def train(model, batch):
    model(batch).sum().backward()


@pytest.fixture(scope="module")
def profiled():
    model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 8))
    with profile(profile_memory=True, record_shapes=True, with_stack=True) as profiler:
        train(model, torch.ones(64, 256))
    return profiler


def test_peaks_equal_the_profilers_own(show, tmp_path, profiled):
    profiled.export_chrome_trace(str(tmp_path / "trace.json"))
    events = [event for event in profiled.profiler.kineto_results.events() if event.name() == "[memory]"]
    levels = [0]
    for event in sorted(events, key=lambda event: event.start_ns()):
        levels.append(levels[-1] + event.nbytes())

    (cpu,) = show("allocators", tmp_path)
    assert (cpu["peak_bytes"], cpu["allocations"] + cpu["frees"]) == (max(levels), len(events))
    gradient = show("memory-peak", tmp_path)[0]
    assert (gradient["op"], gradient["size_bytes"], gradient["module"]) == ("aten::mm", 256 * 1024 * 4, "Linear_0")
    assert gradient["source"].endswith(f"test_memory.py:{train.__code__.co_firstlineno}")


def test_a_snapshot_that_pytorch_makes_of_a_profile(show, tmp_path, profiled):
    snapshot = _memory_viz._profile_to_snapshot(profiled)
    (tmp_path / "dump.pickle").write_bytes(pickle.dumps(snapshot))
    level = sum(block.get("requested_size", 0) for segment in snapshot["segments"] for block in segment["blocks"])
    levels = [level]
    for entry in reversed(snapshot["device_traces"][-1]):
        levels.append(levels[-1] - {"alloc": 1, "free_completed": -1}.get(entry["action"], 0) * entry["size"])
    assert [row["peak_bytes"] for row in show("allocators", tmp_path)] == [max(levels)]


def test_xla_allocators_agree_with_xprof(show, tmp_path):
    chance, events, live = random.Random(1), [], {}
    for index in range(1, 300):
        if live and chance.random() < 0.45:
            name, address = "MemoryDeallocation", chance.choice(list(live))
            size = live.pop(address)
        else:
            name, address = "MemoryAllocation", index
            size = live[address] = 256 * chance.randint(1, 99)
        used, reserved = sum(live.values()), 1024 * (index % 3)
        stats = {"allocator_name": "GPU_0_bfc", "addr": address, "allocation_bytes": size, "bytes_allocated": used}
        stats |= {"bytes_reserved": reserved, "bytes_available": 10**9 - used - reserved}
        events.append((name, index * synthetic.US, 0, stats))
    path = tmp_path / "host.xplane.pb"
    path.write_bytes(synthetic.message(synthetic.plane("/host:CPU", {"main": events})))

    theirs = json.loads(xspace_to_tool_data([str(path)], "memory_profile", {})[0])
    summary = theirs["memoryProfilePerAllocator"]["GPU_0_bfc"]["profileSummary"]
    (ours,) = show("allocators", path)
    assert ours["peak_bytes"] == int(summary["peakStats"]["peakBytesInUse"])
    assert ours["capacity_bytes"] == int(summary["memoryCapacity"])
    assert ours["peak_at_us"] + 1 == int(summary["peakStatsTimePs"]) / synthetic.US
