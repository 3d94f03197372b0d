"""A network of loopback alone, and the processes in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from kit import ROOT
from namespace_kit import AS_USER, isolated

HERE = Path(__file__).resolve().parent
FIXTURE = ROOT / "tests/fixtures/jax/host.xplane.pb"

# Nothing of the user's may lead to a cloud, a proxy or a job.
FOREIGN = ("AWS_", "GOOGLE_", "AZURE_", "PATHWAYS_")
ENV = {key: value for key, value in os.environ.items() if not key.startswith(FOREIGN) and "proxy" not in key.lower()}
ENV.update(JAX_PLATFORMS="cpu", NO_GCE_CHECK="true", OMP_NUM_THREADS="1")
ENV.update(PYTHONPATH=f"{ROOT / 'python'}:{ROOT / 'tests'}:{HERE}")


def python_with(framework):
    """The interpreter that has `framework`. `scripts/check-frameworks` provides those that are too heavy for CI."""
    if framework in ("jax", "torch"):
        return sys.executable
    return os.environ.get(f"STEPLENS_{framework.upper()}_PYTHON") or pytest.skip("run by scripts/check-frameworks")


class Machine:
    """Starts processes, and ends those that are left."""

    def __init__(self, binary, prefix=()):
        self.binary, self.prefix, self.env, self.started = binary, prefix, ENV | {"STEPLENS_BINARY": binary}, []

    def spawn(self, *command, env=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*self.prefix, *map(str, command)]
        self.started.append(subprocess.Popen(command, env=self.env | (env or {}), text=True, **pipes | options))
        return self.started[-1]

    def run(self, *command, status=0, **options):
        return finish(self.spawn(*command, **options), status)

    def capture(self, *arguments, **options):
        return self.run(self.binary, "capture", *arguments, **options)

    def show(self, table, *arguments):
        return json.loads(self.run(self.binary, "show", table, *arguments, "--format", "json").stdout)["rows"]

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


class Network(Machine):
    """The frameworks' servers listen on all interfaces, so they get a namespace in which there is only one."""

    def __init__(self, binary):
        super().__init__(binary)
        holder = self.spawn(*isolated("sh", "-c", "echo; read line"))
        holder.stdout.readline()
        as_user = ["--user", "--preserve-credentials"] if AS_USER else []
        self.prefix = ["nsenter", f"--target={holder.pid}", *as_user, "--net"]


def finish(process, status=0):
    stdout, stderr = process.communicate()
    assert process.returncode == status and "panicked" not in stderr, stdout + stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def read_until(stream, words):
    for line in iter(stream.readline, ""):
        if words in line:
            return line
    raise AssertionError(f"the output ended without `{words}`")


def traces(folder):
    return sorted(path.name for path in Path(str(folder).strip()).rglob("*.xplane.pb"))
