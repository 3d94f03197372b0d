"""XProf's input pipeline analysis, on the same files."""

import pytest
import synthetic_jobs
from test_xprof import xprof

CLASSES = {
    "Advanced file read": "read in advance",
    "Demanded file read": "read on demand",
    "Preprocessing": "preprocessing",
}


def table_with(path, column):
    return next(rows for rows in xprof(path, "input_pipeline_analyzer") if rows and column in rows[0])


@pytest.mark.parametrize("seed", [1, 2])
def test_stages_and_waits_on_a_host_agree(show, tmp_path, seed):
    path = synthetic_jobs.input_space(tmp_path / "host.xplane.pb", seed)
    theirs = {row["opName"]: row for row in table_with(path, "opName")}
    ours = show("input-ops", path)
    assert {row["name"] for row in ours} == theirs.keys()
    for row in ours:
        want = theirs[row["name"]]
        assert (row["count"], row["class"]) == (want["count"], CLASSES[want["category"]])
        assert (row["self_us"], row["total_us"]) == pytest.approx(
            (1000 * want["selfTimeInMs"], 1000 * want["timeInMs"])
        )

    # XProf leaves out the first step and the last.
    waits = [1000 * row["infeedTimeMs"] for row in table_with(path, "stepnum")]
    assert [row["wait_us"] for row in show("input-steps", path)[1:-1]] == pytest.approx(waits)


def test_the_infeed_share_of_a_tpu_agrees(show, tmp_path):
    path = synthetic_jobs.pod_space(tmp_path / "host.xplane.pb", 1)
    theirs = [row["infeedPercentAverage"] / 100 for row in table_with(path, "stepnum")]
    assert [row["input_fraction"] for row in show("input-steps", path)] == pytest.approx(theirs)
