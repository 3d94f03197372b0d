"""Collectives of a real job on gloo, and the critical path of Holistic Trace Analysis."""

import inspect
import json
import os
import random
import subprocess
import sys

import gloo_job
import pandas as pd
import pytest
from gloo_job import ELEMENTS, LATE_RANK, RANKS, STEPS
from hta.trace_analysis import TraceAnalysis

PHASES, SHORT = 6, 2


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gloo")
    (folder / "traces").mkdir()
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [
        subprocess.Popen([sys.executable, gloo_job.__file__, folder, str(rank)], env=environment)
        for rank in range(RANKS)
    ]
    try:
        assert [rank.wait(timeout=300) for rank in ranks] == [0] * RANKS
    finally:
        for rank in ranks:
            rank.kill()
    return folder / "traces"


def test_gloo_calls_match_by_their_order(show, traces):
    def calls(rank):
        events = json.loads((traces / f"rank-{rank}.json").read_text())["traceEvents"]
        return sorted(event["ts"] for event in events if event.get("name") == "gloo:all_reduce")

    starts = list(zip(*map(calls, range(RANKS)), strict=True))
    rows = show("collectives", traces, "--set", "by=call")
    assert [(row["ranks"], row["size_bytes"], row["last_rank"]) for row in rows] == [
        (f"0-{RANKS - 1}", 4 * ELEMENTS, LATE_RANK)
    ] * STEPS
    assert [row["wait_us"] for row in rows] == pytest.approx([max(call) - sum(call) / RANKS for call in starts], abs=1)
    assert [row["rank"] for row in show("rank-waits", traces) if row["straggler"]] == [LATE_RANK]


def test_the_path_leads_to_the_late_ranks_line(show, traces):
    segments = show("critical-path", traces, "--set", "step=2")
    (step,) = show("steps", traces, "--ranks", 0, "--steps", 2)
    assert sum(segment["duration_us"] for segment in segments) == pytest.approx(step["duration_us"])
    line = f"gloo_job.py:{inspect.getsourcelines(gloo_job.dawdle)[1]}"
    assert any(it["rank"] == LATE_RANK and (it["source"] or "").endswith(line) for it in segments)


def phases(seed):
    """A step in which the host and the GPU take turns to be the limit. Each kernel has a name of its own."""
    chance, events, now, free_at, correlation = random.Random(seed), [], 1_000_010, 0, 100_000
    host = {"ph": "X", "pid": 40, "tid": 40}

    def call(op, api, duration):
        link = {"correlation": correlation, "External id": correlation}
        events.append(host | {"cat": "cpu_op", "name": op, "ts": now, "dur": duration + 2, "args": {}})
        events.append(host | {"cat": "cuda_runtime", "name": api, "ts": now + 1, "dur": duration, "args": link})
        return {"ph": "X", "pid": 0, "tid": 7, "args": link | {"device": 0, "stream": 7}}

    for phase in range(PHASES):
        for _ in range(chance.randint(5, 15)):
            correlation += 1
            device = call("aten::mm", "cudaLaunchKernel", 4)
            start, duration = max(now + 9, free_at + 1), chance.randint(100, 300) if phase % 2 else SHORT
            events.append(device | {"cat": "kernel", "name": f"gemm_{correlation}", "ts": start, "dur": duration})
            now, free_at = now + 6, start + duration
            if phase % 2 == 0:
                events.append(host | {"cat": "cpu_op", "name": "aten::sort", "ts": now, "dur": 80, "args": {}})
                now += 80
        if phase % 2:
            correlation += 1
            device = call("aten::item", "cudaStreamSynchronize", free_at + 2 - now)
            events.append(device | {"cat": "cuda_sync", "name": "Stream Sync", "ts": now + 1, "dur": free_at + 1 - now})
            now = free_at + 4
    events.append(host | {"cat": "cpu_op", "name": "aten::sort", "ts": now, "dur": 80, "args": {}})
    marker = {"cat": "user_annotation", "name": "ProfilerStep#1", "ts": 1_000_000, "dur": now + 90 - 1_000_000}
    return [host | marker | {"args": {}}, *events]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_path_has_the_kernels_of_htas(show, tmp_path, monkeypatch, seed):
    # HTA names both an axis and columns, which new versions of pandas refuse.
    drop = pd.DataFrame.drop

    def lenient_drop(frame, *args, **options):
        if "columns" in options:
            options.pop("axis", None)
        return drop(frame, *args, **options)

    monkeypatch.setattr(pd.DataFrame, "drop", lenient_drop)
    trace = {"distributedInfo": {"rank": 0}, "traceEvents": phases(seed)}
    (tmp_path / "trace.json").write_text(json.dumps(trace, indent=1))
    graph, is_found = TraceAnalysis(trace_dir=str(tmp_path)).critical_path_analysis(0, "ProfilerStep", 0)
    assert is_found
    theirs = graph.get_critical_path_breakdown().query("bound_by == 'gpu_compute_bound'")
    ours = {it["name"]: it["duration_us"] for it in show("critical-path", tmp_path) if it["class"] == "compute"}
    theirs = dict(zip(theirs["s_name"], theirs["duration"], strict=True))
    # HTA also goes through the last short kernel of a phase, though the next one waits for its launch, not for that.
    assert ours == {name: duration for name, duration in theirs.items() if duration > SHORT}
    assert len(theirs) - len(ours) <= PHASES // 2
    assert 15 <= len(ours) < sum(event["cat"] == "kernel" for event in trace["traceEvents"])
