"""Records so many training steps of a small transformer, with stacks, shapes and memory: `transformer.py OUT STEPS`."""

import sys

import torch
from torch import nn


def main(output: str, steps: int) -> None:
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(d_model=16, nhead=2, dim_feedforward=32, batch_first=True)
    model = nn.TransformerEncoder(layer, num_layers=6)
    optimizer = torch.optim.AdamW(model.parameters())
    with torch.profiler.profile(with_stack=True, record_shapes=True, profile_memory=True) as profile:
        for _ in range(steps):
            model(torch.randn(2, 8, 16)).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
    profile.export_chrome_trace(output)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
