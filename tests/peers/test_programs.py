"""The text and the memory of programs that JAX compiles here, against XLA and XProf."""

import json
import re
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_programs import record
from xprof.convert.raw_to_tool_data import xspace_to_tool_data, xspace_to_tool_names

MATRIX = np.eye(64, dtype=np.float32)


def loop(x):
    def step(carry, row):
        return lax.cond(row[0] > 0, jnp.sin, lambda c: c @ c * 1e-7, carry), row.sum()

    return lax.scan(step, x, x)


def vision(x, w):
    features = lax.conv_general_dilated(x, w, (2, 1), "SAME", rhs_dilation=(1, 2), precision="highest")
    return lax.reduce_window(features, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID").sum()


def shuffle(x, at):
    padded = lax.pad(x[::2, 1:9], 0.5, [(1, 2, 1), (0, 0, 0)])
    halves = x.astype(jnp.bfloat16) * 0.1, x.astype(jnp.float16) * 3.3
    table = jnp.array([[1.5, -2.0], [1e9, np.nan]]) @ x[:2]
    return padded, x[at].T, x.at[at].add(1), jnp.argsort(x[0]), lax.top_k(x, 3), jnp.flip(x), halves, table


def algebra(x):
    noise = jax.random.normal(jax.random.key(0), x.shape)
    return jnp.linalg.cholesky(x), jnp.fft.rfft(x) * (1 + 2j), lax.reduce_precision(noise, 5, 10)


def layers(x):
    return jax.grad(lambda w: jax.nn.softmax(jnp.tanh(jnp.tanh(x @ w) @ w) @ w)[0, 0])(x)


CASES = {
    "loop": (loop, MATRIX),
    "vision": (jax.grad(vision, (0, 1)), np.ones((2, 3, 12, 12), np.float32), np.ones((4, 3, 3, 3), np.float32)),
    "shuffle": (shuffle, MATRIX, np.arange(5, dtype=np.int32)),
    "algebra": (algebra, MATRIX),
    "layers": (layers, MATRIX),
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("programs"), CASES)


def comparable(lines):
    """The computations in name order, without the places in the source, which XLA gives as numbers of frames."""
    lines = [line for line in lines if line.startswith(("%", "ENTRY", "  ", "}"))]
    places = r' ?(stack_frame_id=\d+|source_file="[^"]*" source_line=\d+)'
    text = re.sub(places, "", "\n".join(lines)).replace(", metadata={}", "")
    text = re.sub(r'(?<=backend_config=){".*', lambda it: json.dumps(json.loads(it[0]), sort_keys=True), text)
    return "\n".join(sorted(f"{text}\n".split("\n}\n"))).splitlines()


@pytest.mark.parametrize("name", CASES)
def test_the_text_is_that_of_xla(show, recording, name):
    path, compiled = recording
    rows = show("hlo-text", path, "--set", f"program=jit_{name}", "--set", "metadata=true")
    ours, theirs = [row["text"] for row in rows], compiled[f"jit_{name}"].as_text().splitlines()
    assert comparable(ours) == comparable(theirs)
    assert theirs[0].startswith(ours[0])


def test_an_instruction_has_its_line_of_python(show, recording):
    rows = show("instructions", recording[0], "--set", "program=jit_layers")
    assert {row["source"] for row in rows if row["opcode"] == "tanh"} == {
        f"{__file__}:{layers.__code__.co_firstlineno + 1}"
    }


@pytest.mark.parametrize("name", CASES)
def test_memory_is_that_of_xprof_and_xla(show, recording, tmp_path, name):
    path, compiled = recording
    (ours,) = [row for row in show("programs", path) if row["module"].startswith(f"jit_{name}(")]
    copy = [shutil.copy(path, tmp_path)]
    xspace_to_tool_names(copy)  # Unpacks the modules.
    options = {"module_name": ours["module"], "memory_space": "0"}
    theirs = json.loads(xspace_to_tool_data(copy, "memory_viewer", options)[0])
    assert ours["peak_bytes"] == pytest.approx(theirs["peakHeapMib"] * 2**20, abs=0.5)
    assert ours["allocated_bytes"] == pytest.approx(theirs["totalBufferAllocationMib"] * 2**20, abs=0.5)

    planned = compiled[f"jit_{name}"].memory_analysis()
    assert ours["parameter_bytes"] == planned.argument_size_in_bytes
    assert ours["temporary_bytes"] + ours["fragmentation_bytes"] == planned.temp_size_in_bytes
    buffers = show("program-buffers", path, "--set", f"program=jit_{name}")
    assert sum(row["size_bytes"] for row in buffers) == ours["peak_bytes"]
