"""A GRU on sensor logs, which a plain function parses from text in each step. The fix parses them beforehand."""

import io

import numpy as np
import torch
from harness import FIXED, Truth, torch_steps
from torch import nn

TRUTH = Truth(steps=14, markers=False, kind="input", functions=("parse_log",))
BATCH, LENGTH, CHANNELS = 96, 12, 256


def parse_log(text: bytes) -> torch.Tensor:
    readings = np.fromstring(text, dtype=np.float32, sep=" ")
    return torch.from_numpy(readings).reshape(LENGTH, BATCH, CHANNELS)


def make_log(seed: int) -> bytes:
    file = io.BytesIO()
    np.savetxt(file, np.random.default_rng(seed).normal(size=(LENGTH * BATCH, CHANNELS)), fmt="%.6f")
    return file.getvalue()


def main() -> None:
    model = nn.GRU(CHANNELS, CHANNELS)
    optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-3)
    logs = [make_log(seed) for seed in range(2)]
    parsed = [parse_log(text) for text in logs] if FIXED else []
    for step in torch_steps(TRUTH):
        readings = parsed[step % 2] if FIXED else parse_log(logs[step % 2])
        predicted, _ = model(readings[:-1])
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.mse_loss(predicted, readings[1:]))
        optimizer.step()


if __name__ == "__main__":
    main()
