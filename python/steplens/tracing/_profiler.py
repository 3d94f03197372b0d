"""What a region needs of a framework's profiler."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ._destination import Place


@dataclass(frozen=True)
class Settings:
    stacks: bool
    options: dict[str, Any]
    pathways_hosts: int | None


class Profiler(Protocol):
    def recording(self, place: Place) -> AbstractContextManager[object]:
        """Records its body, and leaves the files in `place`."""

    def marker(self, name: str, number: int) -> AbstractContextManager[object]:
        """Marks its body as a step. It must not change what the program computes or compiles."""

    def wait_for_devices(self) -> None:
        """Returns when the work that has been enqueued is done."""


@contextmanager
def staging(place: Place, rank: int | None = None) -> Iterator[str]:
    """Gives a log folder for XLA's profiler, and moves its trace to `place` afterwards.

    Left alone, it names a folder by the second and a file by the host, so that traces overwrite each other.
    """
    # Not a `TemporaryDirectory`, which a forked child would remove as it exits.
    logdir = tempfile.mkdtemp(prefix=".", dir=place.folder)
    try:
        yield logdir
    finally:
        name = socket.gethostname() if rank is None else f"{socket.gethostname()}.{rank}"
        for number, file in enumerate(sorted(Path(logdir).rglob("*.xplane.pb"))):
            os.replace(file, place.folder / (file.name if number else f"{name}.xplane.pb"))
        shutil.rmtree(logdir, ignore_errors=True)
