"""XProf's inference profile, on the same files."""

import pytest
import synthetic_jobs
from test_xprof import xprof

REQUEST = {
    "duration_us": "latency_ms",
    "preprocessing_us": "host_preprocessing",
    "runtime_us": "host_runtime",
    "to_device_us": "data_transfer_h2d",
    "device_us": "device_compute",
    "from_device_us": "data_transfer_d2h",
    "postprocessing_us": "host_postprocess",
    "idle_us": "idle time",
}
BATCH = {"duration_us": "latency", "device_us": "device_compute", "delay_us": "batching_delay_us"}


def figures(rows, times, count, scale=1):
    return sorted((*(round(scale * float(row[time])) for time in times), float(row[count])) for row in rows)


@pytest.mark.parametrize("seed", [1, 2])
def test_requests_and_batches_agree(show, tmp_path, seed):
    path = synthetic_jobs.serving_space(tmp_path / "host.xplane.pb", seed)
    requests, batches = show("inference-requests", path), show("inference-batches", path)
    models, *tables = xprof(path, "inference_profile")
    assert {row["model_name"] for row in models} == {row["model"] for row in show("inference-models", path)}
    for model, their_requests, their_batches in zip(models, tables[::2], tables[1::2], strict=True):
        for ours, theirs, times, count, their_count in [
            (requests, their_requests, REQUEST, "size", "batching_request_size"),
            (batches, their_batches, BATCH, "padding", "padding_amount"),
        ]:
            ours = [row for row in ours if row["model"] == model["model_name"]]
            theirs = [row for row in theirs if row["percentile"][0].isdigit()]
            assert figures(ours, times, count) == figures(theirs, times.values(), their_count, 1000)
