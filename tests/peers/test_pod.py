"""XProf's pod viewer and Megascale statistics, on the same files."""

import json

import pytest
import synthetic_jobs
from xprof.convert.raw_to_tool_data import xspace_to_tool_data

# The pod viewer's numbers for the parts of a step.
PARTS = {"compute_us": "1", "comm_us": "3", "infeed_us": "6", "outfeed_us": "7", "idle_us": "9"}


def test_each_core_of_two_hosts_agrees(show, tmp_path):
    paths = [synthetic_jobs.pod_space(tmp_path / f"host{host}.xplane.pb", 1, host) for host in range(2)]
    ours = [row for row in show("cores", tmp_path) if row["chip"] is not None]
    steps = json.loads(xspace_to_tool_data(list(map(str, paths)), "pod_viewer", {})[0])["podStatsSequence"]
    assert len(ours) == 8 * len(steps["podStatsMap"]) > 0
    for row in ours:
        core = 1000 * row["rank"] + int(row["device"].split()[1])
        want = steps["podStatsMap"][row["step"]]["podStatsPerCore"][str(core)]
        assert row["duration_us"] == want["totalDurationUs"]
        assert {part: row[part] for part in PARTS} == {
            part: want["stepBreakdownUs"][key] for part, key in PARTS.items()
        }


@pytest.mark.parametrize("seed", [1, 2])
def test_collectives_agree(show, tmp_path, seed):
    path = synthetic_jobs.dcn_space(tmp_path / "host.xplane.pb", seed)
    ours = show("dcn-collectives", path)
    table = json.loads(xspace_to_tool_data([str(path)], "megascale_stats", {"host": "host"})[0])[0]
    columns = [column["id"] for column in table["cols"]]
    rows = [dict(zip(columns, (cell["v"] for cell in row["c"]), strict=True)) for row in table["rows"]]
    theirs = {row["rendezvous_name"]: row for row in rows}
    assert len(ours) == len(theirs) == 5
    for row in ours:
        want = theirs[row["name"]]
        assert [row[key] for key in ("type", "count", "send", "recv")] == [
            want[key] for key in ("transfer_type", "occurrences", "send_op_name", "recv_op_name")
        ]
        # XProf rounds its means down to whole microseconds.
        for key, their_key in {
            "slack": "slack_time",
            "stall": "stall_duration",
            "observed": "observed_duration",
        }.items():
            assert row[f"{key}_us"] == pytest.approx(1000 * want[their_key], abs=1)
        assert 8 * row["required_bytes_per_s"] == pytest.approx(1e9 * want["required_bandwidth"], rel=2e-3)
