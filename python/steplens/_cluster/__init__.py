"""Finds a run and answers questions about it on many machines.

The driver lists the files. Executors read each once to tell what it is, and once more for each question, of which
they make small summaries that merge in a tree.
"""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from .. import _native
from .._errors import Handover
from . import _tasks
from ._machines import machines_of


class Cluster:
    """A run, and the machines that read it."""

    def __init__(
        self,
        cluster: object,
        paths: list[str],
        run: str | None,
        knowledge: tuple[str | None, float | None, float | None],
    ) -> None:
        self._machines = machines_of(cluster)
        # Each machine has a working folder of its own.
        paths = [path if "://" in path or path == "-" else os.path.abspath(path) for path in paths]
        census = _native.Census(paths)
        while errands := census.errands():
            shares = [errands[first:end] for first, end in self._shares(len(errands))]
            outlines = self._machines.map(partial(_tasks.outline, _native.VERSION), shares)
            for share, found in zip(shares, outlines, strict=True):
                census.add(share, found)
        self._plan, self._files = census.plan(run, *knowledge)
        self.native = _native.Run.planned(self._plan, paths)

    def answer(self, method: str, arguments: tuple[object, ...]) -> Any:
        """Has the cluster make each pass over the ranks that a method of the native run comes to."""
        settled: list[bytes] = []
        while True:
            try:
                return getattr(self.native, method)(*arguments, (settled, None, []))
            except Handover:
                pass
            job = _tasks.Job(_native.VERSION, self._plan, method, arguments, list(settled))
            settled.append(self._machines.reduce(job, self._shares(self._files)))

    def _shares(self, files: int) -> list[tuple[int, int]]:
        size = -(-files // self._machines.tasks)
        return [(first, min(first + size, files)) for first in range(0, files, size)]
