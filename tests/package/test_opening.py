"""Which run is opened, and what is raised."""

import os
import pickle
import shutil
import warnings
from pathlib import Path

import pytest
from kit import ROOT
from runs_kit import write_steps


def step_us(run):
    return run.table("steps")[0]["duration_us"]


def test_the_newest_run_is_taken_unless_another_is_named(api, examples):
    run = api.open(".")
    assert (run.name, run.others) == ("./loader", ["./ddp"])
    assert api.open(".", run="ddp").table("inputs")["rank"] == [0, 1]
    ranks = sorted(Path("ddp").glob("rank*"))
    assert api.open(ranks).table("inputs")["path"] == api.open(*ranks).table("inputs")["path"] == list(map(str, ranks))
    assert pickle.loads(pickle.dumps(api.open(".", run="ddp"))).name == "./ddp"


def test_what_is_no_run_is_refused_at_once(api, examples):
    with pytest.raises(FileNotFoundError, match="nowhere: No such file"):
        api.open("nowhere")
    with pytest.raises(api.NotFoundError, match="nowhere"):
        api.open(write_steps(examples / "large.json", large=True), "nowhere")
    with pytest.raises(api.InputError, match="train.py: not a trace"):
        api.open("loader/train.py")
    (examples / "empty").mkdir()
    with pytest.raises(api.InputError, match="empty: no trace found"):
        api.open("empty")
    with pytest.raises(api.InputError, match="train.py: .*TOML"):
        api.open("loader", rules="loader/train.py")
    with pytest.raises(api.UsageError, match="no run is called `x`; there are: loader"):
        api.open("loader", run="x")
    with pytest.raises(api.UsageError, match="no path"):
        api.open([])
    with pytest.raises(api.UsageError, match="peak_tflops is nan"):
        api.open("loader", peak_tflops=float("nan"))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("kernel", {}, "no table is called `kernel`; there are: .*kernels"),
        ("ops", {"colour": 1}, "table `ops` has no option `colour`; it has: python"),
        ("ops", {"python": 3}, "`true` or `false`, not `3`"),
        ("ops", {"ranks": 7}, "no rank 7"),
        ("ops", {"steps": []}, "steps is ``: expected numbers"),
        ("ops", {"start": "soon"}, "start is `soon`: expected a number with a unit"),
        ("ops", {"limit": -1}, "limit is -1"),
    ],
)
def test_a_bad_question_is_a_value_error(api, examples, name, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        api.open("loader").table(name, **arguments)
    assert isinstance(caught.value, api.UsageError)


def test_damage_is_warned_of_once_and_listed_every_time(api, tmp_path):
    path = write_steps(tmp_path / "trace.json")
    os.truncate(path, path.stat().st_size - 30)
    run = api.open(path)
    with pytest.warns(api.TraceWarning, match="trace.json") as caught:
        table = run.table("steps")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert run.report().warnings == table.warnings == [str(warning.message) for warning in caught]


@pytest.mark.parametrize("large", [False, True])
def test_a_run_stays_itself_when_another_arrives_or_the_working_folder_changes(api, tmp_path, monkeypatch, large):
    monkeypatch.chdir(tmp_path)
    write_steps(Path("logs/a/trace.json"), 1000, large=large)
    first = api.open("logs")
    write_steps(Path("logs/b/trace.json"), 2000, day=1)
    second = api.open("logs")
    monkeypatch.chdir("logs/a")
    assert (step_us(first), step_us(second)) == (1000, 2000)


def test_a_file_that_is_overwritten_never_passes_for_the_one_that_was_opened(api, tmp_path):
    path = tmp_path / "trace.json"
    small = api.open(write_steps(path, 1000))
    large = api.open(write_steps(path, 2000, large=True))
    write_steps(path, 3000)
    assert step_us(small) == 1000
    with pytest.raises(api.InputError, match="trace.json: changed or gone since it was opened"):
        step_us(large)


def test_a_large_run_is_read_further_as_questions_need_it(api, show, tmp_path):
    # JAX's twin in JSON is never read, but it counts in the size.
    shutil.copy(ROOT / "tests/fixtures/jax/host.xplane.pb", tmp_path)
    write_steps(tmp_path / "host.trace.json", large=True)
    run = api.open(tmp_path)
    for name in ["programs", "environment", "steps", "events", "programs"]:
        assert list(run.table(name)) == show(name, tmp_path) != [], name
