"""Holistic Trace Analysis, on traces where its rounding and its cutting of steps play no part."""

import pytest
import synthetic
from hta.trace_analysis import TraceAnalysis


@pytest.mark.parametrize("seed", [1, 2])
def test_device_time_agrees(show, tmp_path, seed):
    (device,) = show("devices", synthetic.kineto(tmp_path / "trace.json", seed))
    analysis = TraceAnalysis(trace_dir=str(tmp_path))
    theirs = analysis.get_temporal_breakdown(visualize=False).iloc[0]
    overlap = analysis.get_comm_comp_overlap(visualize=False).iloc[0]["comp_comm_overlap_pctg"]

    assert device["span_us"] == theirs["kernel_time(us)"]
    assert device["idle_us"] == theirs["idle_time(us)"] > 0
    assert device["compute_us"] == theirs["compute_time(us)"]
    assert device["comm_exposed_us"] + device["copy_exposed_us"] == theirs["non_compute_time(us)"]
    assert 100 * device["comm_overlapped_us"] / device["comm_us"] == pytest.approx(overlap, abs=0.01)
