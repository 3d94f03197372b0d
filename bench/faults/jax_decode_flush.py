"""A transformer's decode loop that waits once for its log to reach a slow store. The fix buffers more."""

import time

import jax
import jax.numpy as jnp
import numpy as np
from harness import FIXED, WARMUP, Truth, jax_steps

TRUTH = Truth(steps=20, markers=False, kind="stall", functions=("Transcript.flush",), step=8)
LAYERS, BATCH, CONTEXT, WIDTH, VOCABULARY = 4, 64, 32, 512, 4096


class Transcript:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.pending: list[jax.Array] = []

    def add(self, tokens: jax.Array) -> None:
        self.pending.append(tokens)
        if len(self.pending) == self.capacity:
            self.flush()

    def flush(self) -> None:
        time.sleep(0.3)  # Stands for the round trip to the store.
        self.pending.clear()


@jax.jit
def extend(
    table: jax.Array, blocks: list[jax.Array], cache: jax.Array, tokens: jax.Array, position: int
) -> tuple[jax.Array, jax.Array]:
    x = table[tokens]
    for layer, block in enumerate(blocks):
        cache = cache.at[layer, :, position].set(x @ block[0])
        scores = jnp.einsum("bd,btd->bt", x @ block[1], cache[layer]) / WIDTH**0.5
        attention = jax.nn.softmax(scores, where=jnp.arange(CONTEXT) <= position)
        x += jnp.einsum("bt,btd->bd", attention, cache[layer])
        x += jax.nn.gelu(x @ block[2]) @ block[3]
    return x @ table.T, cache


@jax.jit
def pick(logits: jax.Array) -> jax.Array:
    return logits.argmax(-1)


def main() -> None:
    rng = np.random.default_rng(0)
    table = jnp.asarray(rng.normal(size=(VOCABULARY, WIDTH)))
    blocks = [jnp.asarray(rng.normal(0, 0.03, (4, WIDTH, WIDTH))) for _ in range(LAYERS)]
    cache, tokens = jnp.zeros((LAYERS, BATCH, CONTEXT, WIDTH)), jnp.arange(BATCH)
    transcript = Transcript(1024 if FIXED else WARMUP + 9)
    for position in jax_steps(TRUTH):
        logits, cache = extend(table, blocks, cache, tokens, position)
        tokens = pick(logits).block_until_ready()
        transcript.add(tokens)
    transcript.flush()


if __name__ == "__main__":
    main()
