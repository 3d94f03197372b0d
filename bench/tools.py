"""Times each of XProf's tools beside the steplens table that replaces it, on an XSpace grown to a given size.

steplens is timed as a whole process. A peer is timed from a request to its reply, on a server that has just started
on a fresh copy, so its start-up is not counted and nothing is cached.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

from compare import TOOLS, grow, linked_afresh
from timing import RELEASE
from viewer import PORT, connect

#: A page of XProf, and the table with most of its content.
TABLES = {
    "overview_page": "overview",
    "op_profile": "op-profile",
    "hlo_stats": "hlo-ops",
    "framework_op_stats": "framework-ops",
    "kernel_stats": "kernel-stats",
    "roofline_model": "roofline",
    "memory_profile": "memory-peak",
    "input_pipeline_analyzer": "input-summary",
    "pod_viewer": "cores",
    "memory_viewer": "program-buffers",
    "graph_viewer": "hlo-text",
    "inference_profile": "inference-models",
    "megascale_stats": "dcn-collectives",
}


def time_steplens(steplens: Path, table: str, trace: Path) -> float:
    start = time.perf_counter()
    command: list[str | Path] = [steplens, "show", table, trace, "--format", "json"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_peer(peer: str, query: str, trace: Path) -> float | None:
    """None if it does not serve the tool."""
    with linked_afresh(trace, "plugins/profile/run") as (logdir, _, environment):
        command: list[str | Path] = [TOOLS / peer, "--logdir", logdir, "--port", str(PORT)]
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
        try:
            get = connect(server)
            start = time.perf_counter()
            if "module_name" in query:
                get("/data/plugin/profile/module_list?run=run")
            get(f"/data/plugin/profile/data?run=run&host=host&{query}")
            return time.perf_counter() - start
        except (RuntimeError, OSError):
            return None
        finally:
            server.kill()
            server.wait()


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run tools", description=__doc__)
    parser.add_argument("trace", type=Path, help="an XSpace")
    parser.add_argument("--mb", type=float, default=100, help="the size to grow it to (default: 100)")
    parser.add_argument("--runs", type=int, default=5, help="of steplens and xprof-rs; XProf runs once")
    parser.add_argument("--tools", nargs="+", choices=TABLES, default=list(TABLES)[:9])
    parser.add_argument("--module", default="", help="name(id), for the memory viewer and the graph viewer")
    parser.add_argument("--peers", nargs="*", choices=["xprof-rs", "xprof"], default=["xprof-rs", "xprof"])
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        trace = grow(args.trace, Path(folder), args.mb, compress=False)
        print(f"{args.trace.name} as {trace.stat().st_size / 1e6:.0f} MB")
        for tool in args.tools:
            is_of_module = tool in ("memory_viewer", "graph_viewer")
            query = f"tag={tool}" + (f"&module_name={quote(args.module)}&type=long_txt" if is_of_module else "")
            ours = statistics.median(time_steplens(args.steplens, TABLES[tool], trace) for _ in range(args.runs))
            line = f"{TABLES[tool]:18}{ours:7.3f} s"
            for peer in args.peers:
                times = [time_peer(peer, query, trace) for _ in range(args.runs if peer == "xprof-rs" else 1)]
                served = [seconds for seconds in times if seconds is not None]
                theirs = statistics.median(served) if served else None
                line += f"   {peer} " + (f"{theirs:7.3f} s {theirs / ours:6.1f}x" if theirs else "does not serve it")
            print(line, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
