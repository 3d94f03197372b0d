"""Asks a real Dask cluster of two worker processes, in a network namespace."""

import json
import sys
from pathlib import Path

import steplens
from distributed import Client

if __name__ == "__main__":
    job, folder = map(Path, sys.argv[1:])
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        run = steplens.open(job, cluster=client.get_executor())
        answers = {"report": run.report()}
        answers |= {name: run.table(name).to_pylist() for name in ("kernels", "steps", "collectives")}
    (folder / "answers.json").write_text(json.dumps(answers))
