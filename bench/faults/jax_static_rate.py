"""Matrix factorisation whose decaying rate is a static argument, so each new rate compiles. The fix traces it."""

import jax
import jax.numpy as jnp
import numpy as np
from harness import FIXED, Truth, jax_steps

TRUTH = Truth(steps=16, markers=True, kind="compile", functions=("refine",))
Factors = tuple[jax.Array, jax.Array]


def residual(factors: Factors, ratings: jax.Array) -> jax.Array:
    users, items = factors
    return jnp.square(users @ items.T - ratings).mean()


@jax.jit(static_argnames=() if FIXED else ("rate",))
def refine(factors: Factors, ratings: jax.Array, rate: float) -> Factors:
    users, items = jax.grad(residual)(factors, ratings)
    return factors[0] - rate * users, factors[1] - rate * items


def main() -> None:
    rng = np.random.default_rng(0)
    ratings = jnp.asarray(rng.random((1536, 1536)))
    factors = jnp.asarray(rng.normal(0, 0.1, (1536, 192))), jnp.asarray(rng.normal(0, 0.1, (1536, 192)))
    for step in jax_steps(TRUTH):
        factors = refine(factors, ratings, rate=0.5 * 0.9 ** (step // 3))
        factors[0].block_until_ready()


if __name__ == "__main__":
    main()
