"""PyTorch on a real GPU. `scripts/check-gpu` runs this."""

import os

import pytest
from cuda_kit import nvtx_events

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="there is no NVIDIA driver")


def test_pytorch_on_a_gpu(job):
    text = """
        import time, torch
        host = torch.randn(4096, 4096)
        weights = host.cuda().requires_grad_()  # copies
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        (weights @ weights).sum().backward()
        torch.cuda.synchronize()
        with torch.no_grad(), torch.cuda.nvtx.range("timed"):
            start.record()
            for _ in range(200):
                weights @ weights  # multiplies
            end.record()
            torch.cuda.synchronize()
        until = time.time() + 3
        while time.time() < until:
            loss = (weights @ weights).sum()
            loss.backward()  # backward
            loss.item()  # waits
        graph = torch.cuda.CUDAGraph()
        with torch.no_grad(), torch.cuda.graph(graph):
            weights.relu()
        for _ in range(7):
            graph.replay()
        torch.cuda.synchronize()
        print(start.elapsed_time(end) * 1000)
    """
    job.record(text, "--cuda")
    line = job.lines()
    assert job.ask("report")["warnings"] == []
    assert line("multiplies")["device_us"] == pytest.approx(float(job.stdout), rel=0.1)
    assert line("copies")["device_us"] > 0 and line("backward")["device_us"] > 0
    assert line("waits")["gpu_fraction"] > 0.5
    assert 7 in [row["count"] for row in job.rows("kernels")]
    assert "timed" in [event["name"] for event in nvtx_events(job.binary, job.path)]
