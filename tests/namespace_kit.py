"""Runs a command in a network namespace that has loopback alone, for servers that listen on all interfaces."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS, UP = 0x8914, 1
AS_USER = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]


def isolated(*command):
    """The command line that does so. Skips the test on a machine that makes no namespace."""
    import pytest

    prefix = ["unshare", *AS_USER, "--net", sys.executable, __file__]
    trial = subprocess.run([*prefix, "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"this machine makes no network namespace: {trial.stderr}")
    return [*prefix, *command]


if __name__ == "__main__":
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
    os.execvp(sys.argv[1], sys.argv[1:])
