"""Lets a program tell what its own lines cost, as the truth against which a profile of the same run is scored."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MIB = 2**20
LINES: dict[int, dict[str, float]] = {}


@contextmanager
def costs(alloc_mb: float = 0, copy_mb: float = 0, leak: bool = False) -> Iterator[None]:
    """Measures the one line under the `with`."""
    number = sys._getframe(2).f_lineno + 1
    line = LINES.setdefault(number, {"line": number, "seconds": 0, "alloc_mb": 0, "copy_mb": 0, "leak": leak})
    start = time.perf_counter()
    yield
    line["seconds"] += time.perf_counter() - start
    line["alloc_mb"] += alloc_mb
    line["copy_mb"] += copy_mb


def tell() -> None:
    Path(os.environ["TRUTH_JSON"]).write_text(json.dumps({"lines": list(LINES.values())}))
