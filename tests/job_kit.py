"""Programs that run under `steplens record`, and the interpreters to run them with."""

import functools
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from kit import ROOT


@functools.cache
def interpreter(version):
    for path in (ROOT / ".pythons" / version / "bin/python", shutil.which(f"python{version}")):
        if path and Path(path).exists() and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return str(path)
    pytest.skip(f"Python {version} is not installed")


@pytest.fixture(params=["3.10", "3.11", "3.12", "3.13", "3.14"])
def python(request):
    """Each CPython that the recorder knows. These have no packages; `sys.executable` has."""
    return interpreter(request.param)


@pytest.fixture
def free_threaded_python():
    return interpreter("3.14t")


class Job:
    """A program, given as text, and its recording. A comment such as `# name` at the end of a line marks it."""

    def __init__(self, binary, folder):
        self.binary, self.folder = binary, folder
        self.script, self.path = folder / "job.py", folder / "job.steplens"
        self.env = os.environ | {"JAX_PLATFORMS": "cpu", "NO_GCE_CHECK": "true", "PYTHONDONTWRITEBYTECODE": "1"}
        self.env["XDG_CACHE_HOME"] = str(folder / "cache")
        self.started = []

    def write(self, text):
        self.script.write_text(textwrap.dedent(text).lstrip("\n"))
        return self.script

    def command(self, text, *flags, python=sys.executable):
        return [self.binary, "record", "-o", self.path, *flags, "--", python, self.write(text)]

    def spawn(self, command, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = pipes | {"text": True, "env": self.env, "cwd": self.folder, "start_new_session": True} | options
        self.started.append(subprocess.Popen(command, **options))
        return self.started[-1]

    def start(self, text, *flags, python=sys.executable, **options):
        return self.spawn(self.command(text, *flags, python=python), **options)

    def finish(self, process, status=0, input=None):
        self.stdout, self.stderr = process.communicate(input, timeout=300)
        assert process.returncode == status, self.stderr
        return self

    def record(self, text, *flags, python=sys.executable):
        return self.finish(self.start(text, *flags, python=python))

    def ask(self, *arguments):
        command = [self.binary, *arguments, self.path, "--format", "json"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def rows(self, table):
        return self.ask("show", table)["rows"]

    def number(self, mark):
        lines = self.script.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))

    def lines(self):
        """A function from a mark to its row of `lines`, in which what is missing is 0."""
        rows = {row["line"]: row for row in self.rows("lines") if row["file"] == str(self.script)}

        class Row(dict):
            def __missing__(self, _):
                return 0

        return lambda mark: Row({key: value for key, value in rows.get(self.number(mark), {}).items() if value})


@pytest.fixture
def job(binary, tmp_path):
    job = Job(binary, tmp_path)
    yield job
    for process in job.started:
        subprocess.run(["sh", "-c", f"kill -9 -{process.pid}"], stderr=subprocess.DEVNULL)
        process.wait()
