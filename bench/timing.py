"""Times a whole process."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

RELEASE = Path(__file__).resolve().parent.parent / "target/release/steplens"

#: A Python program that only copies a file from the page cache.
READ = "import sys; f = open(sys.argv[1], 'rb', 0); b = bytearray(1 << 20)\nwhile f.readinto(b): pass"


@dataclass
class Sample:
    seconds: float
    peak_bytes: int


class FailedError(Exception):
    pass


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None, output: Path | None = None) -> Sample:
    with tempfile.TemporaryFile() as errors, open(output or os.devnull, "wb") as stdout:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=errors, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            raise FailedError(
                f"{command[0]} exited {process.returncode}: {errors.read()[-300:].decode(errors='replace')}"
            )
    return Sample(seconds, usage.ru_maxrss * 1024)


def apart(function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Calls it in another process. A command's `ru_maxrss` starts from that of the process that starts it."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *args, **kwargs).result()


def typical(samples: Sequence[Sample]) -> Sample:
    """The median time and the greatest memory."""
    return Sample(statistics.median(it.seconds for it in samples), max(it.peak_bytes for it in samples))
