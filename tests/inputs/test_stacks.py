"""pprof profiles and folded stacks."""

import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nsys_kit import job

FIXTURES = Path(__file__).parents[1] / "fixtures" / "stacks"
JAX_JOB = """\
import jax, jax.numpy as jnp
kept = jnp.ones((1024, 256))
jax.profiler.save_device_memory_profile("before.prof")
more = jax.device_put(jnp.ones((512, 128)), jax.devices()[1])
jax.block_until_ready(more)
jax.profiler.save_device_memory_profile("after.prof")
"""


@pytest.mark.parametrize(
    ("name", "measure", "unit", "column", "scale"),
    [
        ("cpu", "cpu", "ns", "us", 1000),
        ("cpu", "samples", "minimum", "count", 1),
        ("heap", "inuse_space", "B", "bytes", 1),
        ("heap", "alloc_space", "B", "bytes", 1),
        ("block", "delay", "ns", "us", 1000),
    ],
)
def test_gos_profiles_read_as_pprof_reads_them(show, pprof, name, measure, unit, column, scale):
    path = FIXTURES / f"{name}.pprof"
    top = pprof("-top", "-nodefraction=0", "-symbolize=none", f"-sample_index={measure}", f"-unit={unit}", path)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(\S+)", top, re.MULTILINE)
    ours = show("frames", path, "--set", f"by={measure}")
    sums = {it["function"]: tuple(round(it[f"{part}_{column}"] * scale) for part in ("self", "total")) for it in ours}
    assert sums and sums == {function: (int(own), int(total)) for own, total, function in rows}


def test_gos_own_packages_are_charged_to_the_programs_lines(answer, show):
    source = (FIXTURES / "main.go").read_text().splitlines()
    lines = [it for it in show("lines", FIXTURES / "cpu.pprof") if it["file"]]
    assert {it["file"] for it in lines} == {"demo/main.go"} and all(it["python_us"] is None for it in lines)
    assert any("sha256.Sum256" in source[it["line"] - 1] and it["time_fraction"] > 0.1 for it in lines)
    heap = show("lines", FIXTURES / "heap.pprof")
    [blocks] = [it for it in heap if it["line"] and "1<<20" in source[it["line"] - 1]]
    assert (round(blocks["alloc_bytes"] / 2**20), round(blocks["live_bytes"] / 2**20)) == (16, 4)
    report = answer("report", FIXTURES / "cpu.pprof")
    assert [(it["name"], it["unit"]) for it in report["profile"]["measures"]] == [("cpu", "us"), ("samples", "count")]
    assert report["start_epoch_ns"] and report["warnings"] == report["findings"] == []


def test_jaxs_device_memory_by_line_device_and_change(tmp_path, monkeypatch, pick, answer, run, steplens):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2")
    (tmp_path / "job.py").write_text(JAX_JOB)
    subprocess.run([sys.executable, "job.py"], cwd=tmp_path, check=True)
    before, after = tmp_path / "before.prof", tmp_path / "after.prof"
    assert pick("lines", "line live_bytes", after)[:2] == [(2, 2**20), (4, 2**18)]
    report = answer("report", after)
    by_device = sorted(it["total"] for it in report["profile"]["measures"] if "device=" in it["name"])
    assert (report["framework"], by_device) == ("JAX", [2**18, 2**20])
    change = answer("diff", before, after)["changes"][0]
    assert (change["line"], change["delta_bytes"]) == (4, 2**18)
    assert run("diff", before, after, "--fail-over", "10").returncode == 3
    assert b"More: `space` goes from 1.05 MB to 1.31 MB" in steplens("diff", before, after)


def test_diff_takes_a_measure_that_both_have(run, answer):
    heap = FIXTURES / "heap.pprof"
    same = answer("diff", heap, heap, "--measure", "alloc_objects")
    assert (same["measure"], same["unit"], same["verdict"]) == ("alloc_objects", "count", "same")
    assert b"it has: inuse_space, " in run("diff", heap, heap, "--measure", "size").stderr
    assert b"measure different things" in run("diff", heap, FIXTURES / "cpu.pprof").stderr


def test_a_profile_beside_a_trace_is_not_the_run(tmp_path, answer):
    job().write(tmp_path / "job.sqlite")
    shutil.copy(FIXTURES / "heap.pprof", tmp_path)
    assert answer("report", tmp_path)["steps"]["count"] == 4


def test_a_damaged_pprof_profile(tmp_path, answer, refusal, survives):
    data, path = gzip.decompress((FIXTURES / "cpu.pprof").read_bytes()), tmp_path / "cut"
    path.write_bytes(data[:-15])
    cut, whole = answer("report", path), answer("report", FIXTURES / "cpu.pprof")
    assert "cut short" in cut["warnings"][0] and cut["profile"]["measures"] == whole["profile"]["measures"]
    path.write_bytes(data[: data.index(b"samples") - 10])
    assert "before its names" in refusal(path)
    survives(data)


def test_py_spys_stacks_by_line(pick):
    path, want = FIXTURES / "py-spy.folded", {}
    for line in path.read_text().splitlines():
        own = re.findall(r"\(job\.py:(\d+)\)", line)
        place = int(own[-1]) if own else None
        want[place] = want.get(place, 0) + int(line.split()[-1])
    assert len(want) > 1 and dict(pick("lines", "line samples", path)) == want


def test_folded_stacks_count_recursion_once(tmp_path, pick, answer, survives):
    text = b"# mode: cpu\r\n[unknown];a;b;a 3\r\n\r\n[unknown];a 2\n[unknown];a 1.0\n 4\n[unknown];b;cut"
    (tmp_path / "base.txt").write_bytes(text)
    frames = pick("frames", "function self_count total_count", tmp_path / "base.txt")
    assert frames == [("a", 6, 6), (None, 4, 4), ("[unknown]", 0, 6), ("b", 0, 3)]
    assert "1 line without a count" in answer("report", tmp_path / "base.txt")["warnings"][0]
    (tmp_path / "new.txt").write_bytes(text + b" 20")
    diff = answer("diff", tmp_path / "base.txt", tmp_path / "new.txt")
    assert (diff["verdict"], diff["changes"][0]["name"], diff["changes"][0]["delta_count"]) == ("slower", "cut", 20)
    (tmp_path / "deep.folded").write_text(";".join(["f", "g"] * 50_000) + " 1")
    assert pick("frames", "function total_count", tmp_path / "deep.folded") == [("g", 1), ("f", 1)]
    survives(text * 20, "damaged.folded", tries=6)


def test_a_log_is_never_taken_for_stacks(tmp_path, refusal, answer, run):
    (tmp_path / "train.log").write_text("epoch 1; loss 0.5\nepoch 2; loss 0.4\n")
    (tmp_path / "steps.log").write_text("step 1\nstep 2\n")
    assert "no trace found" in refusal(tmp_path)
    assert "not a trace" in refusal(tmp_path / "steps.log")
    assert b"work" in run("report", "-", input=b"main;work 3\n").stdout
    (tmp_path / "flat.folded.gz").write_bytes(gzip.compress(b"main 5\n"))
    report = answer("report", tmp_path)
    assert (report["profile"]["measures"][0]["total"], report["warnings"]) == (5, [])
