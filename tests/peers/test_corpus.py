"""XProf's figures for other people's traces, if those are at hand. docs/tables/work.md explains each exception."""

import json
from pathlib import Path

import pytest

REFERENCES = sorted((Path(__file__).resolve().parents[3] / "shared/corpus/xspace").glob("*/expected.json"))


@pytest.fixture(params=REFERENCES, ids=lambda path: path.parent.name)
def reference(request):
    figures = json.loads(request.param.read_text())
    return request.param.parent / figures["file"], figures


def test_framework_ops_agree(show, reference):
    path, figures = reference
    ours = {row["name"]: row for row in show("framework-ops", path)}
    # Where XProf finds no op for an instruction, we may find one inside its fusion.
    is_complete = all(row["type"] != "Unknown" for row in figures["framework_op_stats"]["device"]["top"])
    for side, table in figures["framework_op_stats"].items():
        for want in (row for row in table["top"] if row["type"] not in ("IDLE", "XlaModule", "")):
            if want["type"] == "Dataset" and ours[want["name"]]["count"] > want["occurrences"]:
                continue
            if side == "host" or is_complete or figures["device"]["hardware"] == "TPU":
                assert ours[want["name"]][f"{side}_self_us"] == pytest.approx(want["self_us"], abs=0.002)
            elif want["type"] != "Unknown":
                assert ours[want["name"]]["device_self_us"] >= want["self_us"] - 0.002
    theirs = figures["framework_op_stats"]["device"]
    if 1 < theirs["row_count"] <= len(theirs["top"]):
        working = sum(row["self_us"] for row in theirs["top"] if row["type"] != "IDLE")
        assert sum(row["device_self_us"] or 0 for row in ours.values()) >= working - 0.01


def test_the_roofline_agrees(show, reference):
    path, figures = reference
    roofline, is_amd = figures["roofline"], "AMD" in figures["device"]["type"]
    if not roofline["peak_gflops"]:
        pytest.skip("XProf has no roofline for this trace")
    sixteen_bits = [row for row in show("peaks", path) if row["precision"] in ("fp32", "fp16", "bf16")][-1]
    assert sixteen_bits["flops_per_s"] == pytest.approx(roofline["peak_gflops"] * 1e9, rel=1e-5)
    assert sixteen_bits["bytes_per_s"] == pytest.approx(roofline["peak_hbm_gib_s"] * 2**30 * (1 + is_amd), rel=1e-5)

    ours = {(row["name"], row["program_id"]): row for row in show("roofline", path)}
    ours["Program", "0"] = show("roofline", path, "--set", "by=program")[0]
    for want in (row for row in roofline["top"] if row["efficiency"] < 100):
        row = ours[want["name"], want["program_id"]]
        assert row["total_us"] == pytest.approx(want["total_us"], abs=0.002)
        if not is_amd:
            assert row["efficiency_fraction"] == pytest.approx(want["efficiency"], rel=1e-4)
