"""Times each TFProf view of a profile context, beside TensorFlow's own TFProf.

Ours is a whole process: it starts, reads the file and prints every row as JSON. TensorFlow is already imported, and its
time is only that of loading the file and answering, without printing. Both read the same uncompressed copy, in turns.
"""

from __future__ import annotations

import argparse
import gzip
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from timing import RELEASE

ROOT = Path(__file__).resolve().parent.parent
VIEWS = ("scope", "op", "code", "graph")

# Answers the name of a view with the seconds that it took. The options are steplens's defaults.
TENSORFLOW = """
import sys, time
from tensorflow.core.profiler.tfprof_options_pb2 import OptionsProto
from tensorflow.python.util import _pywrap_tfprof as tfprof
options = OptionsProto(
    step=-1, max_depth=10000, order_by="micros", account_displayed_op_only=True, output="none",
    account_type_regexes=[".*"], start_name_regexes=[".*"], show_name_regexes=[".*"],
    select=["micros", "bytes", "params", "float_ops"],
).SerializeToString()
for view in sys.stdin:
    start = time.perf_counter()
    tfprof.ProfilerFromFile(sys.argv[1].encode())
    answer = tfprof.Profile(view.strip().encode(), options)
    seconds = time.perf_counter() - start
    tfprof.DeleteProfiler()
    assert answer
    print(seconds, flush=True)
"""


def time_steplens(binary: Path, view: str, context: Path) -> float:
    start = time.perf_counter()
    subprocess.run(
        [binary, "show", f"tfprof-{view}", context, "--format", "json"], stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start


def time_tensorflow(peer: subprocess.Popen[str], view: str) -> float:
    assert peer.stdin and peer.stdout
    print(view, file=peer.stdin, flush=True)
    answer = peer.stdout.readline()
    if not answer:
        raise SystemExit(f"TensorFlow exited {peer.wait()} on the {view} view")
    return float(answer)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run tfprof", description=__doc__)
    parser.add_argument("context", type=Path, help="a profile context, plain or in gzip")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    parser.add_argument("--python", type=Path, help="one with TensorFlow (default: scripts/setup-tensorflow makes one)")
    args = parser.parse_args()
    if not args.python:
        subprocess.run([ROOT / "scripts/setup-tensorflow"], check=True)
        args.python = ROOT / ".venv-tensorflow/bin/python"

    with tempfile.TemporaryDirectory() as folder:
        data, context = args.context.read_bytes(), Path(folder, "profile")
        context.write_bytes(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        print(f"{context.stat().st_size / 1e6:.1f} MB, {os.cpu_count()} cores, median of {args.runs}")
        print(f"{'':8}{'steplens':>12}{'TensorFlow':>12}{'ratio':>8}")
        with subprocess.Popen(
            [args.python, "-c", TENSORFLOW, context],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"NO_GCE_CHECK": "true"},
            text=True,
        ) as peer:
            time_tensorflow(peer, VIEWS[0])  # Waits for the import.
            for view in VIEWS:
                turns = [
                    (time_steplens(args.steplens, view, context), time_tensorflow(peer, view)) for _ in range(args.runs)
                ]
                ours, theirs = map(statistics.median, zip(*turns, strict=True))
                print(f"{view:8}{ours * 1e3:9.0f} ms{theirs * 1e3:9.0f} ms{theirs / ours:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
