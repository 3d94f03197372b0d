"""What the programs share: the command line, the profiler, the step timer and the truth.

A program runs as `python PROGRAM.py [--fixed]`. In the current folder it leaves what the profiler wrote under
`trace/`, and its truth and step times in `truth.json`.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import chain, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Literal

FIXED = "--fixed" in sys.argv[1:]
WARMUP = 5
TRACE = Path("trace")


@dataclass(frozen=True)
class Truth:
    """What a program's recording holds, known by construction. All but `kind` and its place also holds once fixed."""

    steps: int
    markers: bool
    kind: Literal["input", "compile", "straggler", "stall", "gc", "host"] | None = None
    functions: tuple[str, ...] = ()
    """Qualified names. A line in any of them is right."""
    rank: int | None = None
    step: int | None = None
    """Position among the recorded steps, from 0. The loop's own counter is `WARMUP` higher."""
    ranks: int = 1


def jax_steps(truth: Truth) -> Iterator[int]:
    """Counts a loop's steps, and records those after the warm-up with JAX's default options."""
    import jax

    def phases() -> Iterator[Iterable[int]]:
        yield range(WARMUP)
        stamps: list[float] = []
        steps = _timed(truth, stamps)
        with jax.profiler.trace(TRACE):
            if truth.markers:
                for step in steps:
                    with jax.profiler.StepTraceAnnotation("step", step_num=step):
                        yield (step,)
            else:
                yield steps
        _write(truth, stamps)

    return chain.from_iterable(phases())


def torch_steps(truth: Truth, rank: int = 0) -> Iterator[int]:
    """Counts a loop's steps, and records those after the warm-up with stacks and shapes."""
    import torch
    from torch.profiler import profile, schedule

    torch.set_num_threads(1)
    plan = schedule(wait=0, warmup=WARMUP, active=truth.steps, repeat=1) if truth.markers else None
    profiler = profile(schedule=plan, with_stack=True, record_shapes=True)
    mark: Callable[[], None] = profiler.step

    def phases() -> Iterator[Iterable[int]]:
        stamps: list[float] = []
        steps = _timed(truth, stamps)
        if truth.markers:
            with profiler:
                for step in range(WARMUP):
                    yield (step,)
                    mark()
                for step in steps:
                    yield (step,)
                    # One more mark would stop the profiler, and the timer would count its work.
                    if len(stamps) < truth.steps:
                        mark()
        else:
            yield range(WARMUP)
            with profiler:
                yield steps
        TRACE.mkdir(exist_ok=True)
        profiler.export_chrome_trace(str(TRACE / f"rank-{rank}.json"))
        if rank == 0:
            _write(truth, stamps)

    return chain.from_iterable(phases())


def launch(worker: Callable[[int], None], truth: Truth) -> None:
    """Runs `worker(rank)` in a process per rank, joined in a gloo group."""
    import torch.distributed as dist
    from torch.multiprocessing.spawn import start_processes

    rendezvous = Path("rendezvous").absolute()
    rendezvous.unlink(missing_ok=True)

    def join(rank: int) -> None:
        dist.init_process_group("gloo", init_method=rendezvous.as_uri(), rank=rank, world_size=truth.ranks)
        worker(rank)
        dist.barrier()
        dist.destroy_process_group()

    start: Callable[..., object] = start_processes
    start(join, nprocs=truth.ranks, start_method="fork")


def _timed(truth: Truth, stamps: list[float]) -> Iterator[int]:
    """Notes the time before each step and after the last.

    It is made of built-ins alone: a Python frame that ran once a step would be a marker in all but name.
    """
    clock = map(stamps.append, iter(time.perf_counter, None))
    return map(itemgetter(1), zip(clock, range(WARMUP, WARMUP + truth.steps), strict=False))


def _write(truth: Truth, stamps: list[float]) -> None:
    step_ms = [1e3 * (end - start) for start, end in pairwise(stamps)]
    Path("truth.json").write_text(json.dumps({**asdict(truth), "step_ms": step_ms}, indent=1))
