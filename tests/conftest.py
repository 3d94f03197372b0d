import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig

import pytest
from kit import ROOT
from packaging_kit import Environment

# A shell starts a background command with SIGINT ignored, and the jobs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def binary():
    if path := os.environ.get("STEPLENS_BINARY"):
        return path
    # The same build as that of the Rust tests, so that nothing is compiled twice.
    build = ["cargo", "test", "--workspace", "--no-run", "--locked", "--message-format=json"]
    output = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = [message for message in map(json.loads, output.splitlines()) if message.get("executable")]
    return next(
        message["executable"]
        for message in built
        if message["target"]["kind"] == ["bin"] and not message["profile"]["test"]
    )


@pytest.fixture(scope="session")
def steplens(binary):
    """Runs the binary and gives its standard output."""
    return lambda *args: subprocess.run([binary, *map(str, args)], check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture
def show(steplens):
    return lambda table, *args: json.loads(steplens("show", table, *args, "--format", "json"))["rows"]


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, fill)` gives a folder that `fill` has filled, once for all workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def once(name, fill):
        with open(base / f"{name}.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not lock.seek(0, os.SEEK_END):
                (base / name).mkdir(exist_ok=True)
                fill(base / name)
                lock.write("done")
        return base / name

    return once


@pytest.fixture(scope="session")
def wheel(binary, once):
    """The wheel, of the tests' own build. With STEPLENS_BINARY, the native module must be beside that."""

    def build(folder):
        if "STEPLENS_BINARY" not in os.environ:
            # `cargo test` leaves the module out. Naming a test keeps its features, so that nothing else is built again.
            targets = ["--lib", "--bins", "--test", "cli"]
            subprocess.run(["cargo", "build", "--workspace", "--locked", *targets], cwd=ROOT, check=True)
        command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
        subprocess.run(command, cwd=ROOT, env=os.environ | {"STEPLENS_BUILT": os.path.dirname(binary)}, check=True)

    [wheel] = once("wheel", build).glob("*.whl")
    return wheel


@pytest.fixture(scope="session")
def installed(wheel, once):
    """An environment with the wheel installed, which also sees the frameworks and peers of this one."""

    def install(folder):
        environment = Environment(folder)
        environment.install(wheel)
        (environment.packages / "peers.pth").write_text(sysconfig.get_path("purelib"))

    return Environment(once("installed", install))


@pytest.fixture(scope="session")
def pprof():
    """Runs `go tool pprof` and gives its standard output."""
    go = shutil.which("go", path=ROOT / ".tools/go/bin") or shutil.which("go")
    if not go:
        pytest.skip("Go is not installed; run scripts/setup-go")
    return lambda *args: subprocess.check_output([go, "tool", "pprof", *map(str, args)], text=True)
