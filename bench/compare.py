"""Times `steplens report` beside its peers on a trace that is grown to a given size.

Every figure is of a whole process. Runs alternate between the tools, the input is in the page cache, and each
run gets a fresh folder, since the peers leave caches of their results beside the input.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import timing
from timing import READ, RELEASE, Sample

HERE = Path(__file__).resolve().parent
TOOLS = Path(sys.executable).parent

HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
"""

XPROF = """
import glob, sys
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
data, _ = xspace_to_tool_data(glob.glob(sys.argv[1] + "/*.xplane.pb"), "overview_page", {})
sys.exit(0 if data else 1)
"""


def command(tool: str, trace: Path, steplens: Path) -> list[str | Path]:
    commands: dict[str, list[str | Path]] = {
        "steplens": [steplens, "report", trace],
        "xprof-rs": [TOOLS / "xprof-rs", "get_overview", trace.parent],
        "xprof": [sys.executable, "-c", XPROF, trace.parent],
        "hta": [sys.executable, "-c", HTA, trace.parent],
        "gzip": ["gzip", "-dc", trace],
        "read": [sys.executable, "-S", "-c", READ, trace],
    }
    return commands[tool]


@contextmanager
def linked_afresh(trace: Path, below: str) -> Iterator[tuple[Path, Path, dict[str, str]]]:
    """A new folder, the trace in its subfolder `below`, and an environment in which no cache is warm."""
    with tempfile.TemporaryDirectory(dir=trace.parent) as fresh:
        linked = Path(fresh, "logs", below, trace.name)
        linked.parent.mkdir(parents=True)
        linked.hardlink_to(trace)
        cold = {"TMPDIR": fresh, "XDG_CACHE_HOME": fresh, "NO_GCE_CHECK": "true"}
        yield Path(fresh, "logs"), linked, os.environ | cold


def measure(tool: str, trace: Path, steplens: Path) -> Sample | None:
    """None if the tool fails."""
    with linked_afresh(trace, "run") as (_, linked, environment):
        try:
            return timing.measure(command(tool, linked, steplens), environment)
        except timing.FailedError as error:
            print(error, file=sys.stderr)
            return None


def grow(source: Path, folder: Path, megabytes: float, compress: bool) -> Path:
    trace = folder / ("host.xplane.pb" if ".xplane." in source.name else "trace.json")
    subprocess.run(
        [sys.executable, HERE / "grow.py", source, trace, f"--mb={megabytes}"], check=True, stdout=subprocess.DEVNULL
    )
    if compress:
        subprocess.run(["gzip", trace], check=True)
        trace = trace.with_name(f"{trace.name}.gz")
    os.sync()  # Otherwise the write-back competes with the first runs.
    return trace


def print_table(samples: dict[str, list[Sample]], size: int) -> None:
    medians = {tool: statistics.median(s.seconds for s in runs) for tool, runs in samples.items()}
    print(f"{'':10}{'median':>10}{'range':>20}{'vs steplens':>13}{'peak memory':>14}{'vs file':>9}")
    for tool, runs in samples.items():
        times, peak = [s.seconds for s in runs], max(s.peak_bytes for s in runs)
        spread = f"{min(times):.3f}-{max(times):.3f} s"
        ratio = medians[tool] / medians["steplens"]
        print(f"{tool:10}{medians[tool]:8.3f} s{spread:>20}{ratio:12.2f}x{peak / 1e6:11.0f} MB{peak / size:8.2f}x")


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("trace", type=Path, help="an XSpace, or Chrome JSON, plain or gzipped")
    parser.add_argument("--mb", type=float, default=100, help="the size to grow it to (default: 100)")
    parser.add_argument("--gzip", action="store_true", help="compress the grown trace")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=["xprof-rs", "xprof", "hta", "gzip", "read"],
        help="default: gzip with --gzip, else xprof-rs or hta; `read` only reads the file",
    )
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    usual = "gzip" if args.gzip else "xprof-rs" if ".xplane." in args.trace.name else "hta"
    samples: dict[str, list[Sample]] = {
        tool: [] for tool in ["steplens", *([usual] if args.peers is None else args.peers)]
    }
    with tempfile.TemporaryDirectory() as folder:
        trace = grow(args.trace, Path(folder), args.mb, args.gzip)
        size = trace.stat().st_size
        print(f"{args.trace.name} as {size / 1e6:.0f} MB, {os.cpu_count()} cores, {args.runs} runs")
        measure("read", trace, args.steplens)
        for _ in range(args.runs):
            for tool in list(samples):
                if sample := measure(tool, trace, args.steplens):
                    samples[tool].append(sample)
                elif tool == "steplens":
                    return 1
                else:
                    del samples[tool]
    print_table(samples, size)
    return 0


if __name__ == "__main__":
    sys.exit(main())
