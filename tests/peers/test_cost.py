"""The cost model, against XLA's own on programs that JAX compiles and runs here."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_programs import record


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def convolve(strides=(1, 1), padding="SAME", **options):
    return lambda x, w: lax.conv_general_dilated(x, w, strides, padding, **options)


def pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3), (1, 2, 2), "VALID")


def network(weights, x):
    return jnp.mean(jax.nn.gelu(jnp.tanh(x @ weights[0]) @ weights[1]) ** 2)


IMAGE, KERNEL, INDICES = ones(2, 4, 13, 11), ones(6, 4, 3, 3), np.arange(8, dtype=np.int32)

SAME_AS_XLA = {
    "matmul": (jnp.matmul, ones(32, 48), ones(48, 24)),
    "batched": (lambda a, b: jnp.einsum("bik,bjk->bij", a, b), ones(3, 8, 16), ones(3, 5, 16)),
    "two_contracted": (lambda a, b: jnp.einsum("ikl,klj->ij", a, b), ones(7, 4, 6), ones(4, 6, 9)),
    "padded": (convolve(), IMAGE, KERNEL),
    "strided": (convolve((2, 3), [(2, 0), (-1, 3)]), IMAGE, KERNEL),
    "dilated": (convolve(rhs_dilation=(2, 3)), IMAGE, KERNEL),
    "transposed": (convolve((2, 1), [(2, 2), (1, 2)], lhs_dilation=(3, 2)), IMAGE, KERNEL),
    "grouped": (convolve(feature_group_count=2), IMAGE, ones(6, 2, 3, 3)),
    "conv_gradients": (jax.grad(lambda x, w: (convolve((2, 2))(x, w) ** 2).sum(), (0, 1)), IMAGE, KERNEL),
    "elementwise": (lambda a, b: jnp.where(a > b, jnp.exp(a) * b, jnp.sqrt(b) - a), ones(40, 9), ones(40, 9)),
    "converted": (lambda a: (a * 3).astype(jnp.int32), ones(100)),
    "summed": (lambda a: a.sum(1), ones(12, 20)),
    "argmax": (lambda a: a.argmax(1), ones(12, 20)),
    "softmax": (jax.nn.softmax, ones(16, 24)),
    "pooled": (pool, ones(2, 15, 15)),
    "gathered": (lambda a, at: a[at] * 2, ones(100, 16), INDICES),
    "updated": (lambda a, b: lax.dynamic_update_slice(a, b + 1, (3, 0)), ones(50, 8), ones(4, 8)),
    "sorted": (lambda a: lax.sort(a), ones(100, dtype=np.int32)),
    "attention": (jax.nn.dot_product_attention, *[ones(2, 16, 4, 8)] * 3),
    "training": (jax.grad(network), [ones(16, 32), ones(32, 8)], ones(24, 16)),
}

# XLA counts a sort as one of all the elements, and multiplies the logarithms of a transform's lengths.
BY_FORMULA = {
    "sorted_rows": ((lambda a: lax.sort(a), ones(10, 64, dtype=np.int32)), 10 * 64 * 6),
    "fourier": ((jnp.fft.fft2, ones(3, 16, 32, dtype=np.complex64)), 3 * 5 * 512 * 9),
    "complex_matmul": ((jnp.matmul, *[ones(8, 8, dtype=np.complex64)] * 2), 8 * 8**3),
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    cases = SAME_AS_XLA | {name: case for name, (case, _) in BY_FORMULA.items()}
    return record(tmp_path_factory.mktemp("cost"), cases)


def total(show, path, name, column):
    rows = show("instructions", path, "--set", f"program=jit_{name}")
    return sum(row[column] for row in rows if row["caller"] is None)


@pytest.mark.parametrize("name", SAME_AS_XLA)
def test_flops_are_those_that_xla_counts(show, recording, name):
    path, compiled = recording
    theirs = compiled[f"jit_{name}"].cost_analysis()
    assert total(show, path, name, "flops") == theirs["flops"] + theirs.get("transcendentals", 0) > 0


@pytest.mark.parametrize("name", ["matmul", "batched", "padded", "elementwise", "converted", "pooled"])
def test_bytes_are_those_that_xla_counts(show, recording, name):
    path, compiled = recording
    assert total(show, path, name, "bytes") == compiled[f"jit_{name}"].cost_analysis()["bytes accessed"]


@pytest.mark.parametrize("name", BY_FORMULA)
def test_flops_follow_the_textbook_where_xla_does_not(show, recording, name):
    assert total(show, recording[0], name, "flops") == BY_FORMULA[name][1]
