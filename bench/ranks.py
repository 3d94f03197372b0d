"""Times `steplens report` on generated jobs of more and more ranks, and checks that it names the straggler."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import job
from timing import RELEASE, apart, measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run ranks", description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[102, 1024])
    parser.add_argument("--mb", type=float, default=10, help="the size of each rank's file (default: 10)")
    parser.add_argument("--python", type=Path, help="one that has steplens, to report through a cluster too")
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    print(f"{'ranks':>6}{'input':>11}{'time':>10}{'a rank':>11}{'peak memory':>14}  finding")
    for ranks in args.ranks:
        with tempfile.TemporaryDirectory() as folder:
            traces, output = Path(folder, "job"), Path(folder, "report.json")
            straggler = apart(job.write, traces, ranks, args.mb)
            os.sync()  # Otherwise the write-back competes with the run.
            size = sum(file.stat().st_size for file in traces.iterdir())
            run = measure([args.steplens, "report", traces, "--format=json"], output=output)
            report = json.loads(output.read_text())
            script = Path(__file__).parent / "workloads/cluster_report.py"
            shared = args.python and json.loads(subprocess.check_output([args.python, script, traces]))
        first = report["findings"][0]
        times = f"{run.seconds:8.2f} s{run.seconds / ranks * 1e3:8.1f} ms"
        print(f"{ranks:6}{size / 1e6:8.0f} MB{times}{run.peak_bytes / 1e6:11.0f} MB  {first['message']}", flush=True)
        if shared:
            print(f"{'':6} on a cluster: {shared['costs']}", flush=True)
            if shared["report"] != report:
                sys.exit("the cluster's report differs")
        if (first["kind"], first["rank"], first["function"]) != ("straggler", straggler, job.CULPRIT.split()[-1]):
            sys.exit(f"the straggler is rank {straggler}, in {job.CULPRIT}")


if __name__ == "__main__":
    main()
