"""Healthy: a graph network that reads its next batch while the step that it has dispatched runs."""

import time

import jax
import jax.numpy as jnp
import numpy as np
from harness import Truth, jax_steps
from numpy.typing import NDArray

TRUTH = Truth(steps=16, markers=True)
NODES, FEATURES = 1280, 256


def load_batch(store: NDArray[np.float32], index: int) -> jax.Array:
    time.sleep(0.015)  # Stands for a read from a remote store.
    return jnp.asarray(store[index % len(store)])


def smoothness(layers: list[jax.Array], edges: jax.Array, nodes: jax.Array) -> jax.Array:
    hidden = nodes
    for layer in layers:
        hidden = jnp.tanh(edges @ hidden @ layer)
    return jnp.square(hidden - nodes).mean()


@jax.jit
def propagate(layers: list[jax.Array], edges: jax.Array, nodes: jax.Array) -> list[jax.Array]:
    grads = jax.grad(smoothness)(layers, edges, nodes)
    return [layer - 0.1 * grad for layer, grad in zip(layers, grads, strict=True)]


def main() -> None:
    rng = np.random.default_rng(0)
    layers = [jnp.asarray(rng.normal(0, 0.06, (FEATURES, FEATURES))) for _ in range(4)]
    edges = jnp.asarray((rng.random((NODES, NODES)) < 0.01) / 4)
    store = rng.standard_normal((4, NODES, FEATURES), dtype=np.float32)
    nodes = load_batch(store, 0)
    for step in jax_steps(TRUTH):
        layers = propagate(layers, edges, nodes)
        nodes = load_batch(store, step + 1)
        layers[0].block_until_ready()


if __name__ == "__main__":
    main()
