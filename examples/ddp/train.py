"""Records the example trace: a small transformer trained on two CPU ranks.

pip install torch && python examples/ddp/train.py
"""

import gzip
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.multiprocessing.spawn import spawn
from torch.profiler import ProfilerActivity, profile, schedule
from torch.utils.data import DataLoader, TensorDataset

RANKS, WARMUP, STEPS = 2, 3, 6
BATCH, TOKENS, VOCABULARY, WIDTH = 8, 64, 2000, 192


def make_model() -> nn.Module:
    layer = nn.TransformerEncoderLayer(WIDTH, nhead=4, dim_feedforward=4 * WIDTH, batch_first=True)
    return nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), layer, nn.Linear(WIDTH, VOCABULARY))


def train(rank: int, scratch: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    dist.init_process_group("gloo", f"file://{scratch}/store", rank=rank, world_size=RANKS)
    model = nn.parallel.DistributedDataParallel(make_model())
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    text = torch.randint(VOCABULARY, (BATCH * (WARMUP + STEPS), TOKENS + 1))

    # Relative, so that the trace holds no path of the machine that recorded it.
    os.chdir(scratch)
    exported = Path(f"rank-{rank}.json")
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=WARMUP, active=STEPS),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(str(exported)),
    ) as profiler:
        for (tokens,) in DataLoader(TensorDataset(text), batch_size=BATCH):
            loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            profiler.step()
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as scratch:
        spawn(train, args=(scratch,), nprocs=RANKS)
        for trace in Path(scratch).glob("rank-*.json"):
            Path(__file__).with_name(f"{trace.name}.gz").write_bytes(gzip.compress(trace.read_bytes(), mtime=0))
