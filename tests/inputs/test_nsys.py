import gzip
import sqlite3
from contextlib import closing

from nsys_kit import CALLS, KERNELS, SESSION_NS, Export, job, owner


def test_a_job_has_steps_kernels_ops_and_launches(tmp_path, answer, pick, chrome):
    path = job().write(tmp_path / "a b?#%.db")
    report = answer("report", path)
    assert (report["framework"], report["warnings"]) == ("PyTorch", [])
    assert report["start_epoch_ns"] == str(SESSION_NS + 10**6)
    assert pick("steps", "name host_us compute_us", path) == [(f"step {n}", 1000, 600) for n in range(4)]
    assert pick("kernel-stats", "name op count total_us grid", path) == [("gemm", "aten::mm", 4, 2400, "4,2,1")]
    op = next(event for event in chrome(path) if event["name"] == "aten::mm")
    assert op["args"] == {"Sequence number": 0, "op id": 9, "Input Dims": [[8, 4], [4, 2]]}
    slower = job(slow=200).write(tmp_path / "slower.sqlite")
    assert answer("diff", path, slower)["kernels"][0]["delta_us"] == 200


def test_each_process_with_a_gpu_is_a_rank_on_its_own_model(tmp_path, pick):
    export = job(pids=(30, 20))
    export.range("load", (1000, 1500), pid=99)
    export.add("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", (1200, 1300), globalPid=owner(20), deviceId=0, streamId=9)
    for gpu, name in enumerate(["A100", "H100"]):
        export.add("TARGET_INFO_GPU", id=gpu, name=name, smCount=108)
    export.add("TARGET_INFO_CUDA_DEVICE", pid=30, cudaId=0, gpuId=1)
    export.add("TARGET_INFO_CUDA_DEVICE", pid=20, cudaId=1, gpuId=0)
    path = export.write(tmp_path / "two.sqlite")
    assert pick("devices", "rank model busy_us", path) == [(0, "H100", 2400), (1, "A100", 2400)]
    assert {process for (process,) in pick("events", "process", path, "--ranks", "1")} == {"GPU 1", "process 20"}
    assert pick("kernel-stats", "op count", path, "--ranks", "1") == [("aten::mm", 4)]


def test_the_files_of_a_launchers_ranks_are_one_run(tmp_path, pick, steplens):
    for rank in (3, 5):
        export = job()
        export.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value=f"TOKEN=secret;LOCAL_RANK=1;RANK={rank}")
        export.write(tmp_path / f"{rank}.sqlite")
    assert pick("devices", "rank", tmp_path) == [(3,), (5,)]
    assert b"secret" not in steplens("show", "environment", tmp_path, "--format", "csv")


def test_copies_fills_graphs_and_counters(tmp_path, answer, pick):
    export = Export()
    copy = {"copyKind": 1, "srcKind": 0, "dstKind": 2, "bytes": 4096}
    export.work("CUPTI_ACTIVITY_KIND_MEMCPY", "cudaMemcpyAsync_ptsz_v7000", 10, (20, 50), **copy)
    export.work("CUPTI_ACTIVITY_KIND_MEMSET", "cuMemsetD8_v2", 20, (50, 60), memKind=2, bytes=16)
    export.work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "cudaGraphLaunch_v10000", 30, (60, 160), graphId=2)
    export.add("TARGET_INFO_GPU_METRICS", typeId=1 << 8, metricId=3, metricName="SMs Active")
    for at, percent, change in [(20, 10, 0), (40, 90, 0), (60, 50, 1)]:
        export.add("GPU_METRICS", timestamp=at * 1000, typeId=1 << 8, metricId=3, value=percent)
        memory = {"globalPid": owner(10), "deviceId": 0, "bytes": 100, "memoryOperationType": change}
        export.add("CUDA_GPU_MEMORY_USAGE_EVENTS", start=at * 1000, **memory)
    export.add("DIAGNOSTIC_EVENT", severity=2, text="Not all CUDA events might have been collected.")
    path = export.write(tmp_path / "x")
    names = {name for (name,) in pick("events", "name", path)}
    assert names >= {"Memcpy HtoD (Pageable -> Device)", "Memset (Device)", "cudaMemcpyAsync", "cuMemsetD8"}
    assert sorted(pick("copies", "bytes", path)) == [(16,), (4096,)]
    assert pick("kernels", "name total_us", path) == [("CUDA graph 2", 100)]
    assert sorted(pick("counters", "name max last", path)) == [("SMs Active", 90, 50), ("allocated bytes", 200, 100)]
    report = answer("report", path)
    assert "--cuda-graph-trace=node" in str(report["notes"]) and "Not all CUDA events" in str(report["warnings"])


def test_marks_and_ranges_that_do_not_nest(tmp_path, answer, pick, chrome):
    export = Export()
    export.range("mine", (1, None), kind=75, domainId=1)
    export.range("feeder", (1, None), kind=39)
    export.range("early", (5, 30), kind=60)
    export.range(None, (10, 100), textId=export.text("outer"), domainId=1, uint64Value=7)
    export.range("tick", (15, None), kind=34)
    export.range("late", (90, 120), kind=60)
    export.range("passed on", (40, 50), kind=60, endGlobalTid=owner(10, 11))
    export.range("never", (60, None))
    path = export.write(tmp_path / "x")
    thread, aside = "feeder (10)", "feeder (10) (ranges)"
    assert {name: rest for name, *rest in pick("events", "name track suspect", path)} == {
        "outer": [thread, None],
        "tick": [thread, None],
        "early": [aside, None],
        "late": [aside, None],
        "passed on": [aside, None],
        "never": [aside, "left-open"],
    }
    assert ("tick", "instant", 0) in pick("events", "name kind duration_us", path)
    assert next(it for it in chrome(path) if it["name"] == "outer")["args"] == {"domain": "mine", "payload": 7}
    assert answer("report", path)["warnings"] == []


def test_missing_tables_and_columns(tmp_path, pick, answer):
    export = Export()
    export.tables.clear()
    export.add(KERNELS, (10, 30), shortName=export.text("short"))
    export.add(KERNELS, (40, 45), name="inline")
    export.add(KERNELS, shortName=0)
    export.add(CALLS, (1, 2))
    path = export.write(tmp_path / "x")
    assert pick("kernels", "name total_us", path) == [("short", 20), ("inline", 5)]
    assert "1 row with no start" in answer("report", path)["warnings"][0]


def test_times_that_are_dates(tmp_path, answer):
    export = Export()
    export.kernel("k", SESSION_NS // 1000 + 1, (SESSION_NS // 1000 + 10, SESSION_NS // 1000 + 31))
    report = answer("report", export.write(tmp_path / "x"))
    assert (report["start_epoch_ns"], report["duration_us"]) == (str(SESSION_NS + 1000), 30)


def test_nothing_is_written_beside_it_however_it_comes(tmp_path, pick, run):
    path = job().write(tmp_path / "wal.sqlite", "PRAGMA journal_mode = WAL")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(path.read_bytes()))
    state = lambda: (tmp_path.stat().st_mtime_ns, {it.name: it.read_bytes() for it in tmp_path.iterdir()})  # noqa: E731
    before = state()
    assert pick("kernel-stats", "grid", path) == pick("kernel-stats", "grid", tmp_path / "packed.gz") == [("4,2,1",)]
    assert b"gemm" in run("report", "-", input=path.read_bytes()).stdout
    assert state() == before


def test_a_report_gets_the_command_unless_its_export_is_there(tmp_path, refusal, answer):
    (tmp_path / "my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 1." + bytes(range(200)))
    for path in (tmp_path, tmp_path / "my run.nsys-rep"):
        assert f"nsys export --type sqlite '{tmp_path}/my run.nsys-rep'" in refusal(path)
    job().write(tmp_path / "my run.sqlite")
    assert answer("report", tmp_path)["warnings"] == []


def test_other_databases_are_strangers_and_views_are_not_run(tmp_path, refusal, answer):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        endless = "WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT start FROM n"
        database.executescript(f"CREATE TABLE runs (id); CREATE VIEW {KERNELS} AS {endless}")
    assert "without the tables of an Nsight" in refusal(tmp_path / "other.db")
    job().write(tmp_path / "job.sqlite")
    assert answer("report", tmp_path)["warnings"] == []


def test_damage(tmp_path, answer, pick, survives):
    data = job(steps=300).write(tmp_path / "whole").read_bytes()
    (tmp_path / "cut").write_bytes(data[:-4096])
    assert "cut short, and rows are lost of " + KERNELS in answer("report", tmp_path / "cut")["warnings"][0]
    [(count, mean)] = pick("kernels", "count mean_us", tmp_path / "cut")
    assert 100 < count < 300 and mean == 600
    survives(data)
