"""Times `report` and each `convert` on a spark-rapids stream that is generated at a given size.

Every figure is of a whole process, with the input in the page cache. Output goes to /dev/null.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import READ, RELEASE, measure, typical

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run streams", description=__doc__)
    parser.add_argument("--mb", type=float, default=1000, help="the size of the stream (default: 1000)")
    parser.add_argument("--frame-mb", type=float, default=8.4, help="the size of a frame (default: Spark's)")
    parser.add_argument("--runs", type=int, default=5, help="of `report`; each conversion runs once")
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        stream = Path(folder, "stream.bin")
        generator = ["cargo", "run", "--quiet", "--release", "--locked", "-p", "steplens-activity", "--example=stream"]
        subprocess.run([*generator, "--", str(stream), str(args.mb), str(args.frame_mb)], cwd=ROOT, check=True)
        os.sync()  # Otherwise the write-back competes with the first runs.
        size = stream.stat().st_size
        print(f"{size / 1e6:.0f} MB, {os.cpu_count()} cores")
        commands: dict[str, tuple[list[str | Path], int]] = {
            "reading": ([sys.executable, "-S", "-c", READ, stream], args.runs),
            "report": ([args.steplens, "report", stream], args.runs),
        }
        for form in ("rapids-json", "nvtxt", "chrome"):
            commands[f"--to {form}"] = ([args.steplens, "convert", stream, "--to", form, "-o", "-"], 1)
        print(f"{'':18}{'median':>10}{'speed':>13}{'peak memory':>14}")
        for name, (command, runs) in commands.items():
            run = typical([measure(command) for _ in range(runs)])
            seconds, peak = run.seconds, run.peak_bytes
            print(f"{name:18}{seconds:8.2f} s{size / seconds / 1e6:8.0f} MB/s{peak / 1e6:11.0f} MB", flush=True)


if __name__ == "__main__":
    main()
