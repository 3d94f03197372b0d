"""Short-lived objects, strings and arrays. Prints the seconds that they took."""

import time

import numpy as np

start, image = time.perf_counter(), np.ones((3, 224, 224))
for _ in range(1000):
    batch = [{"label": number, "words": f"sample {number} of many".split()} for number in range(2000)]
    padded = [bytes(3000 + number) for number in range(500)]
    normalised = (image - 0.5) / 0.25
print(time.perf_counter() - start)
