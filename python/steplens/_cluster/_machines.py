"""The two kinds of cluster, behind what is asked of both."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any, Protocol, TypeVar

from .._errors import UsageError
from ._tasks import Job

Item = TypeVar("Item")

# The parts that one task merges.
FAN_IN = 8


class Machines(Protocol):
    @property
    def tasks(self) -> int:
        """The most that the files are shared out among."""

    def map(self, function: Callable[[Item], bytes], items: Sequence[Item]) -> list[bytes]: ...

    def reduce(self, job: Job, files: Sequence[tuple[int, int]]) -> bytes:
        """Reduces each range of files to a part, and merges the parts in a tree."""


def machines_of(cluster: Any) -> Machines:
    if isinstance(cluster, Executor):
        return Pool(cluster)
    # A session of Spark Connect has no context, and raises an error of its own that says so.
    if type(cluster).__name__ == "SparkSession" or hasattr(cluster, "sparkContext"):
        return Spark(cluster.sparkContext)
    raise UsageError(f"cluster is a {type(cluster).__name__}: expected a SparkSession or a concurrent.futures.Executor")


class Spark:
    def __init__(self, context: Any) -> None:
        self._context = context

    @property
    def tasks(self) -> int:
        # Several for each core, so that a slow or a lost one costs little.
        return 4 * int(self._context.defaultParallelism)

    def map(self, function: Callable[[Item], bytes], items: Sequence[Item]) -> list[bytes]:
        return list(self._context.parallelize(items, len(items)).map(function).collect())

    def reduce(self, job: Job, files: Sequence[tuple[int, int]]) -> bytes:
        shared = self._context.broadcast(job)
        try:
            parts = self._context.parallelize(files, len(files)).map(lambda share: shared.value.reduce(share))
            depth = max(1, math.ceil(math.log(len(files), FAN_IN)))
            whole: bytes = parts.treeReduce(lambda first, second: shared.value.merge([first, second]), depth)
            return whole
        finally:
            shared.destroy()


class Pool:
    # An executor does not tell its size, and each task is sent the list of all files.
    tasks = 256

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def map(self, function: Callable[[Item], bytes], items: Sequence[Item]) -> list[bytes]:
        return list(self._executor.map(function, items))

    def reduce(self, job: Job, files: Sequence[tuple[int, int]]) -> bytes:
        pending: set[Future[bytes]] = {self._executor.submit(job.reduce, share) for share in files}
        parts: list[bytes] = []
        try:
            while pending:
                done, pending = wait(pending, return_when=FIRST_COMPLETED)
                parts += [future.result() for future in done]
                while len(parts) >= FAN_IN or (len(parts) > 1 and not pending):
                    pending.add(self._executor.submit(job.merge, parts[:FAN_IN]))
                    del parts[:FAN_IN]
        finally:
            for future in pending:
                future.cancel()
        return parts[0]
