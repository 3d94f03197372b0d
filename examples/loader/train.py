"""Records the example trace: a small classifier whose dataset is slower than its model.

pip install torch && python examples/loader/train.py
"""

import gzip
import os
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader, Dataset

WARMUP, STEPS, BATCH, SIDE = 3, 8, 16, 64


class Photos(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self) -> None:
        self.original = np.random.default_rng(0).random((3, 6 * SIDE, 6 * SIDE), dtype=np.float32)

    def __len__(self) -> int:
        return BATCH * (WARMUP + STEPS)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        darkest = np.sort(self.original, axis=None)[index]
        return torch.from_numpy(self.original[:, ::6, ::6] - darkest), index % 10


def train(exported: str) -> None:
    layers = [nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 32, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    model = nn.Sequential(*layers, nn.Linear(32, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    with profile(
        schedule=schedule(wait=0, warmup=WARMUP, active=STEPS),
        with_stack=True,
        record_shapes=True,
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(exported),
    ) as profiler:
        for images, labels in DataLoader(Photos(), batch_size=BATCH):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(images), labels))
            optimizer.step()
            profiler.step()


if __name__ == "__main__":
    kept = Path(__file__).resolve().with_name("trace.json.gz")
    with tempfile.TemporaryDirectory() as scratch:
        # Relative, so that the trace holds no path of the machine that recorded it.
        os.chdir(scratch)
        train("trace.json")
        kept.write_bytes(gzip.compress(Path("trace.json").read_bytes(), mtime=0))
