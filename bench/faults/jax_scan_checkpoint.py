"""A recurrent net under `scan` that compresses a checkpoint inside one step. The fix saves after the loop."""

import tempfile

import jax
import jax.numpy as jnp
import numpy as np
from harness import FIXED, WARMUP, Truth, jax_steps

TRUTH = Truth(steps=18, markers=True, kind="stall", functions=("snapshot",), step=11)


def forecast_error(weights: jax.Array, series: jax.Array) -> jax.Array:
    def cell(state: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        state = jnp.tanh(state @ weights + x)
        return state, state

    _, states = jax.lax.scan(cell, jnp.zeros_like(series[0]), series[:-1])
    return jnp.square(states - series[1:]).mean()


@jax.jit
def fit_window(weights: jax.Array, series: jax.Array) -> jax.Array:
    grads: jax.Array = jax.grad(forecast_error)(weights, series)
    return weights - 0.05 * grads


def snapshot(weights: jax.Array, replay: jax.Array) -> None:
    with tempfile.TemporaryFile() as file:
        np.savez_compressed(file, weights=weights, replay=replay)


def main() -> None:
    rng = np.random.default_rng(0)
    weights = jnp.asarray(rng.normal(0, 0.05, (384, 384)))
    replay = jnp.asarray(rng.normal(size=(3, 32, 64, 384)))
    windows = list(replay)
    for step in jax_steps(TRUTH):
        weights = fit_window(weights, windows[step % len(windows)]).block_until_ready()
        if step == WARMUP + 11 and not FIXED:
            snapshot(weights, replay)
    if FIXED:
        snapshot(weights, replay)


if __name__ == "__main__":
    main()
