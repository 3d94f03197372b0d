"""Where a trace goes: a folder of its own below a log folder, which may be in a store."""

import re
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from .. import _binary
from .._errors import InputError, TraceWarning, UsageError

CAPTURES = "plugins/profile"


@dataclass
class Place:
    id: str
    logdir: str
    """As another machine must be told it."""
    folder: Path
    """On this machine. For a store it is uploaded in the end."""
    shown: str
    has_workers: bool = False
    """Whether other machines are to write beside this one."""


class Destination:
    def __init__(self, logdir: str) -> None:
        """Fails now, rather than after the warm-up, if a folder cannot be made."""
        # `pathlib` folds a URL's two slashes into one.
        self._given = re.sub(r"^(gs|s3|az):/(?!/)", r"\1://", logdir)
        self._root = None
        if scheme := re.match(r"(\w+)://", self._given):
            if scheme[1] not in ("gs", "s3", "az"):
                raise UsageError("a URL must begin with gs://, s3:// or az://")
            # A query is a signature, which is for the upload alone.
            self._logdir = self._given.partition("?")[0].rstrip("/")
            return
        # The program may change its working folder.
        self._root = Path(logdir).absolute()
        self._logdir = str(self._root)
        try:
            (self._root / CAPTURES).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {logdir}: {error.strerror}") from error

    @contextmanager
    def new_capture(self) -> Iterator[Place]:
        root = self._root or Path(tempfile.mkdtemp(prefix="steplens-"))
        folder = _new_folder(root / CAPTURES)
        place = Place(folder.name, self._logdir, folder, f"{self._logdir}/{CAPTURES}/{folder.name}")
        try:
            yield place
        finally:
            with suppress(OSError):
                # Only if it is empty.
                folder.rmdir()
            if not self._root:
                if folder.exists() and (fault := _run("upload", root, self._given)):
                    raise InputError(f"the trace is kept in {folder}, since it cannot be uploaded: {fault}")
                shutil.rmtree(root)
        if place.has_workers and (fault := _run("check-workers", place.shown)):
            warnings.warn(fault, TraceWarning, stacklevel=1)


def _new_folder(captures: Path) -> Path:
    """Named as `steplens capture` names them."""
    while True:
        folder = captures / datetime.now(timezone.utc).strftime("%Y_%m_%d_%H_%M_%S_%f")[:-3]
        try:
            folder.mkdir(parents=True)
            return folder
        except FileExistsError:
            time.sleep(0.001)


def _run(*arguments: str | Path) -> str | None:
    """Runs a command of ours, and gives its complaint if it fails."""
    try:
        command = [_binary.path(), *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except (OSError, InputError) as error:
        return str(error)
    complaint = done.stderr.strip().removeprefix("error: ") or f"steplens ended with status {done.returncode}"
    return complaint if done.returncode else None
