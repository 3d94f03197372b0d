"""Traces whose answers are known by construction."""

import gzip
import json
import subprocess
import sys

from kit import ROOT


def write_steps(path, step_us=1000, count=5, day=0, large=False):
    """Steps of one op each. A large file is one that `open` leaves unread; it is padded, and packed loosely."""
    events = []
    for step in range(count):
        place = {"ph": "X", "pid": 1, "tid": 1, "ts": 1_700_000_000_000_000 + day * 86_400_000_000 + step * step_us}
        events.append(place | {"cat": "user_annotation", "name": f"ProfilerStep#{step}", "dur": step_us})
        events.append(place | {"cat": "cpu_op", "name": "<b>aten::mm</b>", "dur": step_us - 10})
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"schemaVersion": 1, "traceEvents": events}).encode()
    path.write_bytes(gzip.compress(text + b" " * 4_300_000, 0) if large else text)
    return path


def write_job(folder, ranks, megabytes=0.1):
    """A data-parallel job. Gives the rank of its straggler."""
    script = ROOT / "bench/job.py"
    said = subprocess.check_output([sys.executable, script, folder, f"--ranks={ranks}", f"--mb={megabytes}"], text=True)
    return int(said.split()[-1])
