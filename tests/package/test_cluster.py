"""A cluster gives what one machine gives."""

import json
import random
import shutil
import subprocess
import warnings
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pytest
from kit import ROOT
from namespace_kit import isolated
from runs_kit import write_job

FIXTURES = ROOT / "tests/fixtures"


class Inline(Executor):
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


@pytest.fixture
def shuffled(api, monkeypatch):
    """An executor whose parts merge two at a time, in a seeded random order."""
    from steplens._cluster import _machines

    chance = random.Random(1)

    def wait(pending, return_when):
        done = chance.sample(sorted(pending, key=Future.result), chance.randint(1, len(pending)))
        return done, pending - set(done)

    monkeypatch.setattr(_machines, "wait", wait)
    monkeypatch.setattr(_machines, "FAN_IN", 2)
    return Inline()


def everything(api, run, **scope):
    """The report and each table, with their messages."""

    def table(name):
        try:
            rows = run.table(name, **scope)
        except api.UsageError as error:
            return str(error)
        return rows.to_pylist(), rows.warnings, rows.notes

    with warnings.catch_warnings(action="ignore"):
        return {"report": dict(run.report(**scope)), "tables": run.tables()} | {
            name: table(name) for name in api.catalog()
        }


def assert_same(api, path, cluster, **scope):
    expected, found = (everything(api, api.open(path, cluster=it), **scope) for it in (None, cluster))
    for name in expected:
        assert found[name] == expected[name], name
    return found


def test_ranks_merge_to_the_same_answers_in_any_order(api, tmp_path, shuffled):
    straggler = write_job(tmp_path, ranks=6)
    (tmp_path / "rank-6.json").write_bytes(b"\0" * 100)
    cut = tmp_path / f"rank-{(straggler + 1) % 6}.json"
    cut.write_bytes(cut.read_bytes()[:-500])
    report = assert_same(api, tmp_path, shuffled)["report"]
    assert (report["findings"][0]["kind"], report["findings"][0]["rank"]) == ("straggler", straggler)
    assert [any(name in warning for warning in report["warnings"]) for name in ("rank-6", cut.name)] == [True, True]


def test_hosts_with_programs_merge_to_the_same_answers(api, tmp_path, shuffled):
    for framework in ("jax", "tensorflow"):
        for host in "abc":
            shutil.copy(FIXTURES / framework / "host.xplane.pb", tmp_path / f"{framework}-{host}.xplane.pb")
    shutil.copy(FIXTURES / "jax/host.trace.json.gz", tmp_path / "jax-a.trace.json.gz")
    found = assert_same(api, tmp_path, shuffled)
    assert len(found["inputs"][0]) == 6
    assert found["hlo-text"][0] and any(row["kind"] == "fused" for row in found["op-profile"][0])


@pytest.mark.parametrize(
    "path", ["torch/trace.json.gz", "steplens", "scalene/profile.json.gz", "stacks/heap.pprof", "tfprof/gpu"]
)
def test_every_kind_of_summary_survives_the_trip(api, path):
    assert_same(api, FIXTURES / path, Inline())


def test_a_selection_and_rules_reach_the_executors(api, tmp_path):
    write_job(tmp_path / "job", ranks=4)
    with ThreadPoolExecutor(2) as pool:
        assert_same(api, tmp_path / "job", pool, ranks=[1, 3], steps="2-5")
        rules = tmp_path / "rules.toml"
        rules.write_text('[[rule]]\nclass = "copy"\nkernel = "addmm"')
        run = api.open(tmp_path / "job", rules=rules, cluster=pool)
        rules.unlink()
        assert {row["class"] for row in run.table("kernels") if "addmm" in row["name"]} == {"copy"}


def test_the_driver_reads_only_the_straggler_and_one_other_rank(installed, tmp_path):
    write_job(tmp_path, ranks=16, megabytes=0.5)
    code = """
        import multiprocessing, sys, steplens
        from concurrent.futures import ProcessPoolExecutor
        read = lambda: int(open("/proc/self/io").read().split()[1])
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            steplens.open(sys.argv[1], cluster=pool).report(ranks=0)
            before = read()
            assert steplens.open(sys.argv[1], cluster=pool).report().findings[0]["kind"] == "straggler"
            run = steplens.open(sys.argv[1], cluster=pool)
            assert all(len(run.table(name)) for name in ("steps", "kernel-stats", "collectives", "call-graph"))
            print(read() - before)
    """
    # The summaries, which come through pipes, count too.
    assert int(installed.run(code, tmp_path).stdout) < 10 * (tmp_path / "rank-0.json").stat().st_size


def test_runs_are_told_apart_as_on_one_machine(api, examples):
    run = api.open(".", cluster=Inline())
    assert (run.name, run.others) == (str(examples / "loader"), [str(examples / "ddp")])
    assert api.open(".", run="ddp", cluster=Inline()).table("steps")["rank"][-1] == 1
    assert api.diff(run, "loader").verdict == "same"


def test_what_goes_wrong_is_named(api, tmp_path, monkeypatch):
    with pytest.raises(api.UsageError, match="cluster is a str: expected a SparkSession"):
        api.open(tmp_path, cluster="spark://master")
    with pytest.raises(api.InputError, match="no trace found"):
        api.open(tmp_path, cluster=Inline())
    with pytest.raises(api.InputError, match="cannot read a pipe"):
        api.open("-", cluster=Inline())
    write_job(tmp_path, ranks=2)
    run = api.open(tmp_path, cluster=Inline())
    with pytest.raises(api.UsageError, match="no rank 7"):
        run.report(ranks=7)
    (tmp_path / "rank-1.json").unlink()
    with pytest.raises(api.InputError, match=r"rank-1\.json: No such file"):
        run.report()

    from steplens._cluster import _tasks

    with pytest.raises(api.InputError, match="the driver 0.0.0; install the same on all"):
        _tasks.outline("0.0.0", [])


def test_dask_gives_the_same_answers(api, installed, tmp_path):
    job = tmp_path / "job"
    write_job(job, ranks=12)
    command = isolated(installed.python, Path(__file__).with_name("dask_job.py"), job, tmp_path)
    done = subprocess.run(command, env=installed.env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    found, run = json.loads((tmp_path / "answers.json").read_text()), api.open(job)
    assert found.pop("report") == run.report()
    assert found == {name: run.table(name).to_pylist() for name in ("kernels", "steps", "collectives")}


@pytest.mark.timeout(600)
def test_spark_loses_an_executor_and_answers_all_the_same(api, installed, tmp_path):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    job = tmp_path / "job"
    straggler = write_job(job, ranks=24)
    (job / f"rank-{(straggler + 1) % 24}.json").write_bytes(b"\x89 no trace")
    command = isolated(installed.python, Path(__file__).with_name("spark_job.py"), job, tmp_path)
    done = subprocess.run(command, env=installed.env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    assert "Lost executor" in done.stderr

    found = json.loads((tmp_path / "answers.json").read_text())
    with pytest.warns(api.TraceWarning, match="left out"):
        run = api.open(job)
        assert found.pop("report") == run.report()
    assert found == {name: run.table(name).to_pylist() for name in ("kernels", "steps", "collectives")}
    assert run.report().findings[0]["rank"] == straggler
