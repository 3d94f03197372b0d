"""A two-tower model that ranks all its scores in NumPy after each step. The fix does so once, at the end."""

import jax
import jax.numpy as jnp
import numpy as np
from harness import FIXED, Truth, jax_steps

TRUTH = Truth(steps=15, markers=True, kind="host", functions=("reciprocal_rank",))
IDS, BATCH = 8192, 1024


def contrast(table: jax.Array, pairs: jax.Array) -> tuple[jax.Array, jax.Array]:
    scores = table[pairs[0]] @ table[pairs[1]].T
    return -jnp.diagonal(jax.nn.log_softmax(scores)).mean(), scores


@jax.jit
def learn(table: jax.Array, pairs: jax.Array) -> tuple[jax.Array, jax.Array]:
    grads, scores = jax.grad(contrast, has_aux=True)(table, pairs)
    return table - 0.1 * grads, scores


def reciprocal_rank(scores: jax.Array) -> float:
    order = np.argsort(-np.asarray(scores), axis=1)
    ranks = np.argmax(order == np.arange(len(order))[:, None], axis=1)
    return float(np.mean(1 / (1 + ranks)))


def main() -> None:
    rng = np.random.default_rng(0)
    table = jnp.asarray(rng.normal(0, 0.1, (IDS, 256)))
    clicks = [jnp.asarray(rng.integers(IDS, size=(2, BATCH))) for _ in range(8)]
    history = []
    for step in jax_steps(TRUTH):
        table, scores = learn(table, clicks[step % len(clicks)])
        table.block_until_ready()
        if not FIXED:
            history.append(reciprocal_rank(scores))
    history.append(reciprocal_rank(scores))
    print(f"MRR {history[-1]:.3f}")


if __name__ == "__main__":
    main()
