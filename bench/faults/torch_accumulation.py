"""Healthy: an embedding model that accumulates gradients. Every fourth step also updates, and is much longer."""

import torch
from harness import Truth, torch_steps
from torch import nn

TRUTH = Truth(steps=20, markers=True)
IDS, WIDTH, BATCH, ACCUMULATE = 20_000, 256, 512, 4


def main() -> None:
    model = nn.Sequential(nn.EmbeddingBag(IDS, WIDTH), nn.Linear(WIDTH, 1024), nn.ReLU(), nn.Linear(1024, 200))
    optimizer = torch.optim.AdamW(model.parameters())
    baskets, labels = torch.randint(IDS, (ACCUMULATE, BATCH, 24)), torch.randint(200, (ACCUMULATE, BATCH))
    for step in torch_steps(TRUTH):
        part = step % ACCUMULATE
        loss = nn.functional.cross_entropy(model(baskets[part]), labels[part])
        torch.autograd.backward(loss / ACCUMULATE)
        if part == ACCUMULATE - 1:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)


if __name__ == "__main__":
    main()
