"""Real jobs of PyTorch and JAX."""

import socket
import sys
from pathlib import Path

import pytest


def test_two_ranks_under_torchrun_with_loader_workers(job):
    job.write("""
        import time, torch, torch.distributed as dist
        class Data(torch.utils.data.Dataset):
            def __len__(self): return 24
            def __getitem__(self, index):
                time.sleep(0.1)  # loads
                return torch.ones(8)
        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
        for batch in torch.utils.data.DataLoader(Data(), batch_size=2, num_workers=2):  # waits
            model(batch).sum().backward()
        if dist.get_rank() == 1:
            time.sleep(0.5)  # alone
        dist.barrier()
        dist.destroy_process_group()
    """)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    job.env["GLOO_SOCKET_IFNAME"] = "lo"
    torchrun = [
        Path(sys.executable).with_name("torchrun"),
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    line = job.finish(job.spawn([job.binary, "record", "-o", job.path, "--", *torchrun, job.script])).lines()

    processes = {(row["pid"], row["role"], row["rank"]) for row in job.rows("threads") if row["role"] != "child"}
    roles = sorted((role, rank) for _, role, rank in processes if role != "launcher")
    assert roles == [("loader worker", 0)] * 2 + [("loader worker", 1)] * 2 + [("main", 0), ("main", 1)]
    assert len(processes) == 7
    assert line("loads")["wait_us"] == pytest.approx(2 * 24 * 0.1e6, rel=0.25)
    assert line("waits")["wait_us"] > 1e6
    for rank, seconds in [("0", 0), ("1", 0.5)]:
        rows = job.ask("show", "lines", "--ranks", rank)["rows"]
        alone = sum(
            row["wait_us"] for row in rows if row["line"] == job.number("alone") and row["file"] == str(job.script)
        )
        assert alone / 1e6 == pytest.approx(seconds, rel=0.3)
    assert {row["file"] for row in job.rows("lines")} <= {None, str(job.script)}


def test_jax(job):
    text = """
        import time, jax, jax.numpy as jnp
        step, x = jax.jit(lambda x: jnp.tanh(x @ x)), jnp.ones((1200, 1200))
        step(x).block_until_ready()
        start, cpu = time.perf_counter(), time.process_time()
        while time.perf_counter() < start + 2:
            step(x).block_until_ready()  # step
        print(time.perf_counter() - start, time.process_time() - cpu)
    """
    line = job.record(text).lines()
    wall, cpu = map(float, job.stdout.split())
    assert line("step")["host_us"] / 1e6 == pytest.approx(wall, rel=0.15)
    assert line("step")["python_us"] < 0.1 * line("step")["host_us"]
    pools = sum(row["native_us"] + row["system_us"] for row in job.rows("threads") if row["tid"] != row["pid"])
    assert (pools + line("step")["native_us"]) / 1e6 > 0.75 * cpu
