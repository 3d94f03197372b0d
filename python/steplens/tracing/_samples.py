"""Has `steplens record` sample this process from outside. Whatever fails here is a warning: the trace goes on."""

import ctypes
import os
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import _binary
from .._errors import InputError, TraceWarning

PATIENCE_SECONDS = 30
PR_SET_PTRACER = 0x59616D61
# The requests of `steplens pause` and `resume`. To start those commands would put milliseconds into the trace.
PAUSE, RESUME = b"p", b"r"


class Sampler:
    """While entered, a recorder stands by, so that neither its start nor its end falls within the trace."""

    def __init__(self, folder: Path, include: Sequence[str]) -> None:
        self._file = folder / f"{socket.gethostname()}.{os.getpid()}.steplens"
        self._include = include
        self._recorder: subprocess.Popen[bytes] | None = None
        self._has_sampled = False

    def __enter__(self) -> "Sampler":
        self._log = tempfile.TemporaryFile()
        try:
            # Elsewhere there is no recorder, and nothing that the user could do about it.
            if sys.platform == "linux":
                self._start()
        except (OSError, InputError) as error:
            self._end()
            self._warn(error)
        except BaseException:
            self._end()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._log:
            if self._end():
                self._warn("the recorder failed")
            elif not self._has_sampled:
                self._file.unlink(missing_ok=True)

    @contextmanager
    def sampling(self) -> Iterator[None]:
        self._has_sampled = self._ask(RESUME)
        try:
            yield
        finally:
            self._ask(PAUSE)

    def _start(self) -> None:
        command = [_binary.path(), "record", "--pid", str(os.getpid()), "--paused", "--output", str(self._file)]
        command += [f"--exclude={Path(__file__).parents[1]}/", *(f"--include={part}" for part in self._include)]
        # The shell holds the recorder back until it may read us. In its own session, Ctrl-C is left to the program.
        gated = ["/bin/sh", "-c", 'read -r _; exec "$@"', "sh", *command]
        self._recorder = recorder = subprocess.Popen(
            gated, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=self._log, start_new_session=True
        )
        _let_read(recorder.pid)
        if recorder.stdin:
            recorder.stdin.close()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._ask(PAUSE):
            if recorder.poll() is not None or time.monotonic() > deadline:
                raise InputError("the recorder did not start")
            time.sleep(0.002)

    def _ask(self, request: bytes) -> bool:
        """Tells whether the recorder has heard."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            file = self._file.stat()
            connection.settimeout(PATIENCE_SECONDS)
            connection.connect(f"\0steplens/{file.st_dev}/{file.st_ino}")
            connection.sendall(request)
            return connection.recv(1) == request
        return False

    def _end(self) -> int:
        """Gives the recorder's exit status."""
        recorder, self._recorder = self._recorder, None
        if not recorder:
            return 0
        recorder.terminate()
        try:
            return recorder.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            recorder.kill()
            return recorder.wait()

    def _warn(self, otherwise: object) -> None:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        reasons = [line.removeprefix("error: ") for line in lines if not line.startswith("note: ")]
        reason = reasons[-1] if reasons else otherwise
        warnings.warn(f"steplens could not sample Python's lines: {reason}", TraceWarning, stacklevel=1)


def _let_read(pid: int) -> None:
    """With Yama at 1, as on Ubuntu, a process is read by its child only if it says so."""
    with suppress(OSError):
        if Path("/proc/sys/kernel/yama/ptrace_scope").read_text().strip() == "1":
            ctypes.CDLL(None).prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))
