"""Reports on a job through a pool of processes, and tells what that cost the driver: `cluster_report.py FOLDER`."""

import json
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

import steplens


class Pool(ProcessPoolExecutor):
    """The last task of a pass gives the summary of all ranks."""

    last: Future[Any]

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self.last = super().submit(function, *args, **kwargs)
        return self.last


def main(folder: str) -> None:
    start = time.perf_counter()
    with Pool(mp_context=multiprocessing.get_context("spawn")) as pool:
        report = steplens.open(folder, cluster=pool).report()
    driver, executors = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    costs = {
        "seconds": time.perf_counter() - start,
        "summary_bytes": len(pool.last.result()),
        "executors_cpu_s": executors.ru_utime + executors.ru_stime,
        "driver_cpu_s": driver.ru_utime + driver.ru_stime,
        "driver_mb": driver.ru_maxrss * 1024 / 1e6,
    }
    print(json.dumps({"report": report, "costs": {name: round(cost, 2) for name, cost in costs.items()}}))


if __name__ == "__main__":
    main(sys.argv[1])
