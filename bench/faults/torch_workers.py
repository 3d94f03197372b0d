"""A CNN whose one DataLoader worker cannot keep up with a slow store. The fix uses eight."""

import time
from collections.abc import Iterator

import torch
from harness import FIXED, Truth, torch_steps
from torch import nn
from torch.utils.data import DataLoader, Dataset

# The profiler does not follow the workers, so the line that waits for them is right too.
TRUTH = Truth(steps=16, markers=True, kind="input", functions=("Tiles.__getitem__", "take"))


class Tiles(Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return 4096

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.018)  # Stands for a read from a remote store.
        return torch.rand(3, 64, 64)


def take(batches: Iterator[torch.Tensor]) -> torch.Tensor:
    return next(batches)


def main() -> None:
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 3, 1),
    )
    optimizer = torch.optim.Adam(model.parameters())
    batches = iter(DataLoader(Tiles(), 8, num_workers=8 if FIXED else 1, multiprocessing_context="fork"))
    for _ in torch_steps(TRUTH):
        tiles = take(batches)
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.l1_loss(model(tiles), tiles))
        optimizer.step()


if __name__ == "__main__":
    main()
