"""What tests of every folder need."""

import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def wait_for(condition, patience=240):
    """Gives the first result of `condition` that is true."""
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found
