"""Times `convert` on a trace that is grown to a given size, against 3 x (`report` + writing as many bytes).

Every figure is of a whole process, with the input in the page cache. Nothing is synced to the disk, neither the
conversion's output nor the plain write of as many bytes that it is compared with.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from compare import grow
from timing import RELEASE, measure

FORMATS = ["chrome", "perfetto", "pprof", "parquet"]


def take_size(output: Path) -> int:
    """Removes the file or the folder, so that its write-back does not slow what follows."""
    size = sum(path.stat().st_size for path in (output.iterdir() if output.is_dir() else [output]))
    if output.is_dir():
        shutil.rmtree(output)
    else:
        output.unlink()
    return size


def time_writing(path: Path, size: int) -> float:
    block = memoryview(os.urandom(1 << 20))
    start = time.perf_counter()
    with path.open("wb", buffering=0) as file:
        while size > 0:
            size -= file.write(block[:size])
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run convert", description=__doc__)
    parser.add_argument("trace", type=Path, help="an XSpace or Chrome JSON")
    parser.add_argument("--mb", type=float, default=1000, help="the size to grow it to; 0 takes it as it is")
    parser.add_argument("--to", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--runs", type=int, default=3, help="each figure is their median")
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        trace = grow(args.trace, Path(folder), args.mb, compress=False) if args.mb else args.trace
        output = Path(folder, "output")
        print(f"{args.trace.name} as {trace.stat().st_size / 1e6:.0f} MB, {os.cpu_count()} cores")
        print(f"{'':10}{'convert':>9}{'output':>11}{'memory':>11}{'report':>9}{'write':>9}{'ratio, of at most 3':>22}")
        for form in args.to:
            rounds, peak, size = [], 0, 0
            for _ in range(args.runs):
                report = measure([args.steplens, "report", trace])
                convert = measure([args.steplens, "convert", trace, "--to", form, "-o", output])
                peak, size = max(peak, convert.peak_bytes), take_size(output)
                rounds.append((convert.seconds, report.seconds, time_writing(output, size)))
            converting, reporting, writing = map(statistics.median, zip(*rounds, strict=True))
            line = f"{form:10}{converting:7.2f} s{size / 1e6:8.1f} MB{peak / 1e6:8.0f} MB"
            print(f"{line}{reporting:7.2f} s{writing:7.2f} s{converting / (reporting + writing):22.2f}", flush=True)


if __name__ == "__main__":
    main()
