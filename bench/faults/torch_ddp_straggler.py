"""DDP in which the last rank alone computes the weights' spectra in each step. The fix does so once, at the end."""

import torch
from harness import FIXED, Truth, launch, torch_steps
from torch import nn
from torch.nn.parallel import DistributedDataParallel

TRUTH = Truth(steps=14, markers=True, kind="straggler", functions=("condition_numbers",), rank=1, ranks=2)


def condition_numbers(model: nn.Module) -> list[float]:
    numbers = []
    for weight in model.parameters():
        if weight.dim() > 1:
            spectrum = torch.linalg.svdvals(weight.detach().flatten(1).double())
            numbers.append(float(spectrum[0] / spectrum[-1]))
    return numbers


def work(rank: int) -> None:
    torch.set_num_threads(1)
    model = DistributedDataParallel(
        nn.Sequential(nn.Conv1d(8, 128, 5), nn.GELU(), nn.Conv1d(128, 512, 3), nn.GELU(), nn.Conv1d(512, 256, 1))
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    signals = torch.randn(16, 8, 96)
    monitors = rank == TRUTH.ranks - 1
    history = []
    for _ in torch_steps(TRUTH, rank):
        if monitors and not FIXED:
            history.append(condition_numbers(model))
        optimizer.zero_grad()
        model(signals).square().mean().backward()
        optimizer.step()
    if monitors:
        history.append(condition_numbers(model))


if __name__ == "__main__":
    launch(work, TRUTH)
