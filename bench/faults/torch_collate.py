"""A text encoder whose `collate_fn` pads token by token. The fix pads with one call."""

import torch
from harness import FIXED, Truth, torch_steps
from torch import nn
from torch.utils.data import DataLoader, Dataset

TRUTH = Truth(steps=12, markers=True, kind="input", functions=("pad_reviews",))
VOCABULARY, WIDTH, BATCH, LENGTH = 2000, 192, 16, 64


class Reviews(Dataset[torch.Tensor]):
    def __init__(self) -> None:
        self.texts = [torch.randint(1, VOCABULARY, (LENGTH - index % BATCH,)) for index in range(32 * BATCH)]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: int) -> torch.Tensor:
        return self.texts[index]


def pad_reviews(texts: list[torch.Tensor]) -> torch.Tensor:
    padded = torch.zeros(len(texts), LENGTH, dtype=torch.long)
    for row, text in enumerate(texts):
        for column, token in enumerate(text):
            padded[row, column] = token
    return padded


def pad_at_once(texts: list[torch.Tensor]) -> torch.Tensor:
    return nn.utils.rnn.pad_sequence(texts, batch_first=True)


def main() -> None:
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, WIDTH),
        nn.TransformerEncoderLayer(WIDTH, 4, 512, dropout=0, batch_first=True),
        nn.Linear(WIDTH, 2),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = iter(DataLoader(Reviews(), BATCH, collate_fn=pad_at_once if FIXED else pad_reviews))
    for _ in torch_steps(TRUTH):
        tokens = next(batches)
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model(tokens).mean(1), tokens[:, 0] % 2))
        optimizer.step()


if __name__ == "__main__":
    main()
