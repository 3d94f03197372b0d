import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def steplens():
    """Runs the binary and gives its standard output."""
    # The same build as that of the Rust tests, so that nothing is compiled twice.
    build = ["cargo", "test", "--workspace", "--no-run", "--locked", "--message-format=json"]
    output = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = [message for message in map(json.loads, output.splitlines()) if message.get("executable")]
    binary = next(message["executable"] for message in built if not message["profile"]["test"])
    return lambda *args: subprocess.run([binary, *map(str, args)], check=True, stdout=subprocess.PIPE).stdout


@pytest.fixture
def show(steplens):
    return lambda table, *args: json.loads(steplens("show", table, *args, "--format", "json"))["rows"]
