"""Small calls under a deep stack. Prints the seconds that they took."""

import time


def layer(depth: int, value: int) -> int:
    return layer(depth - 1, value + 1) if depth else sum(map(activate, range(value)))


def activate(value: int) -> int:
    return max(value, 3)


start = time.perf_counter()
for _ in range(100_000):
    layer(80, 0)
print(time.perf_counter() - start)
