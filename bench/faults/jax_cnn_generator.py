"""A CNN on spectrograms, which a plain generator computes again in every epoch. The fix keeps them."""

from collections.abc import Iterator
from itertools import cycle, islice

import jax
import jax.numpy as jnp
import numpy as np
from harness import FIXED, Truth, jax_steps
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

TRUTH = Truth(steps=16, markers=False, kind="input", functions=("spectrograms",))
SHARDS = 4


def spectrograms(audio: NDArray[np.float64]) -> Iterator[NDArray[np.float32]]:
    for shard in cycle(audio):
        frames = sliding_window_view(shard, 4096, axis=1)[:, ::256][:, :32]
        power = np.abs(np.fft.rfft(frames * np.hanning(4096)))[..., :2048]
        yield np.log1p(power.reshape(len(shard), 1, 32, 32, 64).mean(-1)).astype(np.float32)


def objective(filters: list[jax.Array], images: jax.Array) -> jax.Array:
    for kernel in filters:
        images = jax.nn.relu(jax.lax.conv(images, kernel, (1, 1), "SAME"))
    return -jax.nn.log_softmax(images.mean((2, 3)))[:, 0].mean()


@jax.jit
def descend(filters: list[jax.Array], images: jax.Array) -> tuple[list[jax.Array], jax.Array]:
    loss, grads = jax.value_and_grad(objective)(filters, images)
    return [kernel - 0.01 * grad for kernel, grad in zip(filters, grads, strict=True)], loss


def main() -> None:
    rng = np.random.default_rng(0)
    filters = [jnp.asarray(rng.normal(0, 0.1, (16, width, 3, 3))) for width in (1, 16, 16)]
    batches = spectrograms(rng.standard_normal((SHARDS, 24, 12288)))
    if FIXED:
        batches = cycle(list(islice(batches, SHARDS)))
    for _ in jax_steps(TRUTH):
        filters, loss = descend(filters, next(batches))
        loss.block_until_ready()


if __name__ == "__main__":
    main()
