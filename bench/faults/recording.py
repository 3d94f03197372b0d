"""Records a program, and reads a recording's truth back."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import TRACE, Truth

HERE = Path(__file__).resolve().parent
PROGRAMS = {path.stem: path for pattern in ("jax_*.py", "torch_*.py") for path in sorted(HERE.glob(pattern))}
TIMEOUT_S = 300
ENVIRONMENT = {
    "JAX_PLATFORMS": "cpu",
    "NO_GCE_CHECK": "true",
    "GLOO_SOCKET_IFNAME": "lo",
    # These keep page faults out of the timings.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": "1000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
}


class Failure(Exception):
    """A program did not run, or its recording cannot be used."""


@dataclass(frozen=True)
class Recording:
    trace: Path
    truth: Truth
    step_ms: list[float]
    file: str
    lines: frozenset[int]
    """The lines of the functions at fault."""

    def is_at_fault(self, file: str | None, line: int | None) -> bool:
        return file is not None and Path(file).name == self.file and line in self.lines


def record(name: str, folder: Path, fixed: bool) -> None:
    """Replaces the recording in `folder`. The source is kept with it, since later edits would move its lines."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / TRACE, ignore_errors=True)
    (folder / "truth.json").unlink(missing_ok=True)
    shutil.copy(PROGRAMS[name], folder)
    command = [sys.executable, str(PROGRAMS[name]), *(["--fixed"] if fixed else [])]
    log = folder / "output.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | ENVIRONMENT, stdout=output, stderr=output, start_new_session=True
        )
    try:
        status = process.wait(TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise Failure(f"still running after {TIMEOUT_S} s") from None
    finally:
        # The whole group, so that no rank or loader worker is left behind.
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if status:
        raise Failure(f"exit status {status}\n{log.read_text()[-2000:]}")


def load(name: str, folder: Path) -> Recording:
    try:
        fields = json.loads((folder / "truth.json").read_text())
        source = (folder / f"{name}.py").read_text()
    except FileNotFoundError:
        raise Failure(f"no recording in {folder}") from None
    step_ms = fields.pop("step_ms")
    truth = Truth(**fields | {"functions": tuple(fields["functions"])})
    lines = frozenset(line for function in truth.functions for line in lines_of(function, source))
    return Recording(folder / TRACE, truth, step_ms, f"{name}.py", lines)


def lines_of(qualified_name: str, source: str) -> range:
    """A function's lines, from its first decorator."""
    body = ast.parse(source).body
    for name in qualified_name.split("."):
        node = next((n for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef) and n.name == name), None)
        if node is None:
            raise Failure(f"the program does not define {qualified_name}")
        body = node.body
        first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
        lines = range(first, (node.end_lineno or node.lineno) + 1)
    return lines
