"""A variational autoencoder that gzips a checkpoint inside one step. The fix saves after the loop."""

import gzip
import io
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from harness import FIXED, WARMUP, Truth, torch_steps
from torch import nn

TRUTH = Truth(steps=18, markers=False, kind="stall", functions=("archive",), step=5)


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(784, 640), nn.ELU(), nn.Linear(640, 128))
        self.decoder = nn.Sequential(nn.Linear(64, 640), nn.ELU(), nn.Linear(640, 784))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        mean, log_variance = self.encoder(pixels).chunk(2, -1)
        logits = self.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        divergence = torch.mean(mean.square() + log_variance.exp() - log_variance - 1)
        return nn.functional.binary_cross_entropy_with_logits(logits, pixels) + divergence / 2


def archive(model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    state = io.BytesIO()
    torch.save([model.state_dict(), optimizer.state_dict()], state)
    with TemporaryDirectory() as folder:
        Path(folder, "state.pt.gz").write_bytes(gzip.compress(state.getvalue()))


def main() -> None:
    model = Autoencoder()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    pixels = torch.rand(384, 784)
    for step in torch_steps(TRUTH):
        optimizer.zero_grad()
        model(pixels).backward()
        optimizer.step()
        if step == WARMUP + 5 and not FIXED:
            archive(model, optimizer)
    if FIXED:
        archive(model, optimizer)


if __name__ == "__main__":
    main()
