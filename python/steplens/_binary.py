"""Finds the `steplens` binary that was installed with this package."""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from ._errors import InputError


def path() -> str:
    """Gives STEPLENS_BINARY, else the installed binary. Its folder need not be on PATH, as in a notebook."""
    if chosen := os.environ.get("STEPLENS_BINARY"):
        return chosen
    for folder in _folders():
        if found := shutil.which("steplens", path=folder):
            return found
    raise InputError("the steplens binary is missing; install the package again, or set STEPLENS_BINARY to its path")


def _folders() -> Iterator[str | Path | None]:
    """Those that go with this copy of the package come first, since another may be of another version."""
    packages = Path(__file__).absolute().parents[1]
    # `pip install --target`
    yield packages / "bin"
    # PREFIX/lib/pythonX.Y/site-packages: an environment, `--user` or `--prefix`.
    if packages.name in ("site-packages", "dist-packages"):
        yield packages.parent.parent.parent / "bin"
    yield sysconfig.get_path("scripts")
    yield sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    # PATH
    yield None
