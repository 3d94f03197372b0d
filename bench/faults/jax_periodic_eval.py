"""Healthy: a mixture of experts in which every fifth step is an evaluation, some three times as long."""

import jax
import jax.numpy as jnp
import numpy as np
from harness import Truth, jax_steps

TRUTH = Truth(steps=20, markers=False)
Weights = dict[str, jax.Array]


def mixture_error(weights: Weights, x: jax.Array) -> jax.Array:
    gates = jax.nn.softmax(x @ weights["router"])
    outputs = jnp.tanh(x @ weights["experts"]).reshape(len(x), 8, -1)
    return jnp.square((gates[..., None] * outputs).sum(1) - x).mean()


@jax.jit
def improve(weights: Weights, x: jax.Array) -> tuple[Weights, jax.Array]:
    loss, grads = jax.value_and_grad(mixture_error)(weights, x)
    return {name: value - 0.1 * grads[name] for name, value in weights.items()}, loss


@jax.jit
def validate(weights: Weights, x: jax.Array) -> jax.Array:
    return jnp.sqrt(mixture_error(weights, x))


def main() -> None:
    rng = np.random.default_rng(0)
    weights = {
        "router": jnp.asarray(rng.normal(0, 0.05, (256, 8))),
        "experts": jnp.asarray(rng.normal(0, 0.05, (256, 8 * 256))),
    }
    training, held_out = jnp.asarray(rng.normal(size=(768, 256))), jnp.asarray(rng.normal(size=(4096, 256)))
    for step in jax_steps(TRUTH):
        if step % 5 == 2:
            loss = validate(weights, held_out)
        else:
            weights, loss = improve(weights, training)
        loss.block_until_ready()


if __name__ == "__main__":
    main()
