"""Times a table from an S3 server on loopback, beside the same table from a local file and a plain download.

The download is one request of curl into a file. The cache is emptied before each cold run.
"""

from __future__ import annotations

import argparse
import os
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, grow
from timing import RELEASE

PYTHON = "import sys, steplens; len(steplens.open(sys.argv[2]).table(sys.argv[1]))"


def seconds_of(command: list[str | Path], env: dict[str, str]) -> float:
    os.sync()  # Otherwise the write-back of one run competes with the next.
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run store", description=__doc__)
    parser.add_argument("trace", type=Path, help="an XSpace, or Chrome JSON, plain or gzipped")
    parser.add_argument("--mb", type=float, default=1000, help="the size to grow it to (default: 1000)")
    parser.add_argument("--table", default="steps")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    subprocess.run([HERE.parent / "scripts/setup-stores"], check=True)
    sys.path.append(str(HERE.parent / "tests"))
    kit = runpy.run_path(str(HERE.parent / "tests/hosting/store_kit.py"))
    with tempfile.TemporaryDirectory() as name, kit["seaweedfs"](folder := Path(name)) as port:
        trace, cache, copy = grow(args.trace, folder, args.mb, False), folder / "cache", folder / "copy"
        shutil.copytree(HERE.parent / "python/steplens", folder / "steplens", ignore=shutil.ignore_patterns("*.so"))
        shutil.copy(args.steplens.with_name("libsteplens_native.so"), folder / "steplens/_native.abi3.so")
        env = kit["environment"](port, cache) | {"PYTHONPATH": name}
        url, address = "s3://logs/run", f"http://127.0.0.1:{port}/logs/run/{trace.name}"
        subprocess.run([args.steplens, "upload", trace, f"{url}/"], env=env, check=True)

        show = [args.steplens, "show", args.table, "--format=csv"]
        commands: dict[str, list[str | Path]] = {
            "local file": [*show, trace],
            "download": ["curl", "--fail", "--silent", "--output", copy, address],
            "Python, cold": [sys.executable, "-c", PYTHON, args.table, url],
            "store, cold": [*show, url],
            "store, cached": [*show, url],
        }
        samples: dict[str, list[float]] = {what: [] for what in commands}
        print(f"`{args.table}` of {trace.stat().st_size / 1e6:.0f} MB, {os.cpu_count()} cores, {args.runs} runs")
        for _ in range(args.runs):
            for what, command in commands.items():
                copy.unlink(missing_ok=True)
                if what != "store, cached":
                    shutil.rmtree(cache, ignore_errors=True)
                samples[what].append(seconds_of(command, env))

    medians = {what: statistics.median(times) for what, times in samples.items()}
    both = medians["local file"] + medians["download"]
    print(f"{'':14}{'median':>10}{'range':>18}{'vs local + download':>22}")
    for what, times in samples.items():
        spread = f"{min(times):.2f}-{max(times):.2f} s"
        print(f"{what:14}{medians[what]:8.2f} s{spread:>18}{medians[what] / both:21.2f}x")
    return 0


if __name__ == "__main__":
    sys.exit(main())
