"""Compiles JAX functions for the CPU, and records one run of each."""

from pathlib import Path

import jax


def record(folder: Path, cases: dict):
    """Takes `name: (function, *arguments)`. Gives the trace, and each function as compiled, by its program's name."""
    compiled = {}
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    for name, (function, *arguments) in cases.items():

        def named(*arguments, function=function):
            return function(*arguments)

        named.__name__ = name
        compiled[f"jit_{name}"] = jax.jit(named).lower(*arguments).compile()
    with jax.profiler.trace(folder, profiler_options=options):
        for name, (_, *arguments) in cases.items():
            jax.block_until_ready(compiled[f"jit_{name}"](*arguments))
    return next(folder.rglob("*.xplane.pb")), compiled
