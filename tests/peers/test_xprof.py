"""XProf, on the same files."""

import json
from collections import Counter

import pytest
import synthetic
from xprof.convert.raw_to_tool_data import xspace_to_tool_data


def xprof(path, tool):
    """The tool's tables, each as a list of rows."""
    data = json.loads(xspace_to_tool_data([str(path)], tool, {})[0])
    tables = [table for table in (data if isinstance(data, list) else [data]) if table]
    return [
        [
            {column["id"]: cell["v"] for column, cell in zip(table["cols"], row["c"], strict=False) if cell}
            for row in table.get("rows", [])
        ]
        for table in tables
    ]


def step_times_us(path):
    table = next(rows for rows in xprof(path, "input_pipeline_analyzer") if rows and "stepnum" in rows[0])
    parts = [key for key in table[0] if key.endswith("Ms") and key != "stepTimeMs"]
    return [1000 * sum(row[part] for part in parts) for row in table]


@pytest.mark.parametrize("seed", [1, 2])
def test_gpu_kernels_and_steps_agree(show, tmp_path, seed):
    path = synthetic.gpu_space(tmp_path / "host.xplane.pb", seed)
    counts, times = Counter(), Counter()
    for row in xprof(path, "kernel_stats")[0]:
        counts[row["kernel_name"]] += row["occurrences"]
        times[row["kernel_name"]] += row["total_duration_us"]

    kernels = show("kernels", path)
    assert {row["name"]: row["count"] for row in kernels} == counts
    assert {row["name"]: row["total_us"] for row in kernels} == pytest.approx(times)
    assert [step["device_us"] for step in show("steps", path)] == pytest.approx(step_times_us(path))


@pytest.mark.parametrize("seed", [1, 2])
def test_tpu_self_times_and_steps_agree(show, tmp_path, seed):
    path = synthetic.tpu_space(tmp_path / "host.xplane.pb", seed)
    theirs = {row["hlo_op_name"]: row for row in xprof(path, "hlo_stats")[0] if row["hlo_op_name"] != "IDLE"}

    ours = show("hlo-ops", path)
    assert {row["name"] for row in ours} == theirs.keys()
    for row in ours:
        want = theirs[row["name"]]
        assert (row["count"], row["category"]) == (want["occurrences"], want["category"])
        assert (row["total_us"], row["self_us"]) == pytest.approx((want["total_time"], want["total_self_time"]))
    assert [step["duration_us"] for step in show("steps", path)] == pytest.approx(step_times_us(path))
