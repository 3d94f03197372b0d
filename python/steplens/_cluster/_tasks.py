"""What runs on an executor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from .. import _native
from .._errors import Error, Handover, InputError

if TYPE_CHECKING:
    from .._native import _Errand, _Turn


def outline(version: str, errands: Sequence[_Errand]) -> bytes:
    _check(version)
    return _native.outlines(errands)


@dataclass
class Job:
    """One pass over the ranks."""

    version: str
    plan: bytes
    #: The question, as a call of the native run.
    method: str
    arguments: tuple[object, ...]
    settled: list[bytes]

    def reduce(self, files: tuple[int, int]) -> bytes:
        return self._take((self.settled, files, []))

    def merge(self, parts: Sequence[bytes]) -> bytes:
        return self._take((self.settled, None, parts))

    def _take(self, turn: _Turn) -> bytes:
        _check(self.version)
        try:
            getattr(_planned(self.plan), self.method)(*self.arguments, turn)
        except Handover as handover:
            part: bytes = handover.args[0]
            return part
        raise Error("a bug in steplens: an executor did not come to the pass that the driver waits for")


@lru_cache(maxsize=1)
def _planned(plan: bytes) -> _native.Run:
    return _native.Run.planned(plan, [])


def _check(version: str) -> None:
    if version != _native.VERSION:
        raise InputError(
            f"an executor has steplens {_native.VERSION} and the driver {version}; install the same on all"
        )
