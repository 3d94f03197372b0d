"""A new user's first steps: capture a running JAX job that marks no steps, and find them from Python.

It runs in the environment that steplens was installed in. Its argument is another Python, which has JAX.
"""

import statistics
import subprocess
import sys
from pathlib import Path

import steplens

PORT = 9012

# It prints how long each step takes by its own clock.
JOB = f"""
import time
import jax
import jax.numpy as jnp

@jax.jit
def train(weights, batch):
    return weights - 0.01 * jax.grad(lambda weights: jnp.tanh(batch @ weights).var())(weights)

weights, batch = jnp.eye(256), jnp.ones((256, 256))
train(weights, batch).block_until_ready()
jax.profiler.start_server({PORT})
while True:
    start = time.perf_counter()
    time.sleep(0.1)
    weights = train(weights, batch).block_until_ready()
    print(time.perf_counter() - start, flush=True)
"""


def main() -> None:
    Path("train.py").write_text(JOB)
    with subprocess.Popen([sys.argv[1], "train.py"], stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        try:
            if not job.stdout.readline():
                sys.exit("the job did not start")
            binary = Path(sys.executable).with_name("steplens")
            subprocess.run([binary, "capture", f"127.0.0.1:{PORT}", "--duration", "3s", "--logdir", "logs"], check=True)
        finally:
            job.kill()
        own_ms = statistics.median(map(float, job.stdout)) * 1e3

    steps = steplens.open("logs").table("steps")
    print(steps)
    found_ms, expected = statistics.median(steps["duration_us"] or [0]) / 1e3, 3000 / own_ms
    print(f"{len(steps)} steps of {found_ms:.1f} ms; by the job's clock, {expected:.0f} of {own_ms:.1f} ms")
    if not (all(steps["inferred"]) and 0.9 < found_ms / own_ms < 1.1 and 0.7 < len(steps) / expected < 1.2):
        sys.exit("these are not the job's steps")


if __name__ == "__main__":
    main()
