"""Measures the Python package: the wheel's size, the time to import it, and tables beside the command line's.

The wheel is installed in a new environment, and the two take turns. The command line writes Parquet to /dev/null, and
Python ends with the rows in memory, as Arrow. "Process" is a whole interpreter; "call" is from the import to the table.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from compare import grow

ROOT = Path(__file__).resolve().parents[1]

IMPORTS = {
    "import steplens": "import steplens",
    "and its native module": "import steplens; steplens.open",
}
TIMED = "import sys, time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
TABLE = "import steplens; print(len(steplens.open(sys.argv[1]).table(sys.argv[2])))"


def timed(*command: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def install(wheel: Path | None, folder: Path) -> Path:
    """Gives the folder of its programs."""
    if not wheel:
        build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
        subprocess.run(build, cwd=ROOT, check=True)
        [wheel] = folder.glob("*.whl")
    print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
    programs = folder / "environment/bin"
    venv.create(programs.parent, symlinks=True)
    timed(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--no-index", wheel)
    return programs


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run package", description=__doc__)
    parser.add_argument("trace", type=Path, help="an XSpace or Chrome JSON")
    parser.add_argument("--mb", type=float, default=1000, help="the size to grow it to, or 0 not to (default: 1000)")
    parser.add_argument("--tables", nargs="+", default=["steps", "kernels", "kernel-stats", "programs", "events"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--wheel", type=Path, help="default: one of the release build")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        programs = install(args.wheel, Path(folder))
        python = programs / "python"
        for name, code in IMPORTS.items():
            seconds = statistics.median(float(timed(python, "-I", "-c", TIMED.format(code))[1]) for _ in range(21))
            print(f"{name}: {seconds * 1e3:.1f} ms")

        trace = grow(args.trace, Path(folder), args.mb, compress=False) if args.mb else args.trace
        print(f"{args.trace.name} as {trace.stat().st_size / 1e6:.0f} MB, medians of {args.runs} runs")
        print(f"{'':16}{'rows':>12}{'command':>11}{'process':>18}{'call':>18}")
        for table in args.tables:
            turns = []
            for _ in range(args.runs):
                command = timed(programs / "steplens", "show", table, trace, "--format=parquet", "-o/dev/null")[0]
                process, output = timed(python, "-I", "-c", TIMED.format(TABLE), trace, table)
                rows, call = output.split()
                turns.append((command, process, float(call)))
            command, *others = map(statistics.median, zip(*turns, strict=True))
            figures = "".join(f"{seconds:9.3f} s{seconds / command:6.2f}x" for seconds in others)
            print(f"{table:16}{int(rows):12,}{command:9.3f} s{figures}")


if __name__ == "__main__":
    main()
