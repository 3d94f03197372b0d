"""A dataset that is loaded once, batches that come and go, a cache that fills up, and a history that leaks."""

import sys
import time

import numpy as np
from marks import MIB, costs, tell

with costs(alloc_mb=400):
    dataset = np.ones((100, MIB), dtype=np.float32)
with costs(alloc_mb=(sys.getsizeof("0" * 40) + 8) * 1e6 / MIB):
    names = [f"{number:040}" for number in range(1_000_000)]
del names
cache, history = {}, []
for step in range(200):
    with costs(alloc_mb=4, copy_mb=4):
        batch = dataset[step % 100].copy()
    with costs(alloc_mb=4):
        scaled = batch * 2
    with costs(alloc_mb=2):
        cache[step % 20] = np.ones(MIB // 4)
    with costs(alloc_mb=0.5, leak=True):
        history.append(np.ones(MIB // 16))
    time.sleep(0.012)
tell()
