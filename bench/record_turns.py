"""Measures what sampling costs a job, on a machine whose speed varies too much for whole runs to tell.

The job does the same short piece of work again and again, and has its recording paused for every other piece.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

from timing import RELEASE

PAIRS = 60


def layer(depth: int) -> int:
    return layer(depth - 1) if depth else sum(map(lambda value: max(value, 3), range(80)))


def calls() -> None:
    for _ in range(3000):
        layer(80)


def objects() -> None:
    for _ in range(30):
        [{"label": number, "words": f"sample {number} of many".split()} for number in range(2000)]


def timed(work: Callable[[], None], command: list[str]) -> float:
    subprocess.run(command, check=True)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def take_turns(steplens: str, recording: str) -> None:
    for work in (calls, objects):
        ratios = []
        for pair in range(PAIRS):
            order = ["resume", "pause"] if pair % 2 else ["pause", "resume"]
            seconds = {verb: timed(work, [steplens, verb, recording]) for verb in order}
            ratios.append(seconds["resume"] / seconds["pause"])
        low, median, high = statistics.quantiles(ratios)
        print(f"{work.__name__:8} slowdown {median:.3f}, middle half of {PAIRS} pairs {low:.3f} to {high:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run record_turns", description=__doc__)
    parser.add_argument("--steplens", default=str(RELEASE))
    parser.add_argument("--within", help=argparse.SUPPRESS)
    args, flags = parser.parse_known_args()
    if args.within:
        return take_turns(args.steplens, args.within)
    with tempfile.NamedTemporaryFile() as recording:
        job = [sys.executable, __file__, "--steplens", args.steplens, "--within", recording.name]
        subprocess.run([args.steplens, "record", *flags, "-o", recording.name, "--", *job], check=True)


if __name__ == "__main__":
    main()
