"""Times each command on traces of unlike shapes, and on ten times as much of each.

A grown trace has few names and shallow stacks, so these are made otherwise: `names` gives every event a name of its
own, `deep` has Python stacks of 200 frames, and `torch` is recorded from a small transformer, with stacks and shapes.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import job
from compare import HERE, grow
from timing import READ, RELEASE, apart, measure, typical

DEPTH, STEPS = 200, 20

COMMANDS = {
    "report": "report {0}",
    "tables": "tables {0}",
    "show": "show ops {0} --format=csv",
    "diff": "diff {0} {0}",
    "perfetto": "convert {0} --to=perfetto -o -",
    "chrome": "convert {0} --to=chrome -o -",
    "pprof": "convert {0} --to=pprof -o -",
}


def write(path: Path, count: int, of_step: Callable[[job.Events, int, int], None]) -> None:
    """`of_step(events, number, start)` adds one of `count` pieces of work, of a millisecond at most."""

    def steps() -> Iterator[bytes]:
        each = count // STEPS
        for step in range(STEPS):
            events = job.Events(step * each)
            events.span("user_annotation", f"ProfilerStep#{step}", 1000 * step * each, 1000 * each)
            for number in range(step * each, (step + 1) * each):
                of_step(events, number, 1000 * number)
            yield events.text()

    with path.open("wb") as file:
        file.writelines([b'{"schemaVersion": 1, "traceEvents": [{"ph": "M"}', *steps(), b"]}"])


def names(path: Path, scale: float) -> None:
    def add(events: job.Events, number: int, start: int) -> None:
        events.span("cpu_op", f"model::layer_{number}", start + 1, 20)
        events.kernel(f"void triton_fused_{number}<float>(float*)", start + 5, start + 30, 900, stream=7)

    write(path, int(500_000 * scale), add)


def deep(path: Path, scale: float) -> None:
    def add(events: job.Events, number: int, start: int) -> None:
        for depth in range(DEPTH):
            name = f"model/part_{depth}.py({10 + number % (depth + 1) % 7}): forward"
            events.span("python_function", name, start + 1 + depth, 500 - 2 * depth)
        events.span("cpu_op", "aten::addmm", start + DEPTH + 1, 20)
        events.kernel("gemm", start + DEPTH + 5, start + DEPTH + 30, 500, stream=7)

    write(path, int(10_000 * scale), add)


def torch(path: Path, scale: float) -> None:
    subprocess.run([sys.executable, HERE / "workloads/transformer.py", path, str(int(100 * scale))], check=True)


SHAPES = {"names": names, "deep": deep, "torch": torch}


def make(shape: str, folder: Path, scale: float) -> Path:
    folder.mkdir()
    if shape not in SHAPES:
        return grow(Path(shape), folder, 1000 * scale, compress=False)
    apart(SHAPES[shape], folder / "trace.json", scale)
    os.sync()  # Otherwise the write-back competes with the first runs.
    return folder / "trace.json"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run shapes", description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="any of those, or a trace to grow to 1 GB")
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    for shape in args.shapes:
        with tempfile.TemporaryDirectory() as folder:
            traces = [make(shape, Path(folder, str(scale)), scale) for scale in (0.1, 1)]
            small_mb, large_mb = (trace.stat().st_size / 1e6 for trace in traces)
            reading = typical([measure([sys.executable, "-S", "-c", READ, traces[1]]) for _ in range(args.runs)])
            print(f"{shape}: {large_mb:.0f} MB, {large_mb / small_mb:.1f}x, read in {reading.seconds:.2f} s")
            for name in args.commands:
                lines = [[args.steplens, *(word.format(it) for word in COMMANDS[name].split())] for it in traces]
                rounds = [[measure(line) for line in lines] for _ in range(args.runs)]
                small, large = map(typical, zip(*rounds, strict=True))
                time = f"{large.seconds:7.2f} s {large.seconds / small.seconds:5.1f}x"
                print(
                    f"  {name:9}{time}{large.peak_bytes / 1e6:8.0f} MB {large.peak_bytes / small.peak_bytes:5.1f}x",
                    flush=True,
                )


if __name__ == "__main__":
    main()
