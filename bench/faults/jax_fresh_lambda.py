"""A diffusion sampler that jits a new lambda in every step. The fix jits one function once."""

import jax
import jax.numpy as jnp
import numpy as np
from harness import FIXED, Truth, jax_steps

TRUTH = Truth(steps=14, markers=False, kind="compile", functions=("add_guidance",))


@jax.jit
def denoise(layers: list[jax.Array], latents: jax.Array) -> jax.Array:
    hidden = latents
    for layer in layers:
        hidden = jax.nn.silu(hidden @ layer)
    return latents - 0.05 * hidden


def add_guidance(latents: jax.Array, prompt: jax.Array) -> jax.Array:
    steer = jax.jit(lambda x: x + 0.1 * jnp.tanh(prompt - x.mean(0)))
    guided: jax.Array = steer(latents)
    return guided


@jax.jit
def guide(latents: jax.Array, prompt: jax.Array) -> jax.Array:
    return latents + 0.1 * jnp.tanh(prompt - latents.mean(0))


def main() -> None:
    rng = np.random.default_rng(0)
    layers = [jnp.asarray(rng.normal(0, 0.04, (640, 640))) for _ in range(4)]
    latents, prompt = jnp.asarray(rng.normal(size=(768, 640))), jnp.asarray(rng.normal(size=640))
    for _ in jax_steps(TRUTH):
        latents = denoise(layers, latents).block_until_ready()
        latents = guide(latents, prompt) if FIXED else add_guidance(latents, prompt)
        latents.block_until_ready()


if __name__ == "__main__":
    main()
