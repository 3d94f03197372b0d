"""A step of 30 ms on one thread: parse, sort, multiply, compress, write and wait."""

import json
import os
import random
import tempfile
import time
import zlib

import numpy as np
from marks import costs, tell

text = json.dumps([{"id": number, "tokens": list(range(40))} for number in range(800)])
keys, weights, block = [random.random() for _ in range(30_000)], np.ones((400, 400)), bytes(4 << 20)
with tempfile.TemporaryFile() as log:
    for _ in range(100):
        with costs():
            rows = json.loads(text)
        with costs():
            total = sum(token * token % 7 for row in rows for token in row["tokens"])
        with costs():
            ordered = sorted(keys)
        with costs():
            product = weights @ weights
        with costs():
            zlib.compress(text.encode(), 9)
        with costs():
            os.pwrite(log.fileno(), block, 0)
        with costs():
            time.sleep(0.006)
tell()
