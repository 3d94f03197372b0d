"""Healthy: two equal stages joined by send and recv. Each waits in the bubble, and neither is late."""

import torch
import torch.distributed as dist
from harness import Truth, launch, torch_steps
from torch import nn

TRUTH = Truth(steps=12, markers=True, ranks=2)
MICROBATCHES, ROWS, WIDTH = 3, 256, 512


def receive(source: int) -> torch.Tensor:
    tensor = torch.empty(ROWS, WIDTH)
    dist.recv(tensor, source)
    return tensor


def first_stage(stage: nn.Module, chunks: torch.Tensor) -> None:
    outputs = []
    for chunk in chunks:
        outputs.append(stage(chunk))
        dist.send(outputs[-1].detach(), 1)
    for output in outputs:
        output.backward(receive(1))


def last_stage(stage: nn.Module, targets: torch.Tensor) -> None:
    pending = []
    for target in targets:
        hidden = receive(0).requires_grad_()
        pending.append((hidden, nn.functional.mse_loss(stage(hidden), target)))
    for hidden, loss in pending:
        torch.autograd.backward(loss)
        assert hidden.grad is not None
        dist.send(hidden.grad, 0)


def work(rank: int) -> None:
    torch.set_num_threads(1)
    stage = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
    optimizer = torch.optim.SGD(stage.parameters(), lr=0.01)
    data = torch.randn(MICROBATCHES, ROWS, WIDTH)
    run_stage = (first_stage, last_stage)[rank]
    for _ in torch_steps(TRUTH, rank):
        optimizer.zero_grad()
        run_stage(stage, data)
        optimizer.step()


if __name__ == "__main__":
    launch(work, TRUTH)
