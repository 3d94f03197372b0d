"""A reranker compiled for static shapes, whose batches keep growing. The fix compiles for dynamic shapes."""

import torch
from harness import FIXED, Truth, torch_steps

TRUTH = Truth(steps=16, markers=True, kind="compile", functions=("relevance",))


@torch.compile(backend="aot_eager", dynamic=FIXED)
def relevance(passages: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> torch.Tensor:
    hidden = torch.nn.functional.gelu(passages @ up) @ down
    return (hidden * passages).sum(-1).softmax(0)


def main() -> None:
    up, down = torch.randn(512, 1536) / 23, torch.randn(1536, 512) / 39
    requests = [torch.randn(640 + 8 * index, 512) for index in range(6)]
    best = []
    for step in torch_steps(TRUTH):
        best.append(relevance(requests[step // 4], up, down).argmax())


if __name__ == "__main__":
    main()
