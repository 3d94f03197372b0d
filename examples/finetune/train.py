"""The tutorial's job: fine-tunes MiniLM to tell which module of Python's library a docstring is from.

pip install torch transformers && python train.py
"""

import importlib
import inspect
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MODULES = ["asyncio", "decimal", "logging", "os"]


class Docstrings(Dataset[tuple[str, int]]):
    def __init__(self) -> None:
        members = [vars(importlib.import_module(name)).values() for name in MODULES]
        self.rows = [
            (inspect.getdoc(it) or "", label) for label, own in enumerate(members) for it in own if callable(it)
        ]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[str, int]:
        return self.rows[index]


def main() -> None:
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=len(MODULES)).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)

    def encode(rows: list[tuple[str, int]]) -> dict[str, Any]:
        texts, labels = zip(*rows, strict=True)
        tokens = tokenizer(list(texts), padding=True, truncation=True, max_length=32, return_tensors="pt")
        return {**tokens, "labels": torch.tensor(labels)}

    loader = DataLoader(Docstrings(), batch_size=16, shuffle=True, collate_fn=encode)
    for step, batch in enumerate(loader):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "checkpoint.pt")
        print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
