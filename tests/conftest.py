import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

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
