"""Healthy: a residual CNN under DDP, with the same work on each rank."""

import torch
from harness import Truth, launch, torch_steps
from torch import nn
from torch.nn.parallel import DistributedDataParallel

TRUTH = Truth(steps=14, markers=False, ranks=2)


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(32, 32, 3, padding=1)
        self.norm = nn.GroupNorm(4, 32)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + torch.relu(self.norm(self.conv(x)))


def work(rank: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    model = DistributedDataParallel(nn.Sequential(nn.Conv2d(3, 32, 1), Residual(), Residual(), nn.Conv2d(32, 5, 1)))
    optimizer = torch.optim.AdamW(model.parameters())
    images, masks = torch.randn(20, 3, 32, 32), torch.randint(5, (20, 32, 32))
    for _ in torch_steps(TRUTH, rank):
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model(images), masks))
        optimizer.step()


if __name__ == "__main__":
    launch(work, TRUTH)
