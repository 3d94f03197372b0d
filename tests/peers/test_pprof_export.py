"""`convert --to pprof`, as `go tool pprof` reads it."""

import json
import re
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def span(category, name, ts, dur, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": 40, "tid": 40, "ts": ts, "dur": dur, "args": args}


def memory(ts, address, change, total):
    args = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": change, "Total Allocated": total}
    return span("cpu_instant_event", "[memory]", ts, 0, **args) | {"ph": "i"}


@pytest.fixture
def job(tmp_path):
    """Two ranks with two steps each. The kernel of rank 1 takes twice as long."""
    for rank in (0, 1):
        events = []
        for step, start in enumerate((1000, 1100)):
            work = span("kernel", "_Z4gemmIfEvPT_", start + 30, 20 + 20 * rank, correlation=start, device=0, stream=7)
            events += [
                span("user_annotation", f"ProfilerStep#{step}", start, 100),
                span("python_function", "model.py(21): forward", start + 1, 50),
                span("python_function", "<built-in method mm>", start + 2, 40),
                span("cpu_op", "aten::mm", start + 10, 25),
                memory(start + 11, 8, 512, 612),
                span("cuda_runtime", "cudaLaunchKernel", start + 20, 5, correlation=start),
                memory(start + 60, 8, -512, 100),
                work | {"pid": 0, "tid": 7},
            ]
        header = {"distributedInfo": {"rank": rank, "world_size": 2}}
        (tmp_path / f"{rank}.json").write_text(json.dumps({"traceEvents": events} | header))
    return tmp_path


@pytest.fixture
def profile(steplens, tmp_path_factory):
    def convert(*args):
        path = tmp_path_factory.mktemp("profile") / "out.pb.gz"
        steplens("convert", *args, "--to", "pprof", "-o", path)
        return path

    return convert


@pytest.fixture
def stacks(pprof):
    """The sum for each stack, outermost first, in nanoseconds or bytes."""

    def read(path, index, *flags):
        unit, sums = "B" if index.endswith("space") else "ns", {}
        for sample in re.split(r"-+\+-+\n", pprof("-traces", f"-sample_index={index}", f"-unit={unit}", *flags, path))[
            1:-1
        ]:
            first, *callers = [line.strip() for line in sample.splitlines() if not re.match(r" *\w+:  ", line)]
            value, name = first.split(maxsplit=1)
            if value != "0":
                stack = ";".join([*reversed(callers), name])
                sums[stack] = sums.get(stack, 0) + int(value.removesuffix(unit))
        return sums

    return read


def test_time_and_memory_go_by_stack(job, profile, stacks, pprof):
    path, op = profile(job), "forward;<built-in method mm>;aten::mm"
    assert stacks(path, "host") == {
        "forward": 40_000,
        "forward;<built-in method mm>": 60_000,
        op: 80_000,
        f"{op};cudaLaunchKernel": 20_000,
    }
    assert stacks(path, "device") == {f"{op};cudaLaunchKernel;void gemm<float>(float*)": 120_000}
    assert stacks(path, "alloc_space") == {op: 2048}
    assert stacks(path, "inuse_space", "-tagfocus=allocator=GPU 0") == {op: 1024, "(not recorded)": 200}
    assert list(stacks(path, "device", "-tagfocus=rank=^1$").values()) == [80_000]
    top = pprof("-top", "-lines", path)
    assert "Type: device" in top and "forward model.py:21" in top


def test_a_part_and_a_measure_can_be_chosen(job, profile, stacks, pprof):
    path = profile(job, "--measure", "device", "--ranks", "1", "--steps", "1")
    assert re.search(r"Samples:\n(.*)", pprof("-raw", path))[1] == "device/nanoseconds[dflt]"
    assert list(stacks(path, "device").values()) == [40_000]
    assert list(stacks(profile(job, "--from", "35us", "--until", "60us"), "device").values()) == [15_000 + 25_000]


def test_a_very_deep_stack_keeps_its_time_and_its_innermost_frame(tmp_path, profile, pprof):
    events = [span("python_function", f"f{depth}", 1000 + depth, 2 * (700 - depth)) for depth in range(700)]
    (tmp_path / "deep.json").write_text(json.dumps(events))
    top = pprof("-top", "-unit=us", "-nodefraction=0", profile(tmp_path))
    assert "of 1400us total" in top and re.search(r"^ +2us .* f699$", top, re.M)


def test_real_runs_add_up_to_their_tables(profile, stacks, show):
    recording = FIXTURES / "steplens/version-1.steplens"
    path, lines = profile(recording), show("lines", recording)
    on_core = sum(row[column] or 0 for row in lines for column in ("python_us", "native_us", "system_us"))
    assert sum(stacks(path, "cpu").values()) == pytest.approx(on_core * 1000, rel=1e-3)
    trace = FIXTURES / "torch/trace.json.gz"
    by_leaf = stacks(profile(trace), "host")
    ours = {row["name"]: row["self_us"] for row in show("ops", trace, "--set", "python=true")}
    assert sum(ns for stack, ns in by_leaf.items() if stack.endswith("aten::addmm")) == pytest.approx(
        ours["aten::addmm"] * 1000
    )
