"""Stand-ins for AWS Neuron, installed for one test."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent / "neuron"
MS = 1000

PRELUDE = """\
import ctypes, os, pathlib, sys, time
def framework():
    return ctypes.CDLL(os.environ["FRAMEWORK"])
def await_reports(count):
    counter = pathlib.Path(os.environ["TOOLS"], "pids", str(os.getpid()))
    counter.touch()
    deadline = time.monotonic() + 60
    while counter.stat().st_size < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    time.sleep(0.3)
"""


def build(folder, *flags):
    """As the real one, the runtime has a version on its symbols. Only the framework knows where it is."""
    (folder / "versions").write_text("NRT_2.0.0 { global: nrt*; local: *; };")
    compile = ["cc", "-shared", "-fPIC", "-pthread", *flags]
    runtime = ["-o", "libnrt.so.1", "-Wl,-soname,libnrt.so.1,--version-script=versions"]
    subprocess.run([*compile, SOURCES / "nrt.c", *runtime], cwd=folder, check=True)
    framework = ["-o", "framework.so", "libnrt.so.1", f"-Wl,-rpath,{folder}"]
    subprocess.run([*compile, SOURCES / "framework.c", *framework], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    return build(tmp_path_factory.mktemp("neuron"))


class Neuron:
    def __init__(self, job, libraries):
        self.job, self.tools, self.log = job, job.folder / "tools", job.folder / "nrt.log"
        (self.tools / "pids").mkdir(parents=True)
        job.env |= {"FRAMEWORK": str(libraries / "framework.so"), "TOOLS": str(self.tools), "NRT_LOG": str(self.log)}
        job.env["PATH"] = f"{self.tools}:{job.env['PATH']}"

    def install_monitor(self, *modes):
        program = self.tools / "neuron-monitor"
        program.write_text(f"#!{sys.executable} -IS\n" + (SOURCES / "monitor.py").read_text())
        program.chmod(0o755)
        for mode in modes:
            (self.tools / mode).touch()

    def starts(self):
        path = self.tools / "starts"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def running(self):
        def runs(pid):
            try:
                return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
            except OSError:
                return False

        return [start["pid"] for start in self.starts() if runs(start["pid"])]

    def program(self, text):
        return PRELUDE + textwrap.dedent(text)

    def record(self, text, *flags):
        return self.job.record(self.program(text), *(flags or ["--neuron"]))

    def rows(self):
        """A function from a mark to its row of `lines`; from None, to the row without a line."""
        rows = [row for row in self.job.rows("lines") if row["file"] in (str(self.job.script), None)]
        by_line = {row["line"]: row for row in rows if row["file"] or not row["function"]}
        return lambda mark: by_line[mark and self.job.number(mark)]

    def text(self, *arguments):
        command = [self.job.binary, *arguments, self.job.path]
        return subprocess.run(command, check=True, capture_output=True, text=True, env={"COLUMNS": "200"}).stdout


@pytest.fixture
def neuron(job, libraries):
    return Neuron(job, libraries)
